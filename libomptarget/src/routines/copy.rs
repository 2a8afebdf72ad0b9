//! Routines that copy and fill, at once or as a task.

use super::{End, attempt, ready};
use crate::call::Call;
use crate::device::ReadyDevice;
use crate::error::{Error, Result};
use crate::host::{self, DependObjects};
use crate::invocation::{Invocation, Mode};
use crate::report;
use crate::runs::{Axis, Runs};
use crate::site::Site;
use liboffload::{DevicePtr, HostRange, Label, Place};
use std::ptr::with_exposed_provenance_mut as at;

pub(crate) struct Transfer {
    pub(crate) to: End,
    pub(crate) from: End,
    pub(crate) shape: Result<Rectangle>,
}

#[derive(Clone, Copy)]
pub(crate) struct Fill {
    pub(crate) to: End,
    pub(crate) value: u8,
    pub(crate) bytes: usize,
}

/// Where a subvolume lies in one array, in elements, outermost dimension first.
pub(crate) struct Side<'a> {
    pub(crate) offsets: &'a [usize],
    pub(crate) extents: &'a [usize],
}

/// The runs to copy, as offsets into the destination and the source.
pub(crate) struct Rectangle(Runs<2>);

impl Rectangle {
    pub(crate) fn line(bytes: usize, to_offset: usize, from_offset: usize) -> Result<Self> {
        Ok(Self(Runs::new([to_offset, from_offset], bytes, Vec::new())))
    }

    pub(crate) fn new(element: usize, volume: &[usize], to: Side<'_>, from: Side<'_>) -> Result<Self> {
        let layouts = to.layout(element, volume).zip(from.layout(element, volume));
        let ((to_start, to_strides), (from_start, from_strides)) = layouts.ok_or(Error::BadRectangle)?;
        let axis = |index: usize| Axis { count: volume[index], strides: [to_strides[index], from_strides[index]] };
        Ok(Self(Runs::new([to_start, from_start], element, (0..volume.len()).map(axis).collect())))
    }
}

impl Side<'_> {
    /// The subvolume's offset and strides in bytes. One that runs past the end of a row goes on in the next, as it
    /// does on other runtimes.
    fn layout(&self, element: usize, volume: &[usize]) -> Option<(usize, Vec<usize>)> {
        if volume.is_empty() || self.offsets.len() != volume.len() || self.extents.len() != volume.len() {
            return None;
        }
        let (mut start, mut stride, mut strides) = (0usize, element, vec![0; volume.len()]);
        for index in (0..volume.len()).rev() {
            start = start.checked_add(self.offsets[index].checked_mul(stride)?)?;
            strides[index] = stride;
            stride = stride.checked_mul(if index > 0 { self.extents[index] } else { volume[0] })?;
        }
        Some((start, strides))
    }
}

/// Checks one end, and gives its device.
fn check(site: Site, end: End, bytes: usize, role: &'static str) -> Result<Option<ReadyDevice>> {
    let on = ready(site, end.device)?;
    if bytes > 0 && end.address == 0 {
        return Err(Error::NullPointer(role));
    }
    HostRange::new(end.address, bytes).ok_or(Error::RangeOverflow(bytes))?;
    Ok(on)
}

/// Does `work` now or as a task. A task has no way to return a failure, so one stops the program.
unsafe fn schedule(
    (site, name): (Site, &'static str),
    mode: Mode,
    after: DependObjects,
    work: impl FnOnce() -> Result<()> + Send + 'static,
) -> Result<()> {
    if mode == Mode::Blocking {
        return work();
    }
    // SAFETY: the caller vouches for the depend objects.
    unsafe { host::defer(after, Box::new(move || work().unwrap_or_else(|error| report::stop(site, name, error)))) };
    Ok(())
}

/// # Safety
/// Both ends must be valid for the shape until the copy has run, and the depend objects initialised.
pub(crate) unsafe fn copy(
    site: Site,
    name: &'static str,
    mode: Mode,
    after: DependObjects,
    transfer: Transfer,
) -> Option<()> {
    attempt(site, name, || {
        let Transfer { to, from, shape } = transfer;
        let Rectangle(runs) = shape?;
        let bytes = runs.run_bytes();
        let (to_device, from_device) = (check(site, to, bytes, "destination")?, check(site, from, bytes, "source")?);
        let place = |end: End, on: Option<ReadyDevice>| match on {
            Some(on) => Place::Device(on.device.id(), DevicePtr(end.address)),
            None => Place::Host(end.address),
        };
        let (to, from) = (place(to, to_device), place(from, from_device));
        let mut runs = runs.map(move |[to_offset, from_offset]| (to.offset(to_offset), from.offset(from_offset)));
        let work = move || {
            // A CPU device cannot reach a GPU's memory, but a GPU can reach a CPU device's.
            let ends = [to_device, from_device].into_iter().flatten();
            let Some(on) = ends.max_by_key(|on| on.device.info().gpu.is_some()) else {
                // SAFETY: the caller vouches for both ends, which are on the host.
                runs.for_each(|(to, from)| unsafe {
                    std::ptr::copy(at::<u8>(from.address()), at(to.address()), bytes)
                });
                return Ok(());
            };
            Call::run(&Invocation { mode, ..Invocation::routine(site, on) }, |call| {
                call.on_queue(|queue| {
                    // SAFETY: the caller vouches for both ends.
                    let copy = |(to, from)| unsafe { queue.copy(to, from, bytes, Label::NONE, call.listener()) };
                    Ok(runs.try_for_each(copy)?)
                })
            })
        };
        // SAFETY: the caller vouches for the depend objects.
        unsafe { schedule((site, name), mode, after, work) }
    })
}

/// # Safety
/// The memory must be valid until the fill has run, and the depend objects initialised.
pub(crate) unsafe fn fill(
    site: Site,
    name: &'static str,
    mode: Mode,
    after: DependObjects,
    Fill { to, value, bytes }: Fill,
) {
    attempt(site, name, || {
        let device = check(site, to, bytes, "destination")?;
        let work = move || match device {
            _ if bytes == 0 => Ok(()),
            None => {
                // SAFETY: the caller vouches for the memory, which is on the host.
                unsafe { at::<u8>(to.address).write_bytes(value, bytes) };
                Ok(())
            }
            Some(on) => Call::run(&Invocation { mode, ..Invocation::routine(site, on) }, |call| {
                // SAFETY: the caller vouches for the memory.
                call.on_queue(|queue| Ok(unsafe { queue.fill(DevicePtr(to.address), value, bytes, call.listener()) }?))
            }),
        };
        // SAFETY: the caller vouches for the depend objects.
        unsafe { schedule((site, name), mode, after, work) }
    });
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use proptest::prelude::*;

    fn numbers() -> impl Strategy<Value = Vec<usize>> {
        prop::collection::vec(prop_oneof![4 => 0..5usize, 1 => any::<usize>(), 1 => Just(1 << 62)], 2)
    }

    proptest! {
        #[test]
        fn a_rectangle_is_refused_or_has_runs_of_whole_elements(element in 1..9usize, [volume, offsets, extents] in [numbers(), numbers(), numbers()]) {
            let side = || Side { offsets: &offsets, extents: &extents };
            if let Ok(Rectangle(runs)) = Rectangle::new(element, &volume, side(), side()) {
                // No range is as long as the maximum, so a run that overflows is refused later.
                assert!(runs.run_bytes().is_multiple_of(element) || runs.run_bytes() == usize::MAX);
                assert!(runs.take(20).all(|[to, from]| to == from));
            }
        }
    }
}
