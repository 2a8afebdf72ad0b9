//! Launches a kernel, whose one argument is an array in device memory with a word for each clause.

use super::Code;
use crate::call::{Call, Target};
use crate::clause::Clause;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::plan::Plan;
use frontend::settings;
use frontend::sync::race_to_fill;
use liboffload::mapping::{Batch, Presence};
use liboffload::{DeviceInfo, Geometry, GpuInfo, Kernel, Label, Listener, MemoryKind};
use std::sync::OnceLock;

/// Workers whose vectors are longer than a warp each need one of 16 barriers, and the gang needs one.
const MAX_WORKERS_WITH_BARRIERS: u32 = 15;

/// # Safety
/// `host` must be the function that the compiler made for these clauses.
pub(crate) unsafe fn launch(
    call: &Call<'_>,
    target: Target<'_>,
    (code, host): (&Code, usize),
    asked: Geometry,
    (plan, clauses): (&Plan, &[Clause]),
    frame: &mut Frame,
) -> Result<()> {
    let catalogue = code.catalogue.load();
    let (kernel, compiled) = catalogue.kernels.get(&host).ok_or(Error::NoPtx)?;
    let geometry = choose(call.context.device.info().expect("a GPU has properties"), kernel, *compiled, asked)?;
    let queue = target.queue;
    // The array is part of the launch, so no listener hears of it apart.
    let block = queue.allocate(Frame::device_bytes(plan, clauses)?, MemoryKind::Device, Label::NONE, Listener::NONE)?;
    let mut submit = || -> Result<()> {
        let (bytes, array) = frame.fill_for_device(call, target, plan, clauses, block)?;
        // SAFETY: the block was made for the frame, and the caller vouches for the kernel.
        unsafe {
            queue.write(block, bytes, Label::NONE, Listener::NONE)?;
            queue.launch(kernel, geometry, &[array.0], target.listener)?;
            frame.return_pointers(call, target, block)
        }
    };
    let outcome = submit();
    // SAFETY: only the kernel uses the block, and that is on this queue.
    unsafe { queue.release(block, Listener::NONE) }?;
    outcome
}

/// What the code was compiled for wins over the clauses. What is left open is chosen to fill the GPU twice over.
fn choose(device: &DeviceInfo, kernel: &Kernel, compiled: [u16; 3], asked: Geometry) -> Result<Geometry> {
    let &GpuInfo { warp_size, max_unit_threads, max_groups, .. } = device.gpu.as_ref().expect("it is a GPU");
    let asked = [asked.groups[0], asked.threads[1], asked.threads[0]];
    let given = |axis: usize| [compiled[axis].into(), asked[axis]].into_iter().find(|&size| size > 0);
    let [usual_gangs, usual_workers] = default_dimensions();
    let (lanes, limit) = (given(2).unwrap_or(warp_size), kernel.max_threads());
    let most_workers = if lanes > warp_size { MAX_WORKERS_WITH_BARRIERS } else { u32::MAX }.min(limit / lanes);
    // OpenACC lets a runtime use fewer than a clause asks for, but code that has the number built in needs them all.
    let workers = if compiled[1] > 0 {
        compiled[1].into()
    } else {
        given(1).or(usual_workers).unwrap_or(u32::MAX).min(most_workers)
    };
    if !(1..=most_workers).contains(&workers) {
        return Err(Error::TooManyThreads { workers: workers.max(1), lanes, limit });
    }
    let resident = device.compute_units as u32 * (max_unit_threads / (workers * lanes)).max(1);
    let gangs = given(0).or(usual_gangs).unwrap_or(2 * resident).min(max_groups);
    Ok(Geometry { groups: [gangs, 1, 1], threads: [lanes, workers, 1], shared_bytes: 0 })
}

/// The gangs and workers of `GOMP_OPENACC_DIM`. As in libgomp, its vector length has no effect: a warp is the only choice.
fn default_dimensions() -> [Option<u32>; 2] {
    static DIMENSIONS: OnceLock<Vec<u32>> = OnceLock::new();
    let parse = |value: &str| {
        value.split(':').map(|size| if size.is_empty() { Some(0) } else { size.trim().parse().ok() }).collect()
    };
    let read = || {
        settings::read_or_warn("GOMP_OPENACC_DIM", "gangs:workers:vector, such as 80:4 or :8", parse)
            .unwrap_or_default()
    };
    let sizes = race_to_fill(&DIMENSIONS, read, |_| {});
    [0, 1].map(|axis| sizes.get(axis).copied().filter(|&size| size > 0))
}

/// Gives the device's pointer to each `link` variable that `batch` has just mapped its new value.
pub(crate) fn point_links(code: &Code, target: Target<'_>, batch: &Batch) -> Result<()> {
    let links = &code.catalogue.load().links;
    for (index, item) in
        batch.items().iter().enumerate().filter(|(index, _)| batch.presence(*index) == Presence::Created)
    {
        if let Some(&(variable, pointer)) =
            links.at(item.range.start()).filter(|(variable, _)| variable.contains(item.range))
            && let Some(address) = batch.translate(index, variable.start())
        {
            // SAFETY: the destination is a pointer variable in a loaded image.
            unsafe { target.queue.write(pointer, &address.0.to_ne_bytes(), Label::NONE, Listener::NONE) }?;
        }
    }
    Ok(())
}
