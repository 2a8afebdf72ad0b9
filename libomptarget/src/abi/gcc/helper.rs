//! Regions on an isolated device. Each is the function that gcc outlined for the host, in the helper's load of it.

use super::frame::{self, Addresses, Slot};
use crate::call::Call;
use crate::device::{Device, ReadyDevice};
use crate::error::{Error, Result};
use crate::host::libgomp::{self, Place};
use crate::loading::gcc_variables;
use gcc_abi::frame::{Frame, HelperCall, HelperFrame, HelperKernel, HostFunction};
use liboffload::isolated::Watcher;
use liboffload::{DevicePtr, Geometry, Queue};
use std::ffi::c_int;
use std::num::NonZeroU32;

pub(super) struct Code {
    kernel: HelperKernel,
    /// An address in the helper's load of the library that runs the region's threads.
    host_runtime: DevicePtr,
}

impl Code {
    #[inline(never)]
    pub(super) fn of_region(function: HostFunction, device: &'static Device) -> Result<Self> {
        let lease = device.lease().expect("a ready device has its lease");
        let placement = gcc_variables::placement(ReadyDevice { device, lease }, function as usize)?;
        let kernel =
            placement.helper_kernel(function, run_in_helper, lease).map_err(|error| Error::Abi(error.to_string()))?;
        Ok(Self { kernel, host_runtime: libgomp::get().address_in_helper(lease)? })
    }

    /// # Safety
    /// The slots must be the region's, with readable sources, and the addresses must stay valid until it has run.
    #[inline(never)]
    pub(super) unsafe fn launch(
        &self,
        call: &Call,
        queue: &Queue,
        geometry: Geometry,
        frame: &mut Frame,
        (slots, addresses): (&[Slot], Addresses<'_>),
        watcher: Option<&mut Watcher<'_>>,
    ) -> liboffload::Result<()> {
        let settings = [self.host_runtime.0, call.device().number() as usize, geometry.threads[0] as usize];
        // SAFETY: the caller's promise is the one needed, and the queue is the lease's.
        unsafe {
            self.kernel.with_frame(frame, frame::size(slots), (call.lease(), queue), |frame: &mut HelperFrame<'_>| {
                frame::write(&mut frame.writer(), slots, addresses, false);
                frame.launch(settings, geometry, watcher, call.listener())
            })
        }
    }
}

/// # Safety
/// It must be launched by [`Code::launch`].
unsafe extern "C" fn run_in_helper(words: *const usize, count: usize) {
    // SAFETY: the caller's promise is the one needed.
    let (call, [host_runtime, device, thread_limit]) = unsafe { HelperCall::decode(words, count) };
    let (place, thread_limit) = (Place::Device(device as c_int), NonZeroU32::new(thread_limit as u32));
    // SAFETY: it is called once.
    libgomp::at(host_runtime).run_region_apart(place, thread_limit, &mut || unsafe { call.run() });
}
