//! The drivers' functions and constants, as their headers declare them.
//!
//! This file uses nothing else of the crate, so that a test can hold it against the vendors' own bindings.

use std::ffi::{c_int, c_uint};

/// A driver's result. It is an integer, since newer drivers have codes that no enum here would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(pub(crate) c_int);

/// Both vendors use these numbers.
impl Status {
    pub(crate) const SUCCESS: Self = Self(0);
    pub(crate) const OUT_OF_MEMORY: Self = Self(2);
    pub(crate) const DEINITIALIZED: Self = Self(4);
    pub(crate) const NO_DEVICE: Self = Self(100);
    pub(crate) const INVALID_DEVICE: Self = Self(101);
    pub(crate) const INVALID_CONTEXT: Self = Self(201);
    pub(crate) const NOT_FOUND: Self = Self(500);
    pub(crate) const NOT_READY: Self = Self(600);
    pub(crate) const ILLEGAL_ADDRESS: Self = Self(700);
    pub(crate) const LAUNCH_TIMEOUT: Self = Self(702);
    pub(crate) const CONTEXT_DESTROYED: Self = Self(709);
    pub(crate) const ASSERT: Self = Self(710);
    /// Only CUDA has these five.
    pub(crate) const HARDWARE_STACK_ERROR: Self = Self(714);
    pub(crate) const ILLEGAL_INSTRUCTION: Self = Self(715);
    pub(crate) const MISALIGNED_ADDRESS: Self = Self(716);
    pub(crate) const INVALID_ADDRESS_SPACE: Self = Self(717);
    pub(crate) const INVALID_PC: Self = Self(718);
    pub(crate) const LAUNCH_FAILED: Self = Self(719);
    pub(crate) const NOT_SUPPORTED: Self = Self(801);
}

/// A context, stream, event, module, function, graph or link in kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

pub(crate) const STREAM_BLOCKING: c_uint = 0;
pub(crate) const STREAM_NON_BLOCKING: c_uint = 1;
pub(crate) const EVENT_DISABLE_TIMING: c_uint = 2;
/// For pinned memory that every device can reach, whether allocated or registered.
pub(crate) const HOST_PORTABLE_AND_MAPPED: c_uint = 1 | 2;
pub(crate) const CAPTURE_THREAD_LOCAL: c_int = 1;
pub(crate) const ATTACH_GLOBAL: c_uint = 1;
pub(crate) const FUNCTION_REGISTERS: c_int = 4;
pub(crate) const LIMIT_STACK_SIZE: c_int = 0;
pub(crate) const LIMIT_HEAP_SIZE: c_int = 2;
pub(crate) const FUNCTION_MAX_THREADS: c_int = 0;
pub(crate) const FUNCTION_STATIC_SHARED_BYTES: c_int = 1;
pub(crate) const LAUNCH_BUFFER_POINTER: usize = 1;
pub(crate) const LAUNCH_BUFFER_SIZE: usize = 2;

pub(crate) const CUDA_FUNCTION_MAX_DYNAMIC_SHARED_BYTES: c_int = 8;
pub(crate) const CUDA_POINTER_MEMORY_TYPE: c_int = 2;
pub(crate) const CUDA_USES_HOST_PAGE_TABLES: c_int = 100;
pub(crate) const CUDA_SCHEDULE_MASK: c_uint = 7;
pub(crate) const CUDA_SCHEDULE_BLOCKING_SYNC: c_uint = 4;
pub(crate) const CUDA_JIT_ERROR_LOG: c_int = 5;
pub(crate) const CUDA_JIT_ERROR_LOG_BYTES: c_int = 6;
pub(crate) const CUDA_JIT_INPUT_CUBIN: c_int = 0;
pub(crate) const CUDA_JIT_INPUT_PTX: c_int = 1;

