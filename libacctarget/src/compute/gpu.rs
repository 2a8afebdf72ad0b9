//! Kernels on an NVIDIA GPU. Each takes one argument, the address of its frame's slots in device memory.

use super::arguments::{self, Arguments};
use super::launch::Launch;
use super::pool;
use crate::call::Target;
use crate::diagnostics::{Error, Result};
use crate::settings;
use gcc_abi::frame::DeviceFrame;
use gcc_abi::ptx::{DeviceCode, GangReduction, PtxKernel};
use liboffload::{DeviceInfo, Geometry, GpuInfo};
use std::sync::Arc;
use std::time::Instant;

/// Workers whose vectors are longer than a warp each need one of 16 barriers, and the gang needs one.
const MAX_WORKERS_WITH_BARRIERS: u32 = 15;
/// No NVIDIA GPU holds more blocks on one multiprocessor, however small they are.
const MAX_GANGS_PER_UNIT: u32 = 32;

/// A launch whose time will help to choose the kernel's next number of gangs.
pub(super) struct TimedLaunch {
    reduction: Arc<GangReduction>,
    gangs: u32,
    start: Instant,
}

impl TimedLaunch {
    /// For when the host has waited for the kernel.
    pub(super) fn finish(self) {
        self.reduction.note_launch(self.gangs, self.start.elapsed());
    }
}

/// # Safety
/// The launch's function must be the one that the compiler made for its clauses.
pub(super) unsafe fn launch(launch: &Launch<'_>, code: &DeviceCode) -> Result<Option<TimedLaunch>> {
    let &Launch { call, target: Target { queue, listener, .. }, .. } = launch;
    let symbols = code.symbols();
    let ptx = symbols.kernel(launch.function as usize).ok_or(Error::NoPtx)?;
    let geometry = choose_geometry(call.device.info().expect("a GPU has properties"), ptx, launch.geometry)?;
    ptx.kernel.set_origin("compute construct", || call.context.site);
    let time = |reduction| TimedLaunch { reduction, gangs: geometry.groups[0], start: Instant::now() };
    let timed = ptx.reduction.clone().filter(|_| !call.is_async()).map(time);
    let mut arguments = pool::take();
    let Arguments { frame, results } = &mut *arguments;
    let submit = |frame: &mut DeviceFrame<'_>| -> Result<()> {
        arguments::write(launch, frame.writer(), results);
        let slots = frame.upload()?;
        // SAFETY: the caller vouches that the kernel takes these slots.
        unsafe { queue.launch(&ptx.kernel, geometry, &[slots.0], listener) }?;
        if !results.pointers.is_empty() && !call.is_async() {
            frame.download(listener)?;
            // SAFETY: the copies are the frame's, and the host is still in the construct.
            unsafe { results.pointers.write_back() };
        }
        Ok(())
    };
    // SAFETY: only the kernel uses the frame on the device, and it is on this queue.
    unsafe { DeviceFrame::scope(frame, arguments::frame_size(launch)?, queue, submit) }?;
    results.pointers.clear();
    pool::keep(arguments);
    Ok(timed)
}

/// What the code was compiled for wins over the clauses. What is left open is chosen to fill the GPU twice over, or
/// for a reduction at most once.
fn choose_geometry(device: &DeviceInfo, ptx: &PtxKernel, asked: Geometry) -> Result<Geometry> {
    const GANG: usize = 0;
    const WORKER: usize = 1;
    const VECTOR: usize = 2;
    let compiled = ptx.dimensions;
    let &GpuInfo { warp_size, max_unit_threads, max_groups, .. } = device.gpu.as_ref().expect("it is a GPU");
    let asked = [asked.groups[0], asked.threads[1], asked.threads[0]];
    let given = |axis: usize| [compiled[axis].into(), asked[axis]].into_iter().find(|&size| size > 0);
    let [default_gangs, default_workers] = settings::default_dimensions();
    let (lanes, limit) = (given(VECTOR).unwrap_or(warp_size), ptx.kernel.max_threads());
    let most_workers = if lanes > warp_size { MAX_WORKERS_WITH_BARRIERS } else { u32::MAX }.min(limit / lanes);
    // OpenACC lets a runtime use fewer than a clause asks for, but code that has the number built in needs them all.
    let workers = if compiled[WORKER] > 0 {
        compiled[WORKER].into()
    } else {
        given(WORKER).or(default_workers).unwrap_or(u32::MAX).min(most_workers)
    };
    if !(1..=most_workers).contains(&workers) {
        return Err(Error::TooManyThreads { workers: workers.max(1), lanes, limit });
    }
    let units = (device.compute_units as u32).max(1);
    let resident = units * (max_unit_threads / (workers * lanes)).clamp(1, MAX_GANGS_PER_UNIT);
    let own_choice = || ptx.reduction.as_ref().map_or(2 * resident, |reduction| reduction.gangs(units, resident));
    let gangs = given(GANG).or(default_gangs).unwrap_or_else(own_choice).min(max_groups);
    Ok(Geometry { groups: [gangs, 1, 1], threads: [lanes, workers, 1], shared_bytes: 0 })
}
