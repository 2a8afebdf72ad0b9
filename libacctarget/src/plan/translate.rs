//! Chooses the rule for each clause.

use super::arrays::Extent;
use super::items::{attachment, lookup, pointer_itself};
use super::planner::{Attempt, Planner};
use super::{Argument, Phase, Plan, arrays};
use crate::call::{Call, Target};
use crate::clause::{Clause, Kind, MAX_SCALAR_BYTES, Motion, Need};
use crate::diagnostics::Result;
use gcc_abi::fortran::has_size_of_class;
use liboffload::HostRange;
use liboffload::mapping::{Attach, IfAbsent, IfPartial, Item, Source, Transfer};

impl Plan {
    #[inline]
    pub(super) fn fill(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        phase: Phase,
        clauses: &[Clause],
        attempt: Attempt,
    ) -> Result<()> {
        let mut planner = Planner::new(self, call, target, phase, clauses, attempt);
        let allows_plain_arrays = planner.allows_plain_arrays();
        planner.plan.has_only_arrays = true;
        for index in 0..clauses.len() {
            let argument = if allows_plain_arrays && let Some(item) = planner.add_plain_array(index) {
                Argument::Mapped(item)
            } else {
                if planner.plan.has_only_arrays {
                    planner.plan.has_only_arrays = false;
                    planner.has_pointers = clauses.iter().any(Clause::is_pointer);
                }
                planner.add(index)?
            };
            planner.plan.arguments.push(argument);
        }
        if planner.has_pointers && planner.is_entering() && !call.declared.shares_nothing() {
            planner.share_pointees();
        }
        Ok(())
    }
}

