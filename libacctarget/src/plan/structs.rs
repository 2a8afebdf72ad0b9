//! Structs that a kernel uses while only the data of their member pointers is mapped.

use super::translate::{Planner, lookup};
use super::{Argument, Phase};
use crate::clause::{Clause, Kind, Motion};
use crate::kernel_types::KernelTypes;
use crate::regions;
use crate::warning::Warning;
use liboffload::HostRange;
use liboffload::mapping::{IfAbsent, IfPartial, Transfer};

/// From the start of the struct at `index` to the end of its members, if those are only pointers for attaching.
pub(super) fn prefix_of_pointers(clauses: &[Clause], index: usize) -> Option<HostRange> {
    let group = clauses.get(index).filter(|group| group.kind == Kind::Struct)?;
    let members = clauses[index + 1..].get(..group.size)?;
    let end = members.iter().map(|member| member.address + member.size).max()?;
    let has_only_pointers = members.iter().all(|member| member.is_only_for_attaching(clauses));
    HostRange::new(group.address, end.checked_sub(group.address)?).filter(|_| has_only_pointers)
}

impl Planner<'_> {
    fn is_absent(&self, address: usize) -> bool {
        self.target.lease.data().find(HostRange::at(address)).is_none()
    }

    /// Attaches the pointers in `object` whose data has entered without it. Gives whether there are any.
    pub(super) fn attach_members(&mut self, object: HostRange) -> bool {
        let unattached = &self.call.session.unattached;
        let pointers = if unattached.is_used() { unattached.within(object) } else { Default::default() };
        pointers.iter().for_each(|pointer| self.attach(pointer));
        !pointers.is_empty()
    }

    /// For a compute construct's clause that has all of a struct.
    pub(super) fn add_struct(&mut self, index: usize) -> Option<Argument> {
        let clause = &self.clauses[index];
        let (motion, range) = match clause.kind {
            Kind::Data(motion) if motion.upload != Transfer::Never => (Some(motion), clause.range().ok()?),
            Kind::Present => (None, clause.range().ok()?),
            _ => return None,
        };
        self.attach_members(range).then(|| Argument::Mapped(self.push_struct(index, range, motion)))
    }

    /// `motion` is `None` if the program has not asked for a copy. The host may then be changing the struct while an async
    /// kernel runs, so that does not copy it back.
    fn push_struct(&mut self, index: usize, range: HostRange, motion: Option<Motion>) -> usize {
        let motion = motion.unwrap_or(if self.call.is_async() { Motion::IN } else { Motion::BOTH });
        let mut item = self.data_in(index, range, motion, IfAbsent::Create);
        item.if_partial = IfPartial::Clip;
        self.plan.batch.push(item)
    }

    /// Maps the struct at `start`, if it is absent and has pointers to attach. `prefix` is what the construct shows of it.
    pub(super) fn infer_struct(&mut self, index: usize, start: usize, prefix: Option<HostRange>) -> Option<usize> {
        let unattached = &self.call.session.unattached;
        let is_attached_here =
            |address| self.clauses.iter().any(|own| own.kind == Kind::Attach && own.address == address);
        let is_pointer = |offset| {
            let address = start.wrapping_add(offset);
            (is_attached_here(address) || unattached.contains(address)) && self.is_absent(address)
        };
        let whole = KernelTypes::of(self.call.context.kernel.unwrap_or(0)).struct_bytes(is_pointer);
        let known = [whole.and_then(|bytes| HostRange::new(start, bytes)), prefix, unattached.prefix(start)];
        let range = known.into_iter().flatten().max_by_key(|range| range.len()).filter(|_| self.is_absent(start))?;
        self.attach_members(range);
        Some(self.push_struct(index, range, None))
    }

    /// For a compute construct's pointer that has a section in a clause, its own or a region's. The pointer may lie before
    /// that section, or be to a struct whose member has the section.
    pub(super) fn add_section_pointer(&mut self, index: usize) -> usize {
        let value = self.clauses[index].address;
        let is_own =
            |clause: &Clause| matches!(clause.kind, Kind::Data(_)) && value.wrapping_sub(clause.address) < clause.size;
        if value == 0 || self.phase != Phase::Compute || self.clauses.iter().any(is_own) || !self.is_absent(value) {
            return self.plan.batch.push(lookup(value));
        }
        if let Some(item) = self.infer_struct(index, value, None) {
            return item;
        }
        let members = self.clauses.iter().filter(|own| own.kind == Kind::Attach && own.address >= value);
        let (member, section) =
            (members.map(|own| own.address).min(), regions::next_section(self.call.context.site, value));
        match (member, section) {
            (Some(member), _) if section.is_none_or(|section| member < section) => {
                if self.is_absent(member) {
                    Warning::AbsentStruct.once_for(self.call.context.site);
                }
                self.plan.batch.push(lookup(member))
            }
            _ => self.plan.batch.push(lookup(section.unwrap_or(value))),
        }
    }
}
