//! One library's code on one device.

use super::indirect_calls::IndirectCalls;
use crate::error::Result;
use crate::gpu::{Destructors, KernelProperties, RemoteCalls};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, Image, Kernel, Lease, Listener, ListenerRef};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

/// The kernel of a `target` construct.
pub(crate) struct LoadedKernel {
    pub(crate) kernel: Kernel,
    /// `None` on a CPU device.
    pub(crate) gpu: Option<KernelProperties>,
    pub(crate) remote_calls: RemoteCalls,
    /// What is launched in place of a CPU kernel that the core cannot call by itself. Its first launch makes it.
    pub(crate) adapter: OnceLock<Kernel>,
    /// Only for flang's kernels on a CPU device.
    pub(crate) per_team: Option<TeamKernel>,
}

/// What it takes to launch a CPU kernel that is the code of one team, as a GPU's is.
pub(crate) struct TeamKernel {
    /// Of its code, where that runs.
    pub(crate) address: usize,
    /// It runs the kernel once for each team.
    pub(crate) launcher: Kernel,
    /// Whether the kernel is nothing but a parallel loop.
    pub(crate) is_parallel_loop: bool,
    pub(crate) visibility: Visibility,
    pub(crate) thread_limit: ThreadLimit,
    /// The address of the function that writes out what the kernel prints, if it needs one.
    pub(crate) flush: Option<usize>,
}

/// What an image says about the lesser of a kernel's `thread_limit` and, if it is one parallel region, `num_threads`.
#[derive(Clone, Copy)]
pub(crate) enum ThreadLimit {
    None,
    Constant(u32),
    Variable,
}

/// An image, with what has to be undone before it is unloaded.
pub(crate) struct LoadedImage {
    pub(crate) image: Image,
    /// What was loaded. Tools have its address, so a changed copy lasts as long as the image.
    pub(crate) _bytes: Cow<'static, [u8]>,
    /// The host addresses of the variables that it has put in the table of mapped ranges.
    pub(crate) variables: Vec<usize>,
    pub(crate) destructors: Option<Destructors>,
    pub(crate) remote_calls: RemoteCalls,
    pub(crate) indirect_calls: Option<IndirectCalls>,
}

impl LoadedImage {
    /// Failures are ignored, since the program can do nothing about them.
    pub(crate) fn unload(self, lease: &Lease, listener: ListenerRef<'_>) {
        for host in self.variables {
            if let Ok(address) = lease.data().disassociate(host, Lender::Image, Listener::NONE) {
                frontend::plugin::forget_variable(lease.device(), address);
            }
        }
        if let Some(destructors) = self.destructors {
            _ = destructors.run(lease);
        }
        if let Some(indirect_calls) = self.indirect_calls {
            _ = indirect_calls.remove(lease);
        }
        self.image.unload(listener);
    }
}

/// A failure to load is kept, and reported by the constructs that need the library.
pub(crate) struct LoadedLibrary {
    pub(crate) image: Result<LoadedImage>,
    /// By the id of their construct.
    pub(crate) kernels: Vec<(usize, Arc<Result<LoadedKernel>>)>,
    /// The host's and the device's address of each `indirect` function and each word of a virtual table that its kernels
    /// do not look up.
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

/// What an image's code can find out about who runs an iteration.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub(crate) enum Visibility {
    Nothing,
    /// The thread, or how parallel regions are nested.
    Threads,
    /// The team, and perhaps the thread.
    Teams,
}
