//! Structs of which only some members, or only the data of member pointers, are in clauses.

use super::items::lookup;
use super::planner::Planner;
use super::{Argument, Phase, open_regions};
use crate::clause::{Clause, Kind, Motion, host_range};
use crate::diagnostics::{Error, Result, Warning};
use liboffload::HostRange;
use liboffload::mapping::{Counter, Coverage, IfAbsent, IfPartial, Item, Transfer};

/// From the start of the struct at `index` to the end of its members, if those are only pointers for attaching.
pub(super) fn prefix_of_pointers(clauses: &[Clause], index: usize) -> Option<HostRange> {
    let header = clauses.get(index).filter(|header| header.kind() == Kind::Struct)?;
    let members = clauses[index + 1..].get(..header.size())?;
    let end = members.iter().map(|member| member.address() + member.size()).max()?;
    let has_only_pointers = members.iter().all(|member| member.is_only_for_attaching(clauses));
    HostRange::new(header.address(), end.checked_sub(header.address())?).filter(|_| has_only_pointers)
}

impl Planner<'_> {
    /// For the clause that stands before the members of a struct, on entry.
    pub(super) fn add_members(&mut self, index: usize) -> Result<Argument> {
        let clause = &self.clauses[index];
        if let Some(prefix) = prefix_of_pointers(self.clauses, index) {
            self.pointers_end = index + 1 + clause.size();
            if self.phase != Phase::Compute {
                return Ok(Argument::Unchanged);
            }
            if let Some(item) = self.infer_struct(index, clause.address(), Some(prefix)) {
                return Ok(Argument::Mapped(item));
            }
        }
        let item = self.members_item(index)?;
        Ok(Argument::Mapped(self.plan.batch.push(item)))
    }

    /// The item that spans the members which follow.
    fn members_item(&mut self, index: usize) -> Result<Item> {
        let count = self.clauses[index].size();
        let members = self.clauses[index + 1..]
            .get(..count)
            .filter(|members| !members.is_empty())
            .ok_or(Error::BadStruct(count))?;
        let (mut start, mut end) = (usize::MAX, 0);
        for member in members {
            let range = member.range()?;
            (start, end) = (start.min(range.start()), end.max(range.end()));
        }
        let mut item = self.item(host_range(start, if start == 0 { 0 } else { end - start })?);
        item.coverage = if count == 1 { Coverage::OneMember } else { Coverage::SeveralMembers };
        let creates = members.iter().any(|member| matches!(member.kind(), Kind::Data(_)));
        item.if_absent = if creates { IfAbsent::Create } else { IfAbsent::Skip };
        self.members_end = index + 1 + count;
        // The members move the counter of a range that is there already.
        if item.counter == Some(Counter::Dynamic) && self.target.lease.data().find(item.range).is_some() {
            item.counter = None;
        }
        Ok(item)
    }

    /// Attaches the pointers in `object` whose data has entered without it. Returns whether there are any.
    ///
    /// # Safety
    /// `object` must be one of the program's variables that the construct uses.
    pub(super) unsafe fn attach_members(&mut self, object: HostRange) -> bool {
        let unattached = &self.call.session.unattached;
        if !unattached.is_used() {
            return false;
        }
        // SAFETY: the program keeps such a variable until the construct has ended.
        let pointers = unsafe { unattached.within(object) };
        for pointer in &pointers {
            self.attach(pointer);
        }
        !pointers.is_empty()
    }

    /// For a compute construct's clause that has all of a struct.
    pub(super) fn add_struct(&mut self, index: usize) -> Option<Argument> {
        let clause = &self.clauses[index];
        let (motion, range) = match clause.kind() {
            Kind::Data(motion) if motion.upload != Transfer::Never => (Some(motion), clause.range().ok()?),
            Kind::Present => (None, clause.range().ok()?),
            _ => return None,
        };
        // SAFETY: the range is that of a clause.
        unsafe { self.attach_members(range) }.then(|| Argument::Mapped(self.push_struct(index, range, motion)))
    }

    /// `motion` is `None` if the program has not asked for a copy. The host may then be changing the struct while an
    /// async kernel runs, so that does not copy it back.
    fn push_struct(&mut self, index: usize, range: HostRange, motion: Option<Motion>) -> usize {
        let motion = motion.unwrap_or(if self.call.is_async() { Motion::IN } else { Motion::BOTH });
        let mut item = self.data_item(index, range, motion, IfAbsent::Create);
        item.if_partial = IfPartial::Clip;
        self.plan.batch.push(item)
    }

    /// Maps the struct at `start`, if it is absent and has pointers to attach. `prefix` is what the construct shows of
    /// it.
    pub(super) fn infer_struct(&mut self, index: usize, start: usize, prefix: Option<HostRange>) -> Option<usize> {
        let unattached = &self.call.session.unattached;
        let is_attached_here =
            |address| self.clauses.iter().any(|clause| clause.kind() == Kind::Attach && clause.address() == address);
        let is_pointer = |offset| {
            let address = start.wrapping_add(offset);
            (is_attached_here(address) || unattached.contains(address)) && self.is_absent(address)
        };
        let whole = self.kernel_types().struct_bytes(is_pointer);
        let known = [whole.and_then(|bytes| HostRange::new(start, bytes)), prefix, unattached.prefix(start)];
        let range = known.into_iter().flatten().max_by_key(|range| range.len()).filter(|_| self.is_absent(start))?;
        if whole.is_none() {
            self.warn(Warning::PartOfStruct(range.len()));
        }
        // SAFETY: the kernel uses a struct at `start`, and each of the known sizes is at most that of the struct.
        unsafe { self.attach_members(range) };
        Some(self.push_struct(index, range, None))
    }

    /// For a compute construct's pointer that has a section in a clause, its own or a region's. The pointer may lie
    /// before that section, or be to a struct whose member has the section.
    pub(super) fn add_section_pointer(&mut self, index: usize) -> usize {
        let value = self.clauses[index].address();
        let has_value = |clause: &Clause| {
            matches!(clause.kind(), Kind::Data(_)) && value.wrapping_sub(clause.address()) < clause.size()
        };
        if value == 0 || self.phase != Phase::Compute || self.clauses.iter().any(has_value) || !self.is_absent(value) {
            return self.plan.batch.push(lookup(value));
        }
        if let Some(item) = self.infer_struct(index, value, None) {
            return item;
        }
        let members = self.clauses.iter().filter(|clause| clause.kind() == Kind::Attach && clause.address() >= value);
        let (member, section) =
            (members.map(|clause| clause.address()).min(), open_regions::next_section(self.call.context.site, value));
        match (member, section) {
            (Some(member), _) if section.is_none_or(|section| member < section) => {
                if self.is_absent(member) {
                    self.warn(Warning::AbsentStruct);
                }
                self.plan.batch.push(lookup(member))
            }
            _ => self.plan.batch.push(lookup(section.unwrap_or(value))),
        }
    }
}