impl Planner<'_> {
    /// Whether this is a blocking compute construct, with no state that could change what an array's clause means.
    #[inline]
    fn allows_plain_arrays(&self) -> bool {
        self.phase == Phase::Compute
            && self.attempt == Attempt::AsGiven
            && self.call.declared.shares_nothing()
            && !self.call.is_async()
            && !self.call.session.unattached.is_used()
    }

    /// A fast path for the usual clause, which makes the same item as [`Self::add`]. Returns `None` for any other.
    #[inline]
    fn add_plain_array(&mut self, index: usize) -> Option<usize> {
        let clause = &self.clauses[index];
        if self.clauses.get(index + 1).is_some_and(|next| arrays::may_differ(clause, next)) {
            return None;
        }
        let mut item = self.item(HostRange::new(clause.address(), clause.size()).filter(|_| clause.address() != 0)?);
        match clause.kind() {
            Kind::Data(Motion { upload, download, .. })
                if clause.size() > MAX_SCALAR_BYTES && self.object_of_class(clause).is_none() =>
            {
                (item.upload, item.download, item.if_absent) = (upload, download, IfAbsent::Create);
                Some(self.plan.batch.push(item))
            }
            Kind::Present if clause.size() > 2 * size_of::<usize>() && !has_size_of_class(clause.item()) => {
                item.if_absent = IfAbsent::Fail;
                Some(self.plan.batch.push(item))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn add(&mut self, index: usize) -> Result<Argument> {
        let clause = self.clauses[index];
        if let Some(argument) = self.add_value(index)? {
            return Ok(argument);
        }
        let item = match clause.kind() {
            Kind::Data(motion) if index < self.pointers_end => self.array_item(index, motion, IfAbsent::Skip)?,
            Kind::Data(motion) => self.array_item(index, motion, IfAbsent::Create)?,
            Kind::Delete(release) => self.array_item(index, Motion { release, ..Motion::NONE }, IfAbsent::Skip)?,
            Kind::Present => self.array_item(index, Motion::NONE, IfAbsent::Fail)?,
            Kind::NoCreate => {
                let mut item = self.item(self.extent(index)?.range());
                item.if_partial = IfPartial::Clip;
                item
            }
            // Compute constructs inside the region name the data in a `copy` clause, which must find it where it is.
            Kind::DeviceData if self.phase == Phase::Region => self.device_data_item(&clause),
            // Compute constructs inside the region name the pointer in a `copy` clause, which must find it present.
            Kind::DevicePointer if self.phase == Phase::Region => {
                self.array_item(index, Motion::IN, IfAbsent::Create)?
            }
            Kind::DevicePointer | Kind::Private => return Ok(Argument::Copied),
            Kind::Empty => return Ok(Argument::Mapped(self.add_section_pointer(index))),
            Kind::UseDevice(Need::Optional) => lookup(clause.address()),
            Kind::UseDevice(Need::Required) => {
                let mut item = lookup(clause.address());
                item.if_absent = if clause.address() == 0 { IfAbsent::Skip } else { IfAbsent::Fail };
                item
            }
            Kind::Struct if self.is_entering() => return self.add_members(index),
            Kind::Descriptor => return self.add_descriptor(index),
            Kind::Pointer if self.is_entering() && self.is_declared_on_device(&clause) => {
                self.plan.batch.attach(attachment(&clause, Attach::Always));
                lookup(clause.address())
            }
            Kind::Pointer if self.phase == Phase::Compute => {
                return Ok(Argument::Pointer(self.item_of_pointee(index)));
            }
            // The descriptor is a private copy unless it is mapped, and no attachment reaches that.
            Kind::Attach
                if self.phase == Phase::Compute && index > 0 && self.clauses[index - 1].kind() == Kind::Descriptor =>
            {
                self.attach(&clause);
                return Ok(Argument::MappedOrPointer(
                    self.plan.batch.push(pointer_itself(clause.address())),
                    self.item_of_pointee(index),
                ));
            }
            Kind::Attach | Kind::Detach(_) => {
                self.attach(&clause);
                pointer_itself(clause.address())
            }
            Kind::Struct | Kind::Pointer | Kind::DeviceData | Kind::Literal | Kind::Ignored => {
                return Ok(Argument::Unchanged);
            }
        };
        Ok(Argument::Mapped(self.plan.batch.push(item)))
    }

    /// The item that translates a pointer. It is that of the pointer's array if it has one, since the pointer's value
    /// may lie outside the part that is mapped.
    fn item_of_pointee(&mut self, index: usize) -> usize {
        let section = self.clauses[index].pointee().section;
        let item_of_array = |earlier: usize| match (self.clauses[earlier], self.plan.arguments[earlier]) {
            (array, Argument::Mapped(item)) if array.address() == section && section != 0 && !array.is_pointer() => {
                Some(item)
            }
            _ => None,
        };
        (index.saturating_sub(2)..index)
            .find_map(item_of_array)
            .unwrap_or_else(|| self.plan.batch.push(lookup(section)))
    }

    #[inline]
    fn array_item(&self, index: usize, mut motion: Motion, if_absent: IfAbsent) -> Result<Item> {
        let range = match self.extent(index)? {
            Extent::WithGaps(range)
                if self.is_entering() && if_absent == IfAbsent::Create && motion.upload == Transfer::Never =>
            {
                motion.upload = Transfer::OnChange;
                range
            }
            Extent::Exact(range) | Extent::WithGaps(range) => range,
        };
        Ok(self.data_item(index, range, motion, if_absent))
    }

    /// A variable's descriptor is never mapped: each kernel gets a fresh copy. A member's is part of its struct.
    fn add_descriptor(&mut self, index: usize) -> Result<Argument> {
        let is_member = self.clauses[index].is_only_for_attaching(self.clauses);
        if !self.is_entering() || !is_member && !self.is_declared_on_device(&self.clauses[index]) {
            return Ok(Argument::Copied);
        }
        let mut item = self.item(self.clauses[index].range()?);
        item.counter = None;
        item.upload = Transfer::Always;
        item.source = Source::Fleeting;
        Ok(Argument::MappedOrCopied(self.plan.batch.push(item)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{shapes, with_construct};
    use proptest::prelude::*;

    fn describe(plan: &Plan) -> String {
        format!("{:#?}", (plan.batch.items(), &plan.arguments))
    }

    proptest! {
        #[test]
        fn the_fast_path_for_arrays_makes_the_same_plan_as_the_general_rules(shapes in shapes()) {
            with_construct(&shapes, |call, target, clauses| {
                let (mut fast, mut general) = (Plan::default(), Plan::default());
                fast.fill(call, target, Phase::Compute, clauses, Attempt::AsGiven).unwrap();

                let mut planner = Planner::new(&mut general, call, target, Phase::Compute, clauses, Attempt::AsGiven);
                assert!(planner.allows_plain_arrays());
                planner.has_pointers = clauses.iter().any(Clause::is_pointer);
                for index in 0..clauses.len() {
                    let argument = planner.add(index).unwrap();
                    planner.plan.arguments.push(argument);
                }
                assert_eq!(describe(&fast), describe(&general));
            });
        }
    }
}
