//! Routines that share a GPU with other CUDA code. For any other device they give null and zero, as OpenACC has it.

use super::request;
use crate::async_value::Async;
use crate::device::Devices;
use crate::device_type::DeviceType;
use crate::diagnostics::Result;
use gcc_abi::source::Site;
use std::ffi::c_int;

fn is_cuda() -> Result<bool> {
    Ok(Devices::current()?.kind() == DeviceType::NVIDIA)
}

/// As in libgomp, this is the address of a `CUdevice`, and null until the device is initialised.
pub(crate) fn device() -> Result<*const c_int> {
    Ok(Devices::current()?.native().map_or(std::ptr::null(), |native| &raw const native.device))
}

pub(crate) fn context() -> Result<usize> {
    Ok(Devices::current()?.native().map_or(0, |native| native.context))
}

/// `acc_async_sync` has no stream of its own.
pub(crate) fn stream(site: Site, number: Async) -> Result<usize> {
    if !is_cuda()? {
        return Ok(0);
    }
    request(site, None, number)?.run(|call| Ok(call.queue().and_then(liboffload::Queue::native).unwrap_or(0)))
}

/// Returns 1 if the queue uses `stream` from now on.
///
/// # Safety
/// The stream must be one of the device's context, and last until it is replaced or the device shuts down.
pub(crate) unsafe fn set_stream(site: Site, number: Async, stream: usize) -> Result<c_int> {
    let Some(number) = number.resolve()?.filter(|_| stream != 0) else { return Ok(0) };
    if !is_cuda()? {
        return Ok(0);
    }
    request(site, None, Async::SYNC)?.run(|call| {
        let lease = call.session.lease.as_ref().expect("a GPU's session has its lease");
        // SAFETY: the caller vouches for the stream.
        call.session.queues.replace(lease, number, unsafe { lease.adopt_queue(stream) }?)?;
        Ok(1)
    })
}
