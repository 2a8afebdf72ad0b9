//! Launches a region on an NVIDIA GPU. There a team is a block, and each of OpenMP's threads is one warp of it.

use super::arguments::Limits;
use super::frame::{self, Addresses, Slot};
use crate::call::Call;
use gcc_abi::frame::{DeviceFrame, Frame};
use gcc_abi::ptx::{DeviceSettings, RegionKernel, STACK_BYTES};
use liboffload::{DeviceInfo, DevicePtr, Error, Geometry, Label, Listener, MemoryKind, Place, Queue, Result};
use std::num::NonZeroU32;

const LANES: u32 = 32;
const DEFAULT_THREADS: u32 = 8;
/// The device runtime has room for this many stack pointers.
const MAX_THREADS: u32 = 32;

/// # Safety
/// The kernel must be the region's on the queue's device, and the slots' sources and the addresses be valid.
#[inline(never)]
pub(super) unsafe fn launch(
    call: &Call,
    queue: &Queue,
    region: &RegionKernel,
    limits: Limits,
    frame: &mut Frame,
    (slots, addresses): (&[Slot], Addresses<'_>),
) -> Result<()> {
    region.kernel.set_origin("target region", || call.invocation.site);
    let wanted = Shape::choose(call.device().info(), region, limits, current_settings(call, queue, region)?);
    let (stacks, Shape { teams, threads }) = allocate_stacks(call, queue, wanted)?;
    let shared_bytes = if region.has_shared_pool { crate::settings::low_latency_pool_bytes() } else { 0 };
    let geometry = Geometry { groups: [teams, 1, 1], threads: [LANES, threads, 1], shared_bytes };
    // SAFETY: the caller vouches for the kernel, which takes these, and there is a stack for each warp.
    let submit = |slots: DevicePtr| unsafe {
        queue.launch(&region.kernel, geometry, &[slots.0, stacks.0, STACK_BYTES], call.listener())
    };
    // SAFETY: the caller vouches for the sources. Only the kernel uses the frame and the stacks, and it is on this queue.
    unsafe {
        let outcome = if slots.is_empty() {
            submit(DevicePtr(0))
        } else {
            DeviceFrame::scope(frame, frame::size(slots), queue, |frame| {
                frame::write(&mut frame.writer(), slots, addresses, call.device().shares_memory());
                submit(frame.upload()?)
            })
        };
        outcome.and(queue.release(stacks, Listener::NONE))
    }
}

/// An earlier region may have called `omp_set_num_teams` or the like.
fn current_settings(call: &Call, queue: &Queue, region: &RegionKernel) -> Result<DeviceSettings> {
    let mut settings = call.device().ptx().and_then(|code| code.openmp_settings()).unwrap_or_default();
    if let Some(address) = region.changeable_settings {
        let (to, from) = (Place::Host((&raw mut settings).expose_provenance()), Place::Device(queue.device(), address));
        // SAFETY: both are such structs, in which any bytes are valid, and the copy is waited for.
        unsafe { queue.copy(to, from, size_of::<DeviceSettings>(), Label::NONE, Listener::NONE) }?;
        queue.synchronize(Listener::NONE)?;
    }
    Ok(settings)
}

/// A block runs several teams in turn if the construct needs more than it is launched with.
#[derive(Clone, Copy)]
struct Shape {
    teams: u32,
    threads: u32,
}

impl Shape {
    /// No more blocks than the GPU holds at once, since each needs its stacks for the whole launch.
    fn choose(device: &DeviceInfo, region: &RegionKernel, limits: Limits, settings: DeviceSettings) -> Self {
        let gpu = device.gpu.as_ref().expect("it is a GPU");
        let set = |value: i32| NonZeroU32::new(value.try_into().ok().filter(|_| limits.has_teams_construct)?);
        let most_threads = (region.kernel.max_threads() / LANES).clamp(1, MAX_THREADS);
        let threads = limits.threads.or(set(settings.teams_thread_limit)).map_or(DEFAULT_THREADS, NonZeroU32::get);
        let threads = threads.min(most_threads);
        let by_registers = gpu.unit_registers.checked_div(region.registers).filter(|&lanes| lanes > 0);
        let unit_lanes = gpu.max_unit_threads.min(by_registers.unwrap_or(u32::MAX));
        let resident = (unit_lanes / (LANES * threads)).max(1) * device.compute_units as u32;
        let teams = NonZeroU32::new(limits.teams).or(set(settings.teams)).map_or(resident, NonZeroU32::get);
        Self { teams: teams.min(resident), threads }
    }
}

/// They come from the device's pool, so the next launch reuses them once this one has ended, and one that another thread
/// queues meanwhile gets others. If memory is short, there are fewer blocks.
fn allocate_stacks(call: &Call, queue: &Queue, mut shape: Shape) -> Result<(DevicePtr, Shape)> {
    loop {
        let bytes = shape.teams as usize * shape.threads as usize * STACK_BYTES;
        call.lease().make_room_in_pool(bytes);
        match queue.allocate(bytes, MemoryKind::Device, Label::NONE, Listener::NONE) {
            Err(Error::OutOfMemory { .. }) if shape.teams > 1 => shape.teams /= 2,
            outcome => return Ok((outcome?, shape)),
        }
    }
}
