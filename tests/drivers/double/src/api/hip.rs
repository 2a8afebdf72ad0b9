//! The entry points that only HIP has, or that it declares in its own way.

use crate::call::{LAST_ERROR, Out};
use crate::copy::{End, When, copy};
use crate::device;
use crate::objects::Handle;
use crate::pitched::HipCopy;
use crate::settings::SETTINGS;
use crate::status::{self, Code, INVALID_DEVICE, NO_DEVICE, Result, Vendor, broken, require};
use std::ffi::c_char;

entry_points! { |state|
    // As Debian's ROCm 5.2 answers on a machine without a GPU.
    hipInit: (flags: u32) => {
        require!(flags == 0, INVALID_VALUE, "the flags of hipInit must be 0");
        if SETTINGS.devices.is_empty() { Err(INVALID_DEVICE.into()) } else { Ok(()) }
    };
    hipGetDeviceCount: (count: Out<i32>) => {
        count.set(SETTINGS.devices.len() as i32)?;
        if SETTINGS.devices.is_empty() { Err(NO_DEVICE.into()) } else { Ok(()) }
    };
    hipDriverGetVersion | hipRuntimeGetVersion: (version: Out<u32>) =>
        version.set(SETTINGS.version.0 * 10_000_000 + SETTINGS.version.1 * 100_000);
    hipSetDevice: (device: i32) => state.primary(device).and_then(|primary| state.set_current(primary));
    hipDeviceEnablePeerAccess: (peer: i32, flags: u32) => state.primary(peer).and_then(|peer| state.enable_peer(peer, flags));

    hipMemcpy: (to: usize, from: usize, size: usize, kind: u32) =>
        ends(to, from, kind).and_then(|(to, from)| copy(state, to, from, size, When::Now));
    hipMemcpyAsync: (to: usize, from: usize, size: usize, kind: u32, stream: Handle) =>
        ends(to, from, kind).and_then(|(to, from)| copy(state, to, from, size, When::On(stream)));
    hipMemcpyPeerAsync: (to: usize, to_device: i32, from: usize, from_device: i32, size: usize, stream: Handle) => {
        let (to, from) = (End::Peer(to, state.primary(to_device)?), End::Peer(from, state.primary(from_device)?));
        copy(state, to, from, size, When::On(stream))
    };
    hipMemcpy3DAsync: (copy: Option<&HipCopy>, stream: Handle) => {
        let copy = copy.ok_or_else(|| broken!(INVALID_VALUE, "the description is null"))?;
        copy.run(state, |to, from| ends(to, from, copy.kind), stream)
    };
    hipMemsetAsync: (to: usize, value: i32, size: usize, stream: Handle) => state.fill(to, &[value as u8], size, stream);
    hipStreamCreate: (stream: Out<Handle>) => stream.set(state.create_stream(0)?);
    hipEventCreate: (event: Out<Handle>) => event.set(state.create_event(0)?);

    // The header says that AMD's devices ignore these attributes.
    hipFuncSetAttribute: (function: Handle, _attribute: u32, _value: i32) => state.functions.get(function).map(drop);
    hipModuleOccupancyMaxPotentialBlockSize: (grid: Out<i32>, block: Out<i32>, function: Handle, _memory: usize, limit: i32) =>
        state.occupancy(function, limit).and_then(|best| grid.set(best.0).and(block.set(best.1)));
    hipGetDeviceProperties: (properties: Out<[u8; 792]>, device: i32) => properties.set(describe(device, 396)?);
    hipGetDevicePropertiesR0600: (properties: Out<[u8; 1472]>, device: i32) => properties.set(describe(device, 1160)?);
}

/// By `hipMemcpyKind`.
fn ends(to: usize, from: usize, kind: u32) -> Result<(End, End)> {
    Ok(match kind {
        0 => (End::Host(to), End::Host(from)),
        1 => (End::Device(to), End::Host(from)),
        2 => (End::Host(to), End::Device(from)),
        3 => (End::Devices(to), End::Devices(from)),
        4 => (End::Unified(to), End::Unified(from)),
        _ => return Err(broken!(INVALID_VALUE, "{kind} is not a kind of copy")),
    })
}

/// A `hipDeviceProp_t` with only the two names, which no attribute gives.
fn describe<const SIZE: usize>(ordinal: i32, architecture_at: usize) -> Result<[u8; SIZE]> {
    let (device, mut properties) = (device::find(ordinal)?, [0; SIZE]);
    let (name, architecture) = (device::name(device), device::architecture(device));
    let features = if architecture.contains(':') { "" } else { ":sramecc+:xnack-" };
    for (offset, text) in [(0, name), (architecture_at, format!("{architecture}{features}"))] {
        properties[offset..][..text.len()].copy_from_slice(text.as_bytes());
    }
    Ok(properties)
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> Code {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Code {
    LAST_ERROR.replace(status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: Code) -> *const c_char {
    status::describe(Vendor::Hip, code).map_or(c"hipErrorUnknown", |found| found.0).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: Code) -> *const c_char {
    status::describe(Vendor::Hip, code).map_or(c"unknown error", |found| found.1).as_ptr()
}