pub(crate) const CUDA_MEMORY_HOST: c_uint = 1;
pub(crate) const CUDA_MEMORY_DEVICE: c_uint = 2;
pub(crate) const HIP_HOST_TO_DEVICE: c_uint = 1;
pub(crate) const HIP_DEVICE_TO_HOST: c_uint = 2;
pub(crate) const HIP_DEVICE_TO_DEVICE: c_uint = 3;

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub(crate) struct CudaCopy3d {
    pub(crate) from: CudaCopyEnd,
    pub(crate) to: CudaCopyEnd,
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) depth: usize,
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct CudaCopyEnd {
    pub(crate) position: [usize; 3],
    pub(crate) level_of_detail: usize,
    pub(crate) memory: c_uint,
    pub(crate) host: usize,
    pub(crate) device: usize,
    pub(crate) array: Handle,
    pub(crate) reserved: usize,
    pub(crate) pitch: usize,
    pub(crate) height: usize,
}

/// `hipMemcpy3DParms`. The counterpart of CUDA's struct has changed between releases of ROCm, and this has not.
#[repr(C)]
pub(crate) struct HipCopy3d {
    pub(crate) from: HipCopyEnd,
    pub(crate) to: HipCopyEnd,
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) depth: usize,
    pub(crate) kind: c_uint,
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct HipCopyEnd {
    pub(crate) array: Handle,
    pub(crate) position: [usize; 3],
    pub(crate) address: usize,
    pub(crate) pitch: usize,
    pub(crate) width: usize,
    pub(crate) height: usize,
}

/// The numbers in which the vendors differ: the mark that ends a launch's options, and device attributes.
pub(crate) struct Numbers {
    pub(crate) launch_end: usize,
    pub(crate) major: c_int,
    pub(crate) minor: c_int,
    pub(crate) compute_units: c_int,
    pub(crate) warp_size: c_int,
    pub(crate) max_group_threads: c_int,
    pub(crate) max_groups: c_int,
    pub(crate) max_unit_threads: c_int,
    pub(crate) unit_registers: c_int,
    pub(crate) pageable_memory_access: c_int,
    pub(crate) group_shared_bytes: c_int,
    pub(crate) clock: c_int,
    pub(crate) memory_clock: c_int,
    pub(crate) max_pitch: c_int,
}

pub(crate) const CUDA: Numbers = Numbers {
    launch_end: 0,
    major: 75,
    minor: 76,
    compute_units: 16,
    warp_size: 10,
    max_group_threads: 1,
    max_groups: 5,
    max_unit_threads: 39,
    unit_registers: 82,
    pageable_memory_access: 88,
    group_shared_bytes: 8,
    clock: 13,
    memory_clock: 36,
    max_pitch: 11,
};

pub(crate) const HIP: Numbers = Numbers {
    launch_end: 3,
    major: 23,
    minor: 61,
    compute_units: 63,
    warp_size: 87,
    max_group_threads: 56,
    max_groups: 29,
    max_unit_threads: 57,
    unit_registers: 72,
    pageable_memory_access: 65,
    group_shared_bytes: 74,
    clock: 5,
    memory_clock: 60,
    max_pitch: 58,
};

