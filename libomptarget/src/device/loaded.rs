//! One library's code on one device.

use crate::error::Result;
use crate::gpu::{Destructors, KernelProperties};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, Image, Kernel, Lease, Listener, ListenerRef};
use std::sync::Arc;

/// The kernel of a `target` construct.
pub(crate) struct LoadedKernel {
    pub(crate) kernel: Kernel,
    /// `None` on a CPU device.
    pub(crate) gpu: Option<KernelProperties>,
}

/// An image, with what has to be undone before it is unloaded.
pub(crate) struct LoadedImage {
    pub(crate) image: Image,
    /// The host addresses of the variables that it has put in the table of mapped ranges.
    pub(crate) variables: Vec<usize>,
    pub(crate) destructors: Option<Destructors>,
}

impl LoadedImage {
    /// Failures are ignored, since the program can do nothing about them.
    pub(crate) fn unload(self, lease: &Lease, listener: ListenerRef<'_>) {
        for host in self.variables {
            _ = lease.data().disassociate(host, Lender::Image, Listener::NONE);
        }
        if let Some(destructors) = self.destructors {
            _ = destructors.run(lease);
        }
        self.image.unload(listener);
    }
}

/// A failure to load is kept, and reported by the constructs that need the library.
pub(crate) struct LoadedLibrary {
    pub(crate) image: Result<LoadedImage>,
    /// By the id of their construct.
    pub(crate) kernels: Vec<(usize, Arc<Result<LoadedKernel>>)>,
    /// The host's and the device's address of each function that is declared `indirect`.
    pub(crate) indirect_functions: Vec<(usize, DevicePtr)>,
}

impl LoadedLibrary {
    pub(crate) fn unload(self, lease: &Lease, listener: ListenerRef<'_>) {
        drop(self.kernels);
        if let Ok(image) = self.image {
            image.unload(lease, listener);
        }
    }
}
