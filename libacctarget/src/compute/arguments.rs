//! Writes a kernel's frame from its plan.

use super::launch::Launch;
use super::returned_pointers::ReturnedPointers;
use super::scalars::{Flow, Scalars};
use crate::clause::{Clause, Kind, Motion};
use crate::diagnostics::Result;
use crate::plan::Argument;
use gcc_abi::frame::{Frame, FrameSize, FrameWriter, HostFunction};
use liboffload::mapping::{Item, Transfer};

/// A kernel's frame, and what in it may go back to the host.
#[derive(Default)]
pub(super) struct Arguments {
    pub(super) frame: Frame,
    pub(super) results: Results,
}

/// The private copies whose changes the host may get.
#[derive(Default)]
pub(super) struct Results {
    scalars: Scalars,
    pub(super) pointers: ReturnedPointers,
}

impl Arguments {
    #[inline]
    pub(super) fn write_for_cpu(&mut self, launch: &Launch<'_>) -> Result<()> {
        if launch.plan.has_only_arrays {
            let clauses = launch.clauses.iter().enumerate();
            self.frame.set_slots(clauses.map(|(item, clause)| launch.translate(item, clause.address())));
        } else {
            write(launch, self.frame.writer(frame_size(launch)?), &mut self.results);
        }
        Ok(())
    }

    /// Runs the kernel on this thread.
    ///
    /// # Safety
    /// The arguments must have been written for `function` on a CPU device, and its data must still be mapped.
    #[inline]
    pub(super) unsafe fn call(&mut self, function: HostFunction) {
        let Self { frame, results: Results { scalars, pointers } } = self;
        // SAFETY: the copies are the frame's own, and the host's variables are valid as OpenACC requires.
        unsafe {
            scalars.around(|| frame.call(function));
            if !pointers.is_empty() {
                pointers.write_back();
            }
        }
    }
}

/// Has room for every private copy that may be needed.
#[inline]
pub(super) fn frame_size(launch: &Launch<'_>) -> Result<FrameSize> {
    let mut size = FrameSize::new(launch.clauses.len());
    for (clause, argument) in launch.arguments() {
        let bytes = match argument {
            Argument::Unchanged | Argument::Mapped(_) => continue,
            Argument::MappedOrCopied(_) | Argument::Copied => clause.range()?.len(),
            Argument::Pointer(_) | Argument::MappedOrPointer(..) if clause.is_pointer() => size_of::<usize>(),
            Argument::Pointer(_) | Argument::MappedOrPointer(..) => clause.size(),
        };
        size.add_copy(bytes, clause.item().alignment);
    }
    Ok(size)
}

/// `writer` must have the launch's [`frame_size`].
#[inline]
pub(super) fn write(launch: &Launch<'_>, mut writer: FrameWriter<'_>, results: &mut Results) {
    results.pointers.clear();
    for (clause, argument) in launch.arguments() {
        let slot = match argument {
            _ if clause.address() == 0 => 0,
            Argument::Unchanged => clause.address(),
            Argument::Mapped(item) => launch.translate(item, clause.address()),
            Argument::MappedOrCopied(item) | Argument::MappedOrPointer(item, _) if launch.is_present(item) => {
                launch.translate(item, clause.address())
            }
            Argument::MappedOrCopied(_) | Argument::Copied => results.copy(launch, &mut writer, clause),
            Argument::Pointer(item) | Argument::MappedOrPointer(_, item) => {
                results.copy_pointer(&mut writer, clause, |host| launch.translate(item, host))
            }
        };
        writer.push(slot);
    }
    if !results.pointers.is_empty() {
        results.prepare_pointers(launch);
    }
    // SAFETY: the scalars are those of clauses, and the writer has reserved their copies.
    unsafe { results.scalars.capture() };
}

