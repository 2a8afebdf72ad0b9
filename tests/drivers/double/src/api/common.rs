//! The entry points that differ between the vendors only in name.

use crate::call::{Out, Text};
use crate::copy::{End, When, copy};
use crate::launch::Arguments;
use crate::memory::{self};
use crate::objects::{Callback, Handle, HostFunction, MemoryKind, Shape, Work};
use crate::settings::SETTINGS;
use crate::status::{broken, require};
use crate::stream::{self};
use crate::{context, device, engine, event, module};

entry_points! { |state|
    cuDeviceGet | hipDeviceGet: (device: Out<i32>, ordinal: i32) => device.set(device::find(ordinal)? as i32);
    cuDeviceGetName | hipDeviceGetName: (name: Out<u8>, capacity: i32, device: i32) =>
        name.set_text(&device::name(device::find(device)?), capacity);
    cuDeviceGetUuid | cuDeviceGetUuid_v2 | hipDeviceGetUuid: (uuid: Out<[u8; 16]>, device: i32) =>
        uuid.set(device::uuid(device::find(device)?));
    cuDeviceTotalMem_v2 | hipDeviceTotalMem: (size: Out<usize>, device: i32) =>
        device::find(device).and_then(|_| size.set(SETTINGS.memory));
    cuDeviceGetAttribute | hipDeviceGetAttribute: (value: Out<i32>, attribute: i32, device: i32) =>
        value.set(device::attribute(device::find(device)?, attribute)?);
    cuDeviceCanAccessPeer | hipDeviceCanAccessPeer: (answer: Out<i32>, device: i32, peer: i32) =>
        answer.set((device::find(device)? != device::find(peer)? && SETTINGS.has_peers).into());

    cuDevicePrimaryCtxRetain | hipDevicePrimaryCtxRetain: (context: Out<Handle>, device: i32) => {
        let primary = state.primary(device)?;
        context.set(state.retain(primary)?)
    };
    cuDevicePrimaryCtxRelease_v2 | hipDevicePrimaryCtxRelease: (device: i32) =>
        state.primary(device).and_then(|primary| context::release(state, primary));
    cuCtxSetCurrent | hipCtxSetCurrent: (context: Handle) => state.set_current(context);
    cuCtxGetCurrent | hipCtxGetCurrent: (context: Out<Handle>) => context.set(context::current_or_none());
    cuCtxGetDevice | hipGetDevice: (device: Out<i32>) =>
        device.set(state.current_device().map_err(|_| crate::status::INVALID_CONTEXT)? as i32);
    cuCtxGetLimit | hipDeviceGetLimit: (value: Out<usize>, limit: u32) => value.set(*state.limit(limit)?);
    cuCtxSetLimit | hipDeviceSetLimit: (limit: u32, value: usize) => state.set_limit(limit, value);
    cuCtxSynchronize | hipDeviceSynchronize: () => {
        let context = state.current()?;
        engine::finish_context(state, context);
        state.usable(context).map(drop)
    };

    cuMemAlloc_v2 | hipMalloc: (address: Out<usize>, size: usize) => address.set(state.allocate(MemoryKind::Device, size)?);
    cuMemAllocAsync | hipMallocAsync: (address: Out<usize>, size: usize, stream: Handle) => {
        state.stream_for_work(stream)?;
        let (_, context) = state.stream(stream)?;
        address.set(state.allocate_in(context, MemoryKind::Device, size)?)
    };
    cuMemAllocManaged | hipMallocManaged: (address: Out<usize>, size: usize, flags: u32) => {
        require!([1, 2].contains(&flags), INVALID_VALUE, "managed memory is attached globally or to the host");
        address.set(state.allocate(MemoryKind::Managed, size)?)
    };
    cuMemHostAlloc | hipHostMalloc: (address: Out<usize>, size: usize, _flags: u32) =>
        address.set(state.allocate(MemoryKind::Pinned, size)?);
    cuMemFree_v2 | hipFree: (address: usize) => memory::free(state, address, &[MemoryKind::Device, MemoryKind::Managed]);
    cuMemFreeAsync | hipFreeAsync: (address: usize, stream: Handle) => state.free_in_order(address, stream);
    cuMemFreeHost | hipHostFree: (address: usize) => memory::free(state, address, &[MemoryKind::Pinned]);
    cuMemHostRegister_v2 | hipHostRegister: (address: usize, size: usize, _flags: u32) => state.register(address, size);
    cuMemHostUnregister | hipHostUnregister: (address: usize) => memory::unregister(state, address);
    cuMemHostGetDevicePointer_v2 | hipHostGetDevicePointer: (mapped: Out<usize>, address: usize, _flags: u32) => {
        state.current()?;
        state.block_at(address).filter(|block| !block.is_on_device()).ok_or(crate::status::INVALID_VALUE)?;
        mapped.set(address)
    };
    cuMemGetAddressRange_v2 | hipMemGetAddressRange: (start: Out<usize>, size: Out<usize>, address: usize) => {
        state.current()?;
        let block = state.block_at(address).ok_or(crate::status::NOT_FOUND)?;
        start.set_if_wanted(block.range.start);
        size.set_if_wanted(block.range.len());
        Ok(())
    };
    cuMemGetInfo_v2 | hipMemGetInfo: (free: Out<usize>, total: Out<usize>) => {
        let device = state.current().and_then(|context| state.device_of(context))?;
        free.set(state.free_memory(device)).and(total.set(SETTINGS.memory))
    };

    cuMemcpyHtoD_v2 | hipMemcpyHtoD: (to: usize, from: usize, size: usize) =>
        copy(state, End::Device(to), End::Host(from), size, When::Now);
    cuMemcpyDtoH_v2 | hipMemcpyDtoH: (to: usize, from: usize, size: usize) =>
        copy(state, End::Host(to), End::Device(from), size, When::Now);
    cuMemcpyHtoDAsync_v2 | hipMemcpyHtoDAsync: (to: usize, from: usize, size: usize, stream: Handle) =>
        copy(state, End::Device(to), End::Host(from), size, When::On(stream));
    cuMemcpyDtoHAsync_v2 | hipMemcpyDtoHAsync: (to: usize, from: usize, size: usize, stream: Handle) =>
        copy(state, End::Host(to), End::Device(from), size, When::On(stream));
    cuMemcpyDtoDAsync_v2 | hipMemcpyDtoDAsync: (to: usize, from: usize, size: usize, stream: Handle) =>
        copy(state, End::Devices(to), End::Devices(from), size, When::On(stream));
    cuMemsetD8Async | hipMemsetD8Async: (to: usize, value: u8, count: usize, stream: Handle) =>
        state.fill(to, &[value], count, stream);
    cuMemsetD16Async | hipMemsetD16Async: (to: usize, value: u16, count: usize, stream: Handle) =>
        state.fill(to, &value.to_le_bytes(), count, stream);
    cuMemsetD32Async | hipMemsetD32Async: (to: usize, value: u32, count: usize, stream: Handle) =>
        state.fill(to, &value.to_le_bytes(), count, stream);

    cuStreamCreate | hipStreamCreateWithFlags: (stream: Out<Handle>, flags: u32) => stream.set(state.create_stream(flags)?);
    cuStreamDestroy_v2 | hipStreamDestroy: (stream: Handle) => state.destroy_stream(stream);
    cuStreamBeginCapture_v2 | hipStreamBeginCapture: (stream: Handle, mode: u32) => state.begin_capture(stream, mode);
    cuStreamEndCapture | hipStreamEndCapture: (stream: Handle, graph: Out<Handle>) => graph.set(state.end_capture(stream)?);
    cuGraphInstantiateWithFlags | hipGraphInstantiateWithFlags: (made: Out<Handle>, graph: Handle, flags: u64) =>
        made.set(state.instantiate(graph, flags)?);
    cuGraphLaunch | hipGraphLaunch: (executable: Handle, stream: Handle) => state.launch_graph(executable, stream);
    cuGraphDestroy | hipGraphDestroy: (graph: Handle) => state.graphs.remove(graph).map(drop);
    cuGraphExecDestroy | hipGraphExecDestroy: (executable: Handle) => state.executables.remove(executable).map(drop);
    cuStreamSynchronize | hipStreamSynchronize: (stream: Handle) =>
        state.end_of(stream).and_then(|end| stream::synchronize(state, end));
    cuStreamQuery | hipStreamQuery: (stream: Handle) => state.end_of(stream).and_then(|end| stream::query(state, end));
    cuStreamWaitEvent | hipStreamWaitEvent: (stream: Handle, event: Handle, flags: u32) =>
        state.wait_for_event(stream, event, flags);
    cuLaunchHostFunc | hipLaunchHostFunc: (stream: Handle, function: Option<HostFunction>, data: usize) => {
        let function = function.ok_or_else(|| broken!(INVALID_VALUE, "the host function is null"))?;
        state.submit_host_work(stream, Work::HostFunction(function, data))
    };
    cuStreamAddCallback | hipStreamAddCallback: (stream: Handle, callback: Option<Callback>, data: usize, flags: u32) => {
        require!(flags == 0, INVALID_VALUE, "the flags of a callback must be 0");
        let callback = callback.ok_or_else(|| broken!(INVALID_VALUE, "the callback is null"))?;
        state.submit_host_work(stream, Work::Callback(callback, stream, data))
    };

    cuEventCreate | hipEventCreateWithFlags: (event: Out<Handle>, flags: u32) => event.set(state.create_event(flags)?);
    cuEventDestroy | cuEventDestroy_v2 | hipEventDestroy: (event: Handle) => state.destroy_event(event);
    cuEventRecord | hipEventRecord: (event: Handle, stream: Handle) => state.record(event, stream);
    cuEventQuery | hipEventQuery: (event: Handle) => event::check(state, event, stream::query);
    cuEventSynchronize | hipEventSynchronize: (event: Handle) => event::check(state, event, stream::synchronize);
    cuEventElapsedTime | cuEventElapsedTime_v2 | hipEventElapsedTime: (time: Out<f32>, start: Handle, end: Handle) =>
        time.set(event::milliseconds_between(state, start, end)?);

    // Neither reads the options of the form that has them.
    cuModuleLoadData | cuModuleLoadDataEx | hipModuleLoadData | hipModuleLoadDataEx: (module: Out<Handle>, image: *const u8) =>
        // SAFETY: the caller guarantees its image.
        module.set(unsafe { module::load(state, image) }?);
    cuModuleUnload | hipModuleUnload: (module: Handle) => state.unload(module);
    cuModuleGetFunction | hipModuleGetFunction: (function: Out<Handle>, module: Handle, name: Text) =>
        function.set(state.function_named(module, name.get()?)?);
    cuModuleGetGlobal_v2 | hipModuleGetGlobal: (address: Out<usize>, size: Out<usize>, module: Handle, name: Text) => {
        let global = state.global_named(module, name.get()?)?;
        address.set_if_wanted(global.start);
        size.set_if_wanted(global.len());
        Ok(())
    };
    cuFuncGetAttribute | hipFuncGetAttribute: (value: Out<i32>, attribute: u32, function: Handle) =>
        value.set(state.function_attribute(function, attribute)?);
    cuLaunchKernel | hipModuleLaunchKernel: (
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_memory: u32, stream: Handle, each: *const *const u8, extra: *const usize
    ) => {
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_memory };
        // SAFETY: the caller guarantees its arguments.
        unsafe { state.launch(function, shape, stream, Arguments { each, extra }) }
    };
}
