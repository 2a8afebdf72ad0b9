//! Has an image's remote calls served while its kernels run.

use super::device::Gpu;
use liboffload::{Image, Lease, Queue, Result};
use llvm_rpc::Connection;
use std::sync::Arc;

/// Empty for an image whose code makes none.
#[derive(Clone, Default)]
pub(crate) struct RemoteCalls(Option<Arc<Connection>>);

impl RemoteCalls {
    /// `clean_up` runs if a call ends the program.
    ///
    /// # Safety
    /// `image` must be the program's `file` as loaded on `gpu`, and its kernels must all be launched through `serve`.
    pub(crate) unsafe fn connect(gpu: &Gpu, lease: &Lease, image: &Image, file: &[u8], clean_up: fn()) -> Result<Self> {
        // SAFETY: `serve` borrows the connection until its kernel has finished.
        Ok(Self(unsafe { Connection::open(lease, gpu.info, image, file, clean_up) }?.map(Arc::new)))
    }

    /// Runs `launch`, and waits for its kernel if that may make calls.
    #[inline]
    pub(crate) fn serve(&self, queue: &Queue, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        match &self.0 {
            Some(connection) => connection.serve(queue, launch),
            None => launch(),
        }
    }
}
