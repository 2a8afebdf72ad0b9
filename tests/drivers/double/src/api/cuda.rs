//! The entry points that only CUDA has, or that it declares in its own way.

use crate::call::Out;
use crate::copy::{End, When, copy};
use crate::objects::{Handle, MemoryKind};
use crate::pitched::CudaCopy;
use crate::settings::SETTINGS;
use crate::status::{self, Code, INVALID_VALUE, NO_DEVICE, SUCCESS, Vendor, broken, require};
use crate::{context, device};
use std::ffi::{CStr, c_char};

entry_points! { |state|
    cuInit: (flags: u32) => {
        require!(flags == 0, INVALID_VALUE, "the flags of cuInit must be 0");
        state.is_initialised = !SETTINGS.devices.is_empty();
        if state.is_initialised { Ok(()) } else { Err(NO_DEVICE.into()) }
    };
    cuDriverGetVersion: (version: Out<u32>) => version.set(SETTINGS.version.0 * 1000 + SETTINGS.version.1 * 10);
    cuDeviceGetCount: (count: Out<i32>) => count.set(SETTINGS.devices.len() as i32);

    cuDevicePrimaryCtxGetState: (device: i32, flags: Out<u32>, is_active: Out<i32>) => {
        let primary = state.primary(device)?;
        let primary = state.contexts.get(primary)?;
        flags.set(primary.flags).and(is_active.set((primary.references > 0).into()))
    };
    cuDevicePrimaryCtxSetFlags_v2: (device: i32, flags: u32) => {
        let primary = state.primary(device)?;
        state.contexts.get(primary).map(|primary| primary.flags = flags)
    };
    cuPointerGetAttributes: (count: u32, which: *const i32, places: *const Out<u32>, address: usize) => {
        // SAFETY: the caller passes `count` of each.
        require!(count == 1 && unsafe { *which } == 2, INVALID_VALUE, "the double knows only a pointer's memory type");
        let kind = state.block_at(address).map_or(0, |block| 1 + u32::from(block.is_on_device()));
        // SAFETY: as above.
        unsafe { places.read() }.set(kind)
    };
    cuCtxCreate_v2: (context: Out<Handle>, _flags: u32, device: i32) => {
        let new = state.create_context(device::find(device)?);
        state.push(new)?;
        context.set(state.retain(new)?)
    };
    cuCtxDestroy_v2: (context: Handle) => {
        let is_primary = state.primary_contexts.values().any(|&primary| primary == context);
        require!(!is_primary, INVALID_CONTEXT, "a primary context is released, not destroyed");
        context::release(state, context)?;
        if context::current_or_none() == context { state.pop().map(drop) } else { Ok(()) }
    };
    cuCtxGetApiVersion: (context: Handle, version: Out<u32>) => state.live(context).and_then(|()| version.set(3020));
    cuCtxGetId: (context: Handle, identity: Out<u64>) => state.live(context).and_then(|()| identity.set(context as u64));
    cuCtxPushCurrent_v2: (context: Handle) => state.push(context);
    cuCtxPopCurrent_v2: (context: Out<Handle>) => state.pop().map(|popped| context.set_if_wanted(popped));
    cuCtxEnablePeerAccess: (peer: Handle, flags: u32) => state.enable_peer(peer, flags);
    cuStreamGetCtx: (stream: Handle, context: Out<Handle>) => context.set(state.stream(stream)?.1);

    cuMemAllocHost_v2: (address: Out<usize>, size: usize) => address.set(state.allocate(MemoryKind::Pinned, size)?);
    cuMemcpy: (to: usize, from: usize, size: usize) => copy(state, End::Unified(to), End::Unified(from), size, When::Now);
    cuMemcpyAsync: (to: usize, from: usize, size: usize, stream: Handle) =>
        copy(state, End::Unified(to), End::Unified(from), size, When::On(stream));
    cuMemcpyPeerAsync: (to: usize, to_context: Handle, from: usize, from_context: Handle, size: usize, stream: Handle) =>
        copy(state, End::Peer(to, to_context), End::Peer(from, from_context), size, When::On(stream));
    cuMemcpy3DAsync_v2: (copy: Option<&CudaCopy>, stream: Handle) =>
        copy.ok_or_else(|| broken!(INVALID_VALUE, "the description is null"))?.run(state, stream);
    cuMemGetAllocationGranularity: (size: Out<usize>) => size.set(2 << 20);

    cuFuncSetAttribute: (function: Handle, attribute: u32, value: i32) =>
        state.set_function_attribute(function, attribute, value);
    cuFuncGetParamInfo: (function: Handle, index: usize, offset: Out<usize>, size: Out<usize>) => {
        let parameter = state.functions.get(function)?.kernel.parameters.get(index).ok_or(INVALID_VALUE)?;
        size.set_if_wanted(parameter.len());
        offset.set(parameter.start)
    };
    cuOccupancyMaxPotentialBlockSize: (
        grid: Out<i32>, block: Out<i32>, function: Handle, _memory_for_block: usize, _memory: usize, limit: i32
    ) => state.occupancy(function, limit).and_then(|best| grid.set(best.0).and(block.set(best.1)));

    cuLinkCreate | cuLinkCreate_v2: (_count: u32, _options: usize, _values: usize, link: Out<Handle>) => link.set(state.create_link()?);
    cuLinkAddData | cuLinkAddData_v2: (link: Handle, kind: u32, data: *const u8, size: usize) => {
        require!(!data.is_null(), INVALID_VALUE, "the input of a link is null");
        // SAFETY: the caller passed this many bytes.
        state.add_to_link(link, kind, unsafe { std::slice::from_raw_parts(data, size) })
    };
    cuLinkComplete: (link: Handle, image: Out<usize>, size: Out<usize>) => {
        let output = state.complete_link(link)?;
        size.set_if_wanted(output.1);
        image.set(output.0)
    };
    cuLinkDestroy: (link: Handle) => state.destroy_link(link);

    // LLVM and libgomp refuse a driver that lacks these, though no test makes them call one.
    cuModuleLoad | cuMemsetD2D8Async | cuMemsetD2D16Async | cuMemsetD2D32Async | cuMemAddressReserve | cuMemAddressFree
    | cuMemCreate | cuMemRelease | cuMemMap | cuMemUnmap | cuMemSetAccess: () =>
        Err(broken!(NOT_SUPPORTED, "the double does not model this function"));
}

fn answer(text: Out<*const c_char>, found: Option<&CStr>) -> Code {
    text.set_if_wanted(found.map_or(std::ptr::null(), CStr::as_ptr));
    if found.is_some() { SUCCESS } else { INVALID_VALUE }
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: Code, name: Out<*const c_char>) -> Code {
    answer(name, status::describe(Vendor::Cuda, code).map(|found| found.0))
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: Code, text: Out<*const c_char>) -> Code {
    answer(text, status::describe(Vendor::Cuda, code).map(|found| found.1))
}
