//! Makes the `declare target` variables of gcc's code present on a device.
//!
//! On a CPU device a region is a function of the program, and uses them directly. So the device's copy is the host's own.

use crate::device::ReadyDevice;
use frontend::loader::{self, Scope};
use liboffload::mapping::Lender;
use liboffload::{DeviceKind, DevicePtr, Label, Listener};

/// Runs inside the device's gate: when it is initialised, and again after another object's first construct.
pub(super) fn make_present(on: ReadyDevice) {
    if on.device.id().kind() != DeviceKind::Cpu || !gcc_abi::program::has_openmp_constructs() {
        return;
    }
    for object in loader::objects() {
        let listed = gcc_abi::variables::listed_in(&object);
        // The variables are in the table from now on, so their object must stay loaded.
        if listed.is_empty() || Scope::loaded(object.name()).is_none() {
            continue;
        }
        for range in listed.into_iter().filter(|variable| !variable.is_link).map(|variable| variable.range) {
            let address = DevicePtr(range.start());
            // SAFETY: the memory is the variable itself. If it is mapped already, it stays as it is.
            _ = unsafe { on.lease.data().associate(range, address, Lender::Image, Label::NONE, Listener::NONE) };
        }
    }
}
