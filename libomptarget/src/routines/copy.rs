//! Routines that copy and fill, at once or as a task.

use super::rectangle::Rectangle;
use super::routine::{Address, Routine};
use crate::call::Call;
use crate::device::ReadyDevice;
use crate::error::{Error, Result};
use crate::host::{self, DependObjects};
use crate::invocation::{Invocation, Mode};
use crate::stop;
use liboffload::mapping::{Copier, SparseCopy};
use liboffload::{DevicePtr, HostRange, Label, Place};
use std::ptr::with_exposed_provenance_mut as at;

/// When a routine does its work.
#[derive(Clone, Copy)]
pub(crate) enum Schedule {
    Now,
    /// In a target task with these dependences.
    Task(DependObjects),
}

impl Schedule {
    /// A task has no way to return a failure, so one stops the program.
    ///
    /// # Safety
    /// The depend objects must be initialised.
    unsafe fn run(self, routine: Routine, work: impl FnOnce(Mode) -> Result<()> + Send + 'static) -> Result<()> {
        let Self::Task(after) = self else { return work(Mode::Blocking) };
        let task = move || {
            if let Err(error) = work(Mode::Deferred) {
                stop::with_error(routine.site, routine.name, error);
            }
        };
        // SAFETY: the caller vouches for the depend objects.
        unsafe { host::defer(routine.site.return_address, after, Box::new(task), crate::ompt::task_for_libgomp) };
        Ok(())
    }
}

/// Checks the source or the destination, and gives its device.
fn check(routine: Routine, start: Address, bytes: usize, role: &'static str) -> Result<Option<ReadyDevice>> {
    let on = routine.ready(start.device)?;
    if bytes > 0 && start.address == 0 {
        return Err(Error::NullPointer(role));
    }
    HostRange::new(start.address, bytes).ok_or(Error::RangeOverflow(bytes))?;
    Ok(on)
}

fn place(address: usize, on: Option<ReadyDevice>) -> Place {
    match on {
        Some(on) => Place::Device(on.device.id(), DevicePtr(address)),
        None => Place::Host(address),
    }
}

/// # Safety
/// Both addresses must be valid for the shape until the copy has run, and the depend objects initialised.
pub(crate) unsafe fn copy(
    routine: Routine,
    schedule: Schedule,
    to: Address,
    from: Address,
    shape: Result<Rectangle>,
) -> Option<()> {
    routine.run(|| {
        let Rectangle { runs, subvolumes } = shape?;
        let bytes = runs.run_bytes();
        let to_device = check(routine, to, bytes, "destination")?;
        let from_device = check(routine, from, bytes, "source")?;
        let (to, from) = (place(to.address, to_device), place(from.address, from_device));
        let runs = runs.map(move |[to_offset, from_offset]| (to.offset(to_offset), from.offset(from_offset)));
        // A CPU device cannot reach a GPU's memory, but a GPU can reach a CPU device's.
        let copier = [to_device, from_device].into_iter().flatten().max_by_key(|on| on.device.gpu().is_some());
        let work = move |mode| {
            let Some(on) = copier else {
                for (to, from) in runs {
                    // SAFETY: the caller vouches for both addresses, which are on the host.
                    unsafe { std::ptr::copy(at::<u8>(from.address()), at(to.address()), bytes) };
                }
                return Ok(());
            };
            let invocation = |on| Invocation { mode, ..Invocation::routine(routine.site, on) };
            let translates = |on: ReadyDevice| on.device.has_function_pointers();
            // SAFETY: the caller vouches for both addresses.
            unsafe {
                match to_device.zip(from_device) {
                    Some((target, source))
                        if target.device.id() != source.device.id() && (translates(target) || translates(source)) =>
                    {
                        copy_through_host(&invocation(target), &invocation(source), runs, bytes)
                    }
                    _ => Call::run(&invocation(on), |call| match call.tools.zip(subvolumes) {
                        Some((tools, shape)) => tools.as_rectangle(to, from, shape, || copy_runs(call, runs, bytes)),
                        None => copy_runs(call, runs, bytes),
                    }),
                }
            }
        };
        // SAFETY: the caller vouches for the depend objects.
        unsafe { schedule.run(routine, work) }
    })
}

/// # Safety
/// Each run's destination and source must be valid for `bytes`.
unsafe fn copy_runs(call: &Call, runs: impl IntoIterator<Item = (Place, Place)>, bytes: usize) -> Result<()> {
    let functions = call.device().function_pointers();
    call.on_queue(|queue| {
        let (label, listener) = (Label::NONE, call.listener());
        let _gathering = queue.gather_copies(&listener);
        for (to, from) in runs {
            // SAFETY: the caller vouches for both addresses.
            unsafe {
                match (&functions, to, from) {
                    (Some(known), Place::Host(_), _) | (Some(known), _, Place::Host(_)) => {
                        known.copy(SparseCopy { to, from, bytes, holes: &[], label }, queue, listener)
                    }
                    _ => queue.copy(to, from, bytes, label, listener),
                }
            }?;
        }
        Ok(())
    })
}

/// One device's function pointers mean nothing on another, so they become the host's on the way.
///
/// # Safety
/// As for [`copy_runs`].
unsafe fn copy_through_host(
    target: &Invocation,
    source: &Invocation,
    runs: impl Iterator<Item = (Place, Place)>,
    bytes: usize,
) -> Result<()> {
    /// How much is on the host at a time.
    const PIECE_BYTES: usize = 16 << 20;
    let mut spare = vec![0u8; bytes.min(PIECE_BYTES)];
    let middle = Place::Host(spare.as_mut_ptr().expose_provenance());
    for (to, from) in runs {
        let mut done = 0;
        while done < bytes {
            // A piece must not end inside a pointer.
            let len = (bytes - done).min(PIECE_BYTES - (from.address() + done) % size_of::<usize>());
            // SAFETY: the caller vouches for the run, and the spare memory has room for a piece.
            unsafe {
                Call::run(source, |call| copy_runs(call, [(middle, from.offset(done))], len))?;
                Call::run(target, |call| copy_runs(call, [(to.offset(done), middle)], len))?;
            }
            done += len;
        }
    }
    Ok(())
}

/// # Safety
/// The memory must be valid until the fill has run, and the depend objects initialised.
pub(crate) unsafe fn fill(routine: Routine, schedule: Schedule, to: Address, value: u8, bytes: usize) {
    routine.run(|| {
        let device = check(routine, to, bytes, "destination")?;
        let work = move |mode| match device {
            _ if bytes == 0 => Ok(()),
            None => {
                // SAFETY: the caller vouches for the memory, which is on the host.
                unsafe { at::<u8>(to.address).write_bytes(value, bytes) };
                Ok(())
            }
            Some(on) => Call::run(&Invocation { mode, ..Invocation::routine(routine.site, on) }, |call| {
                // SAFETY: the caller vouches for the memory.
                call.on_queue(|queue| Ok(unsafe { queue.fill(DevicePtr(to.address), value, bytes, call.listener()) }?))
            }),
        };
        // SAFETY: the caller vouches for the depend objects.
        unsafe { schedule.run(routine, work) }
    });
}