/// Gives every function to the macro `$apply`: whether a driver can do without it, its name here, its symbols in CUDA
/// and HIP, and its parameters. `_` stands for a function that the vendor lacks. All return a [`Status`].
macro_rules! with_functions {
    ($apply:ident) => {
        $apply! {
            Required init: cuInit hipInit (flags: c_uint);
            Required driver_version: cuDriverGetVersion hipDriverGetVersion (version: *mut c_int);
            Required error_name: cuGetErrorName _ (status: Status, name: *mut *const c_char);
            Required error_text: cuGetErrorString _ (status: Status, text: *mut *const c_char);

            Required device_count: cuDeviceGetCount hipGetDeviceCount (count: *mut c_int);
            Required device: cuDeviceGet hipDeviceGet (device: *mut c_int, ordinal: c_int);
            Required device_name: cuDeviceGetName hipDeviceGetName (name: *mut c_char, bytes: c_int, device: c_int);
            Optional device_uuid: cuDeviceGetUuid_v2 hipDeviceGetUuid (uuid: *mut [u8; 16], device: c_int);
            Required device_memory: cuDeviceTotalMem_v2 hipDeviceTotalMem (bytes: *mut usize, device: c_int);
            Required attribute: cuDeviceGetAttribute hipDeviceGetAttribute (value: *mut c_int, which: c_int, device: c_int);
            Optional properties: _ hipGetDeviceProperties (properties: *mut u64, device: c_int);

            Required retain_context: cuDevicePrimaryCtxRetain _ (context: *mut Handle, device: c_int);
            Required release_context: cuDevicePrimaryCtxRelease_v2 _ (device: c_int);
            Required primary_state: cuDevicePrimaryCtxGetState _ (device: c_int, flags: *mut c_uint, is_active: *mut c_int);
            Optional set_primary_flags: cuDevicePrimaryCtxSetFlags_v2 _ (device: c_int, flags: c_uint);
            Optional context_version: cuCtxGetApiVersion _ (context: Handle, version: *mut c_uint);
            Optional context_identity: cuCtxGetId _ (context: Handle, identity: *mut u64);
            Required current_context: cuCtxGetCurrent _ (context: *mut Handle);
            Required current_device: cuCtxGetDevice hipGetDevice (device: *mut c_int);
            Required set_context: cuCtxSetCurrent _ (context: Handle);
            Required set_device: _ hipSetDevice (device: c_int);
            Optional limit: cuCtxGetLimit hipDeviceGetLimit (value: *mut usize, limit: c_int);
            Optional set_limit: cuCtxSetLimit hipDeviceSetLimit (limit: c_int, value: usize);
            Optional can_reach_peer: cuDeviceCanAccessPeer hipDeviceCanAccessPeer (can: *mut c_int, device: c_int, peer: c_int);
            Optional enable_peer_context: cuCtxEnablePeerAccess _ (peer: Handle, flags: c_uint);
            Optional enable_peer_device: _ hipDeviceEnablePeerAccess (peer: c_int, flags: c_uint);

            Required allocate: cuMemAlloc_v2 hipMalloc (address: *mut usize, bytes: usize);
            Optional allocate_managed: cuMemAllocManaged hipMallocManaged (address: *mut usize, bytes: usize, flags: c_uint);
            Required free: cuMemFree_v2 hipFree (address: usize);
            Required allocate_pinned: cuMemHostAlloc hipHostMalloc (address: *mut usize, bytes: usize, flags: c_uint);
            Required free_pinned: cuMemFreeHost hipHostFree (address: usize);
            Optional pin: cuMemHostRegister_v2 hipHostRegister (address: usize, bytes: usize, flags: c_uint);
            Optional unpin: cuMemHostUnregister hipHostUnregister (address: usize);
            Optional memory_info: cuMemGetInfo_v2 hipMemGetInfo (free: *mut usize, total: *mut usize);
            Optional allocation_around: cuMemGetAddressRange_v2 hipMemGetAddressRange (start: *mut usize, bytes: *mut usize, address: usize);
            Optional pointer_attributes: cuPointerGetAttributes _ (count: c_uint, which: *mut c_int, places: *mut usize, address: usize);

            Required upload: cuMemcpyHtoDAsync_v2 hipMemcpyHtoDAsync (to: usize, from: usize, bytes: usize, stream: Handle);
            Required download: cuMemcpyDtoHAsync_v2 hipMemcpyDtoHAsync (to: usize, from: usize, bytes: usize, stream: Handle);
            Required copy: cuMemcpyDtoDAsync_v2 hipMemcpyDtoDAsync (to: usize, from: usize, bytes: usize, stream: Handle);
            Optional copy_between_contexts: cuMemcpyPeerAsync _
                (to: usize, to_context: Handle, from: usize, from_context: Handle, bytes: usize, stream: Handle);
            Optional copy_between_devices: _ hipMemcpyPeerAsync
                (to: usize, to_device: c_int, from: usize, from_device: c_int, bytes: usize, stream: Handle);
            Optional copy_rows_with_cuda: cuMemcpy3DAsync_v2 _ (copy: *const CudaCopy3d, stream: Handle);
            Optional copy_rows_with_hip: _ hipMemcpy3DAsync (copy: *const HipCopy3d, stream: Handle);
            Required fill: cuMemsetD8Async hipMemsetD8Async (to: usize, value: u8, bytes: usize, stream: Handle);

            Required create_stream: cuStreamCreate hipStreamCreateWithFlags (stream: *mut Handle, flags: c_uint);
            Required destroy_stream: cuStreamDestroy_v2 hipStreamDestroy (stream: Handle);
            Required query_stream: cuStreamQuery hipStreamQuery (stream: Handle);
            Required await_stream: cuStreamSynchronize hipStreamSynchronize (stream: Handle);
            Required hold_stream: cuStreamWaitEvent hipStreamWaitEvent (stream: Handle, event: Handle, flags: c_uint);
            Required create_event: cuEventCreate hipEventCreateWithFlags (event: *mut Handle, flags: c_uint);
            Required destroy_event: cuEventDestroy_v2 hipEventDestroy (event: Handle);
            Required record_event: cuEventRecord hipEventRecord (event: Handle, stream: Handle);
            Required query_event: cuEventQuery hipEventQuery (event: Handle);
            Required await_event: cuEventSynchronize hipEventSynchronize (event: Handle);
            Optional elapsed: cuEventElapsedTime_v2 hipEventElapsedTime (milliseconds: *mut f32, from: Handle, to: Handle);
            Optional elapsed_before_12_8: cuEventElapsedTime _ (milliseconds: *mut f32, from: Handle, to: Handle);

            Required load_module: cuModuleLoadData hipModuleLoadData (module: *mut Handle, image: *const u8);
            Required unload_module: cuModuleUnload hipModuleUnload (module: Handle);
            Required function: cuModuleGetFunction hipModuleGetFunction (function: *mut Handle, module: Handle, name: *const c_char);
            Required global: cuModuleGetGlobal_v2 hipModuleGetGlobal
                (address: *mut usize, bytes: *mut usize, module: Handle, name: *const c_char);
            Required function_attribute: cuFuncGetAttribute hipFuncGetAttribute (value: *mut c_int, which: c_int, function: Handle);
            Optional set_function_attribute: cuFuncSetAttribute _ (function: Handle, which: c_int, value: c_int);
            Required launch: cuLaunchKernel hipModuleLaunchKernel (
                function: Handle, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
                threads_x: c_uint, threads_y: c_uint, threads_z: c_uint, shared_bytes: c_uint,
                stream: Handle, parameters: *mut usize, options: *mut usize
            );

            Optional begin_capture: cuStreamBeginCapture_v2 hipStreamBeginCapture (stream: Handle, mode: c_int);
            Optional end_capture: cuStreamEndCapture hipStreamEndCapture (stream: Handle, graph: *mut Handle);
            Optional instantiate_graph: cuGraphInstantiateWithFlags hipGraphInstantiateWithFlags
                (executable: *mut Handle, graph: Handle, flags: u64);
            Optional launch_graph: cuGraphLaunch hipGraphLaunch (executable: Handle, stream: Handle);
            Optional destroy_executable: cuGraphExecDestroy hipGraphExecDestroy (executable: Handle);
            Optional destroy_graph: cuGraphDestroy hipGraphDestroy (graph: Handle);

            Optional begin_link: cuLinkCreate_v2 _ (count: c_uint, options: *mut c_int, values: *mut usize, link: *mut Handle);
            Optional add_to_link: cuLinkAddData_v2 _ (
                link: Handle, kind: c_int, data: *const u8, bytes: usize, name: *const c_char,
                count: c_uint, options: *mut c_int, values: *mut usize
            );
            Optional complete_link: cuLinkComplete _ (link: Handle, image: *mut *const u8, bytes: *mut usize);
            Optional destroy_link: cuLinkDestroy _ (link: Handle);
        }
    };
}
pub(crate) use with_functions;
