//! Each constant has the value in its header.

use crate::table::*;

macro_rules! same {
    ($($ours:expr => $theirs:expr,)*) => {$(
        assert_eq!($ours as i64, $theirs as i64, stringify!($ours));
    )*};
}

#[test]
fn cuda_constants_are_as_in_its_header() {
    use cust::sys::{CUdevice_attribute_enum::*, CUfunction_attribute_enum::*, cudaError_enum::*, *};
    same! {
        Status::SUCCESS.0 => CUDA_SUCCESS,
        Status::OUT_OF_MEMORY.0 => CUDA_ERROR_OUT_OF_MEMORY,
        Status::DEINITIALIZED.0 => CUDA_ERROR_DEINITIALIZED,
        Status::NO_DEVICE.0 => CUDA_ERROR_NO_DEVICE,
        Status::INVALID_DEVICE.0 => CUDA_ERROR_INVALID_DEVICE,
        Status::INVALID_CONTEXT.0 => CUDA_ERROR_INVALID_CONTEXT,
        Status::CONTEXT_DESTROYED.0 => CUDA_ERROR_CONTEXT_IS_DESTROYED,
        Status::NOT_FOUND.0 => CUDA_ERROR_NOT_FOUND,
        Status::NOT_READY.0 => CUDA_ERROR_NOT_READY,
        Status::ILLEGAL_ADDRESS.0 => CUDA_ERROR_ILLEGAL_ADDRESS,
        Status::LAUNCH_TIMEOUT.0 => CUDA_ERROR_LAUNCH_TIMEOUT,
        Status::ASSERT.0 => CUDA_ERROR_ASSERT,
        Status::HARDWARE_STACK_ERROR.0 => CUDA_ERROR_HARDWARE_STACK_ERROR,
        Status::ILLEGAL_INSTRUCTION.0 => CUDA_ERROR_ILLEGAL_INSTRUCTION,
        Status::MISALIGNED_ADDRESS.0 => CUDA_ERROR_MISALIGNED_ADDRESS,
        Status::INVALID_ADDRESS_SPACE.0 => CUDA_ERROR_INVALID_ADDRESS_SPACE,
        Status::INVALID_PC.0 => CUDA_ERROR_INVALID_PC,
        Status::LAUNCH_FAILED.0 => CUDA_ERROR_LAUNCH_FAILED,
        Status::NOT_SUPPORTED.0 => CUDA_ERROR_NOT_SUPPORTED,
        STREAM_BLOCKING => CUstream_flags::CU_STREAM_DEFAULT,
        STREAM_NON_BLOCKING => CUstream_flags::CU_STREAM_NON_BLOCKING,
        EVENT_DISABLE_TIMING => CUevent_flags::CU_EVENT_DISABLE_TIMING,
        HOST_PORTABLE_AND_MAPPED => CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP,
        HOST_PORTABLE_AND_MAPPED => CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP,
        ATTACH_GLOBAL => CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL,
        LIMIT_STACK_SIZE => CUlimit::CU_LIMIT_STACK_SIZE,
        LIMIT_HEAP_SIZE => CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
        FUNCTION_MAX_THREADS => CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        FUNCTION_STATIC_SHARED_BYTES => CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        CUDA_FUNCTION_MAX_DYNAMIC_SHARED_BYTES => CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CUDA_POINTER_MEMORY_TYPE => CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CUDA_USES_HOST_PAGE_TABLES => CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
        CUDA_SCHEDULE_MASK => CUctx_flags::CU_CTX_SCHED_MASK,
        CUDA_SCHEDULE_BLOCKING_SYNC => CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC,
        CUDA_JIT_ERROR_LOG => CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
        CUDA_JIT_ERROR_LOG_BYTES => CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        CUDA_JIT_INPUT_CUBIN => CUjitInputType::CU_JIT_INPUT_CUBIN,
        CUDA_JIT_INPUT_PTX => CUjitInputType::CU_JIT_INPUT_PTX,
        CUDA.major => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CUDA.minor => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        CUDA.compute_units => CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        CUDA.warp_size => CU_DEVICE_ATTRIBUTE_WARP_SIZE,
        CUDA.max_group_threads => CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        CUDA.max_groups => CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
        CUDA.max_unit_threads => CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        CUDA.unit_registers => CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
        FUNCTION_REGISTERS => CU_FUNC_ATTRIBUTE_NUM_REGS,
        CUDA.pageable_memory_access => CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
        CUDA.group_shared_bytes => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
        CUDA.clock => CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
        CUDA.memory_clock => CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
        CUDA.max_pitch => CU_DEVICE_ATTRIBUTE_MAX_PITCH,
        CUDA_MEMORY_HOST => CUmemorytype::CU_MEMORYTYPE_HOST,
        CUDA_MEMORY_DEVICE => CUmemorytype::CU_MEMORYTYPE_DEVICE,
        CAPTURE_THREAD_LOCAL => CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
    }
}

