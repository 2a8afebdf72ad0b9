//! A front end's hold on a started device.

use crate::backend::Progress;
use crate::device::Running;
use crate::mapping::{DataEnvironment, Holder};
use crate::{DeviceId, Image, Import, Listener, Queue, Result};
use std::ops::Deref;
use std::sync::Arc;

/// Keeps a device started, and owns a pair of counters on each of its mapped ranges.
///
/// A front end tells its own tools about initialisation when it takes a lease, and about finalisation before it
/// gives the lease back. Dropping a lease is [`Lease::give_back`] with nobody listening.
pub struct Lease {
    queue: Queue,
    /// `None` once given back.
    holder: Option<Holder>,
}

impl Lease {
    pub(crate) fn take(device: Arc<Running>) -> Result<Self> {
        let queue = Queue::new(device, Progress::WhenWaitedFor)?;
        let holder = queue.running().mappings.add_holder()?;
        Ok(Self { queue, holder: Some(holder) })
    }

    /// The leased device.
    #[inline]
    pub fn device(&self) -> DeviceId {
        self.queue.device()
    }

    /// A queue for work that the caller is about to wait for. It is cheap, and may do the work on the calling thread.
    #[inline]
    pub fn borrow_queue(&self) -> Result<BorrowedQueue<'_>> {
        Ok(BorrowedQueue(&self.queue))
    }

    /// A new queue whose work runs beside the host.
    pub fn create_queue(&self) -> Result<Queue> {
        Queue::new(Arc::clone(self.queue.running()), Progress::Concurrent)
    }

    /// The device's mapped ranges, seen through this lease's counters.
    #[inline]
    pub fn data(&self) -> DataEnvironment<'_> {
        DataEnvironment::new(self.queue.running(), self.holder.expect("a lease has its holder until it is consumed"))
    }

    /// Loads a private copy of `image` and runs its constructors.
    ///
    /// # Safety
    /// The image's constructors and destructors must be sound to run, and each import must be a function of the
    /// type that the image expects under that name.
    pub unsafe fn load_image(&self, image: &[u8], imports: &[Import<'_>], listener: Listener) -> Result<Image> {
        // SAFETY: the caller vouches for the image and the imports.
        unsafe { Image::load(self.queue.running(), image, imports, listener) }
    }

    /// Keeps only released blocks of at most `bytes` for reuse; 0 keeps none. It holds for all leases of the device.
    pub fn set_pool_threshold(&self, bytes: usize) {
        self.queue.running().memory.set_pool_threshold(bytes);
    }

    /// Drops this lease's counts and associations, and releases, without copying, the ranges that nobody else holds.
    pub fn give_back(mut self, listener: Listener) {
        self.release(listener);
    }

    fn release(&mut self, listener: Listener) {
        if let Some(holder) = self.holder.take() {
            DataEnvironment::new(self.queue.running(), holder).retire(&self.queue, &listener);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release(Listener::NONE);
    }
}

/// A queue on loan from a [`Lease`]. Synchronise it before letting it go.
pub struct BorrowedQueue<'lease>(&'lease Queue);

impl Deref for BorrowedQueue<'_> {
    type Target = Queue;

    #[inline]
    fn deref(&self) -> &Queue {
        self.0
    }
}