impl Results {
    /// Makes a private copy, and returns its slot.
    #[inline]
    fn copy(&mut self, launch: &Launch<'_>, writer: &mut FrameWriter<'_>, clause: &Clause) -> usize {
        let copy = match clause.kind() {
            Kind::Data(motion) if launch.call.is_queued_on_cpu() => {
                let copy = writer.reserve(clause.item());
                let flow = if motion == Motion::BOTH { Flow::InAndOut } else { Flow::In };
                self.scalars.add(clause.address(), copy.address, clause.size(), flow);
                copy
            }
            // SAFETY: a plan copies only clauses whose bytes are in the host's memory.
            _ => unsafe { writer.copy(clause.item()) },
        };
        copy.kernel_address
    }

    /// Makes a private copy of a pointer, or of an object that starts with one, and returns its slot.
    #[inline]
    fn copy_pointer(
        &mut self,
        writer: &mut FrameWriter<'_>,
        clause: &Clause,
        translate: impl FnOnce(usize) -> usize,
    ) -> usize {
        // SAFETY: a plan translates only pointers that are in the host's memory, and that it has read itself.
        let pointer = unsafe {
            if clause.is_pointer() {
                writer.copy_pointer(clause.item(), translate)
            } else {
                writer.copy_with_pointer(clause.item(), translate)
            }
        };
        let is_copied_out = matches!(clause.kind(), Kind::Data(motion) if motion.download != Transfer::Never);
        if is_copied_out && clause.size() == size_of::<usize>() {
            self.pointers.add(clause.address(), pointer.copy.address, pointer.value);
        }
        pointer.copy.kernel_address
    }

    #[inline(never)]
    fn prepare_pointers(&mut self, launch: &Launch<'_>) {
        if launch.call.is_async() {
            return self.pointers.only_warn(launch.call.context.site);
        }
        let (batch, data) = (&launch.plan.batch, launch.target.lease.data());
        let mapped_range = |(index, item): (usize, &Item)| match item.range {
            range if range.is_empty() => data.find(range).map(|found| (found.range, found.address)),
            range => Some((range, batch.translate(index, range.start())?)),
        };
        self.pointers.translate_by(batch.items().iter().enumerate().filter_map(mapped_range));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::pool;
    use crate::plan::{Phase, Plan};
    use crate::test_support::{shapes, with_construct};
    use liboffload::Geometry;
    use proptest::prelude::*;

    extern "C" fn no_kernel(_: *const usize) {}

    /// Each slot. One for a private copy is replaced with the copy's first word, since its address differs by frame.
    fn contents(arguments: &Arguments, launch: &Launch<'_>) -> Vec<usize> {
        let content = |(&slot, (_, argument)): (&usize, _)| match argument {
            Argument::Unchanged | Argument::Mapped(_) => slot,
            // SAFETY: the slot has the address of at least a word, in the frame or on a CPU device.
            _ => unsafe { frontend::abi::read_pointer(slot) },
        };
        assert_eq!(arguments.frame.slots().len(), launch.clauses.len());
        arguments.frame.slots().iter().zip(launch.arguments()).map(content).collect()
    }

    proptest! {
        #[test]
        fn reused_arguments_and_the_fast_path_for_arrays_give_what_a_fresh_general_frame_does(shapes in shapes()) {
            with_construct(&shapes, |call, target, clauses| {
                let mut plan = Plan::default();
                // A `present` clause finds its data absent.
                if plan.enter(call, target, Phase::Compute, crate::clause::ClauseList::unnamed(clauses)).is_err() {
                    return;
                }
                let launch = Launch { call, target, function: no_kernel, geometry: Geometry::default(), plan: &plan, clauses, operands: &gcc_abi::names::Operands::Unnamed };
                let (mut reused, mut fresh) = (pool::take(), Arguments::default());
                reused.write_for_cpu(&launch).unwrap();
                write(&launch, fresh.frame.writer(frame_size(&launch).unwrap()), &mut fresh.results);
                let (actual, expected) = (contents(&reused, &launch), contents(&fresh, &launch));
                plan.leave(call, target).unwrap();
                assert_eq!(actual, expected);
                pool::send_back(reused);
            });
        }
    }
}
