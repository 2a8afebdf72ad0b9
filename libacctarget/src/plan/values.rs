//! Scalars and pointers that a kernel gets as private copies, though gcc passes them in data clauses.

use super::items::lookup;
use super::planner::Planner;
use super::{Argument, Phase};
use crate::clause::{Clause, Kind, Motion};
use crate::diagnostics::Result;
use crate::session::Download;
use gcc_abi::fortran;
use liboffload::HostRange;
use liboffload::mapping::{Counter, IfAbsent, IfPartial, Item, Transfer};

impl Planner<'_> {
    /// Returns `None` for a clause that is to be mapped as its kind says.
    #[inline]
    pub(super) fn add_value(&mut self, index: usize) -> Result<Option<Argument>> {
        let clause = &self.clauses[index];
        if let Some(object) = self.object_of_class(clause) {
            return self.add_class(index, object).map(Some);
        }
        if self.phase == Phase::Compute
            && self.call.session.unattached.is_used()
            && let Some(argument) = self.add_struct(index)
        {
            return Ok(Some(argument));
        }
        Ok(match (clause.kind(), self.phase) {
            _ if !clause.is_scalar() || self.may_be_device_data(clause) => None,
            (Kind::Data(motion), Phase::Compute) if motion.upload == Transfer::OnChange => {
                self.add_scalar(index, motion)?
            }
            (Kind::Private, Phase::Compute) => {
                self.mapped_pointee(index)?.map(|address| Argument::Pointer(self.plan.batch.push(lookup(address))))
            }
            (Kind::Present, _) => self.add_present_pointer(index)?,
            _ => None,
        })
    }

    /// For a clause that gcc may have made up for a `class` variable.
    #[inline]
    pub(super) fn object_of_class(&self, clause: &Clause) -> Option<HostRange> {
        if self.phase != Phase::Compute || !fortran::has_size_of_class(clause.item()) {
            return None;
        }
        let may_be_implicit = match clause.kind() {
            Kind::Data(motion) => motion.forced() == Motion::BOTH.forced(),
            Kind::Present => self.is_absent(clause.address()),
            _ => false,
        };
        if !may_be_implicit || self.may_be_device_data(clause) {
            return None;
        }
        // SAFETY: the host can read the bytes of a clause that are not on the device.
        unsafe { fortran::object_of_class(clause.item()) }
    }

    /// For Fortran's `deviceptr`, in a region.
    pub(super) fn device_data_item(&self, clause: &Clause) -> Item {
        self.expect_device_data();
        let mut item = self.item(clause.range().unwrap_or(HostRange::at(clause.address())));
        item.if_absent = IfAbsent::Share;
        item.if_partial = IfPartial::Clip;
        item
    }

    /// The clause is applied to the object, and the kernel gets a container that leads there.
    fn add_class(&mut self, index: usize, object: HostRange) -> Result<Argument> {
        let clause = &self.clauses[index];
        let mut item = match clause.kind() {
            Kind::Present => self.data_item(index, object, Motion::NONE, IfAbsent::Fail),
            _ => self.data_item(index, object, Motion::BOTH, IfAbsent::Create),
        };
        item.if_partial = IfPartial::Clip;
        // SAFETY: it is the object of a variable in a clause.
        unsafe { self.attach_members(object) };
        let container = self.plan.batch.push(self.item(clause.range()?));
        Ok(Argument::MappedOrPointer(container, self.plan.batch.push(item)))
    }

    /// gcc passes `firstprivate` scalars as if they were `copyin`, and a pointer without a clause as that or `copy`.
    /// See `compute::scalars` for the other ones that an async kernel gets privately.
    #[inline]
    fn add_scalar(&mut self, index: usize, motion: Motion) -> Result<Option<Argument>> {
        let range = self.clauses[index].range()?;
        let is_involved = |other: &Clause| {
            other.is_pointer()
                && ((range.start()..range.end()).contains(&other.address()) || other.pointee().section == range.start())
        };
        if self.has_pointers && self.clauses.iter().any(is_involved)
            || self.call.is_async() && self.call.session.downloads.will_write(range, &[Download::Copy])
        {
            return Ok(None);
        }
        let pointee = self.mapped_pointee(index)?;
        if pointee.is_none()
            && self.call.session.unattached.is_used()
            && let Some(value) = self.likely_pointer(index)?
            && let Some(object) = self.infer_struct(index, value, None)
        {
            return Ok(Some(Argument::MappedOrPointer(self.plan.batch.push(self.item(range)), object)));
        }
        let is_private = motion.download == Transfer::Never
            || pointee.is_some()
            || motion == Motion::BOTH && self.call.is_queued_on_cpu() && !self.has_alias(index, range);
        Ok(is_private.then(|| {
            let scalar = self.plan.batch.push(self.item(range));
            match pointee {
                Some(address) => Argument::MappedOrPointer(scalar, self.plan.batch.push(lookup(address))),
                None => Argument::MappedOrCopied(scalar),
            }
        }))
    }

    /// Whether the kernel has a second way to these bytes, which would miss a private copy.
    fn has_alias(&self, index: usize, range: HostRange) -> bool {
        let leads_here = |other: &Clause| match other.kind() {
            Kind::Data(_) | Kind::Private => {
                let overlaps = |bytes: HostRange| bytes.start() < range.end() && range.start() < bytes.end();
                other.range().is_ok_and(overlaps)
                    || self.word(other).is_some_and(|value| (range.start()..range.end()).contains(&value))
            }
            _ => false,
        };
        self.clauses.iter().enumerate().any(|(other_index, other)| other_index != index && leads_here(other))
    }

    /// `present(p)` means the data that `p` points at, as with NVIDIA's compilers. gcc passes the pointer's own bytes.
    fn add_present_pointer(&mut self, index: usize) -> Result<Option<Argument>> {
        let clause = &self.clauses[index];
        if self.target.lease.data().find(clause.range()?).is_some() {
            return Ok(None);
        }
        let Some(address) = self.mapped_pointee(index)? else {
            return Ok(self.is_null_pointer(index).then_some(Argument::Copied));
        };
        let mut item = lookup(address);
        if self.phase == Phase::Region {
            // The region holds the data, as it would for a section.
            item = self.item(HostRange::new(address, 1).unwrap_or(item.range));
            item.counter = Some(Counter::Structured);
        }
        Ok(Some(Argument::Pointer(self.plan.batch.push(item))))
    }
}