#[test]
fn hip_constants_are_as_in_its_header() {
    use hip_runtime_sys::{hipDeviceAttribute_t::*, hipError_t::*, *};
    same! {
        Status::SUCCESS.0 => hipSuccess,
        Status::OUT_OF_MEMORY.0 => hipErrorOutOfMemory,
        Status::DEINITIALIZED.0 => hipErrorDeinitialized,
        Status::NO_DEVICE.0 => hipErrorNoDevice,
        Status::INVALID_DEVICE.0 => hipErrorInvalidDevice,
        Status::NOT_FOUND.0 => hipErrorNotFound,
        Status::NOT_READY.0 => hipErrorNotReady,
        Status::ILLEGAL_ADDRESS.0 => hipErrorIllegalAddress,
        Status::LAUNCH_TIMEOUT.0 => hipErrorLaunchTimeOut,
        Status::ASSERT.0 => hipErrorAssert,
        Status::LAUNCH_FAILED.0 => hipErrorLaunchFailure,
        Status::NOT_SUPPORTED.0 => hipErrorNotSupported,
        STREAM_BLOCKING => hipStreamDefault,
        STREAM_NON_BLOCKING => hipStreamNonBlocking,
        EVENT_DISABLE_TIMING => hipEventDisableTiming,
        HOST_PORTABLE_AND_MAPPED => hipHostMallocPortable | hipHostMallocMapped,
        HOST_PORTABLE_AND_MAPPED => hipHostRegisterPortable | hipHostRegisterMapped,
        ATTACH_GLOBAL => hipMemAttachGlobal,
        LIMIT_STACK_SIZE => hipLimit_t::hipLimitStackSize,
        LIMIT_HEAP_SIZE => hipLimit_t::hipLimitMallocHeapSize,
        FUNCTION_MAX_THREADS => hipFunction_attribute::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        FUNCTION_STATIC_SHARED_BYTES => hipFunction_attribute::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        HIP.major => hipDeviceAttributeComputeCapabilityMajor,
        HIP.minor => hipDeviceAttributeComputeCapabilityMinor,
        HIP.compute_units => hipDeviceAttributeMultiprocessorCount,
        HIP.warp_size => hipDeviceAttributeWarpSize,
        HIP.max_group_threads => hipDeviceAttributeMaxThreadsPerBlock,
        HIP.max_groups => hipDeviceAttributeMaxGridDimX,
        HIP.max_unit_threads => hipDeviceAttributeMaxThreadsPerMultiProcessor,
        HIP.unit_registers => hipDeviceAttributeMaxRegistersPerMultiprocessor,
        FUNCTION_REGISTERS => hipFunction_attribute::HIP_FUNC_ATTRIBUTE_NUM_REGS,
        HIP.pageable_memory_access => hipDeviceAttributePageableMemoryAccess,
        HIP.group_shared_bytes => hipDeviceAttributeMaxSharedMemoryPerBlock,
        HIP.clock => hipDeviceAttributeClockRate,
        HIP.memory_clock => hipDeviceAttributeMemoryClockRate,
        HIP.max_pitch => hipDeviceAttributeMaxPitch,
        HIP_HOST_TO_DEVICE => hipMemcpyKind::hipMemcpyHostToDevice,
        HIP_DEVICE_TO_HOST => hipMemcpyKind::hipMemcpyDeviceToHost,
        HIP_DEVICE_TO_DEVICE => hipMemcpyKind::hipMemcpyDeviceToDevice,
        CAPTURE_THREAD_LOCAL => hipStreamCaptureMode::hipStreamCaptureModeThreadLocal,
    }
}

/// They are pointers in the headers, which the bindings leave out, so the headers themselves are read.
#[test]
fn launch_options_are_as_in_the_headers() {
    let value = |folder: &str, header: &str, name: &str| {
        let text = std::fs::read_to_string(format!("{}/include/{header}", std::env::var(folder).unwrap())).unwrap();
        let line = text.lines().find(|line| line.split_whitespace().take(2).eq(["#define", name])).unwrap();
        usize::from_str_radix(line.rsplit_once("0x").unwrap().1.trim_end_matches(')'), 16).unwrap()
    };
    let names = ["BUFFER_POINTER", "BUFFER_SIZE", "END"];
    let cuda = names.map(|name| value("CUDA_LIBRARY_PATH", "cuda.h", &format!("CU_LAUNCH_PARAM_{name}_AS_INT")));
    let hip = names.map(|name| value("HIP_PATH", "hip/hip_runtime_api.h", &format!("HIP_LAUNCH_PARAM_{name}")));
    assert_eq!([cuda, hip], [CUDA, HIP].map(|vendor| [LAUNCH_BUFFER_POINTER, LAUNCH_BUFFER_SIZE, vendor.launch_end]));
}
