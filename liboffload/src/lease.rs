//! A front end's reference to a started device.

use crate::backend::{StreamKind, StreamOrder};
use crate::event::AnnouncedWaits;
use crate::mapping::DataEnvironment;
use crate::started::StartedDevice;
use crate::sync::{Mutex, lock};
use crate::table::LeaseIndex;
use crate::{
    ArrayFunction, DeviceId, DevicePtr, Error, HostRange, Image, Import, Kernel, Limit, Listener, ListenerRef,
    NativeDevice, Queue, Result,
};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

/// Keeps a device started, and has its own counters on each mapped range that it uses.
///
/// A front end tells its own tools about initialisation when it takes a lease, and about finalisation before it
/// gives the lease back. Dropping a lease is [`Lease::give_back`] with no listener.
pub struct Lease {
    queue: Queue,
    /// Idle queues for [`Lease::borrow_queue`]. `None` if `queue` works inline, so that all threads can share it.
    #[expect(clippy::vec_box, reason = "a `BorrowedQueue` is then two words")]
    idle_queues: Option<Mutex<Vec<Box<Queue>>>>,
    /// Set if new queues are not independent.
    order: OnceLock<StreamOrder>,
    /// `None` once given back.
    index: Option<LeaseIndex>,
}

impl Lease {
    pub(crate) fn take(device: Arc<StartedDevice>) -> Result<Self> {
        let queue = Queue::new(device, StreamKind::Blocking, StreamOrder::Independent)?;
        let index = queue.started_device().table.add_lease()?;
        let idle_queues = (!queue.works_inline()).then(Mutex::default);
        Ok(Self { idle_queues, queue, order: OnceLock::new(), index: Some(index) })
    }

    /// Orders the queues that are borrowed or created from now on with a GPU's legacy default stream, for programs that
    /// leave work there and do not wait for it. Other devices have none, and ignore this.
    ///
    /// Borrowed queues then are that stream, so they wait for each other and for the created ones, which are blocking
    /// streams. No work is kept from the driver, as after [`Queue::native`]. Released memory is reused only after the
    /// default stream's earlier work.
    pub fn order_with_default_stream(&self) {
        _ = self.order.set(StreamOrder::WithDefaultStream);
    }

    fn order(&self) -> StreamOrder {
        self.order.get().copied().unwrap_or(StreamOrder::Independent)
    }

    fn new_queue(&self, kind: StreamKind) -> Result<Queue> {
        Queue::new(Arc::clone(self.queue.started_device()), kind, self.order())
    }

    /// The leased device.
    #[inline]
    pub fn device(&self) -> DeviceId {
        self.queue.device()
    }

    /// A queue for work that the caller is about to wait for. It is cheap, and may do the work on the calling thread.
    #[inline]
    pub fn borrow_queue(&self) -> Result<BorrowedQueue<'_>> {
        let own = match &self.idle_queues {
            Some(idle_queues) => Some(self.take_idle_queue(idle_queues)?),
            None => None,
        };
        Ok(BorrowedQueue { lease: self, own })
    }

    #[inline(never)]
    #[expect(clippy::vec_box, reason = "as above")]
    fn take_idle_queue(&self, idle_queues: &Mutex<Vec<Box<Queue>>>) -> Result<Box<Queue>> {
        let queue = lock(idle_queues).pop();
        let queue = queue.filter(|queue| queue.order == self.order());
        queue.map_or_else(|| self.new_queue(StreamKind::Blocking).map(Box::new), Ok)
    }

    /// A new asynchronous queue.
    pub fn create_queue(&self) -> Result<Queue> {
        self.new_queue(StreamKind::Concurrent)
    }

    /// A queue that runs nothing, and keeps its work for [`Queue::take_graph`].
    ///
    /// Listeners hear of its copies, fills and launches only at each replay. It takes device memory at once. It refuses
    /// what would need the host to wait: [`Queue::synchronize`], host or shared memory, and a copy between vendors. Its
    /// events are complete, [`Queue::then`] runs its step at once, and the first replay waits for what it waited for.
    pub fn create_recorder(&self) -> Queue {
        Queue::recording(Arc::clone(self.queue.started_device()))
    }

    /// A queue whose work goes to `stream`, a `CUstream` or `hipStream_t` of the program's.
    ///
    /// # Safety
    /// The stream must be one of this device's context, and last as long as the queue.
    pub unsafe fn adopt_queue(&self, stream: usize) -> Result<Queue> {
        let device = self.queue.started_device();
        // SAFETY: the caller vouches for the stream.
        let adopted = unsafe { device.backend.adopt_stream(stream) };
        let stream = adopted.unwrap_or(Err(Error::Unsupported { device: device.id, what: "use a driver's stream" }))?;
        Ok(Queue::on(stream, Arc::clone(device)))
    }

    /// The driver's handles, if the device is a GPU.
    pub fn native(&self) -> Option<NativeDevice> {
        self.queue.started_device().backend.native()
    }

    /// How much memory the driver has left, if the device is a GPU. What the pool keeps counts as free.
    pub fn free_bytes(&self) -> Option<u64> {
        let device = self.queue.started_device();
        Some(device.backend.free_bytes()? + device.memory.idle_bytes() as u64)
    }

    /// Sets a limit for all leases of a GPU, before its first launch. Other devices have none, and ignore it.
    pub fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()> {
        self.queue.started_device().backend.set_limit(limit, bytes)
    }

    /// What a GPU's limit is now. `None` on other devices.
    pub fn limit(&self, limit: Limit) -> Result<Option<usize>> {
        self.queue.started_device().backend.limit(limit)
    }

    /// Gives `visit` what messages call each kernel of a GPU, from any lease, that is not known to have finished.
    ///
    /// It neither waits nor allocates, so a signal handler may call it. It can miss a kernel that is being launched.
    pub fn visit_running_kernels(&self, visit: &mut dyn FnMut(&dyn std::fmt::Display)) {
        self.queue.started_device().backend.visit_running_kernels(visit);
    }

    /// Has watched kernels report their accesses to the pages of a variable in an isolated device's helper, until its
    /// object is unloaded. `accept` is told where its bytes are in this process, before the next watched kernel starts.
    ///
    /// `accept` is not called for a constant, or on another kind of device. It runs under the same lock as a watcher.
    pub fn watch_variable(&self, address: DevicePtr, bytes: usize, mut accept: impl FnMut(usize)) -> Result<()> {
        self.queue.started_device().backend.watch_variable(address, bytes, &mut accept)
    }

    /// Makes copies to and from `range` faster, and lets kernels reach it. A CPU device needs nothing for that.
    ///
    /// # Safety
    /// The memory must stay allocated until it is unpinned.
    pub unsafe fn pin(&self, range: HostRange) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.queue.started_device().backend.pin(range) }
    }

    /// Undoes [`Lease::pin`] for the range that begins at `start`, once the device's queues are idle.
    pub fn unpin(&self, start: usize) -> Result<()> {
        self.queue.started_device().backend.unpin(start)
    }

    /// The device's mapped ranges, seen through this lease's counters.
    #[inline]
    pub fn data(&self) -> DataEnvironment<'_> {
        DataEnvironment::new(
            self.queue.started_device(),
            self.index.expect("a lease has its index until it is consumed"),
        )
    }

    /// Loads a private copy of `image` and runs its constructors.
    ///
    /// # Safety
    /// The image's constructors and destructors must be sound to run, and each import must be a function of the
    /// type that the image expects under that name.
    pub unsafe fn load_image(&self, image: &[u8], imports: &[Import<'_>], listener: ListenerRef<'_>) -> Result<Image> {
        // SAFETY: the caller vouches for the image and the imports.
        unsafe { Image::load(self.queue.started_device(), &[image], imports, listener) }
    }

    /// A kernel called `name` that runs `function` with the words of its launch, as only a CPU or isolated device can.
    ///
    /// An isolated device calls its helper's copy of the function, which must therefore be in a shared library.
    pub fn library_kernel(&self, name: &str, function: ArrayFunction) -> Result<Kernel> {
        Kernel::of_library(self.queue.started_device(), name, function)
    }

    /// Where a CPU or isolated device's kernels have what is at `address` in a shared library of this process. An isolated
    /// device's helper loads that library, and runs its constructors.
    pub fn library_address(&self, address: usize) -> Result<crate::DevicePtr> {
        let refusal = Error::Unsupported { device: self.device(), what: "use a host library" };
        self.queue.started_device().backend.locate(address).unwrap_or(Err(refusal)).map(crate::DevicePtr)
    }

    /// Has an isolated device's helper call its copy of `function`, at once and on no queue. It takes up to 8,192 words.
    ///
    /// # Safety
    /// `function` must be sound to run there with these words.
    pub unsafe fn call_in_helper(&self, function: crate::isolated::HelperFunction, words: &[usize]) -> Result<usize> {
        let refusal = Error::Unsupported { device: self.device(), what: "call a function in a helper process" };
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.queue.started_device().backend.call_in_helper(function, words) }.unwrap_or(Err(refusal))
    }

    /// Links several files of PTX into one image and loads that, as only a CUDA device can.
    ///
    /// # Safety
    /// As for [`Lease::load_image`].
    pub unsafe fn link_image(&self, parts: &[&[u8]], listener: ListenerRef<'_>) -> Result<Image> {
        // SAFETY: the caller vouches for the parts.
        unsafe { Image::load(self.queue.started_device(), parts, &[], listener) }
    }

    /// Keeps only released blocks of at most `bytes` for reuse; 0 keeps none. It applies to all leases of the device.
    pub fn set_pool_threshold(&self, bytes: usize) {
        self.queue.started_device().memory.set_pool_threshold(bytes);
    }

    /// Lets the device keep a released block of `bytes` for reuse, beyond what it keeps otherwise. The largest request
    /// counts. The threshold still applies, and the block is given up when memory runs out.
    pub fn make_room_in_pool(&self, bytes: usize) {
        self.queue.started_device().memory.make_room_in_pool(bytes);
    }

    /// Drops this lease's counts and associations, and releases, without copying, the ranges that nobody else holds.
    pub fn give_back(mut self, listener: ListenerRef<'_>) {
        self.release(listener);
    }

    /// Giving the lease back waits for all work on the ranges that it releases. This fails in a completion or host
    /// function that such work depends on, where giving it back would panic. Keep the result until the lease is back.
    pub fn check_give_back(&self) -> Result<GiveBackPermit> {
        Ok(GiveBackPermit { _waits: self.data().check_remove_lease(&self.queue)? })
    }

    fn release(&mut self, listener: ListenerRef<'_>) {
        if let Some(index) = self.index.take() {
            let ordered = self.order.get().and_then(|_| self.borrow_queue().ok());
            let queue = ordered.as_deref().unwrap_or(&self.queue);
            DataEnvironment::new(queue.started_device(), index).remove_lease(queue, &listener);
            _ = queue.synchronize(Listener::NONE);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release(Listener::NONE);
    }
}

/// From [`Lease::check_give_back`]. While it exists, another callback cannot begin a wait that would deadlock with giving
/// the lease back.
pub struct GiveBackPermit {
    _waits: Option<Box<AnnouncedWaits>>,
}

/// A queue from [`Lease::borrow_queue`]. Synchronise it before dropping it.
pub struct BorrowedQueue<'lease> {
    lease: &'lease Lease,
    own: Option<Box<Queue>>,
}

impl Deref for BorrowedQueue<'_> {
    type Target = Queue;

    #[inline]
    fn deref(&self) -> &Queue {
        self.own.as_deref().unwrap_or(&self.lease.queue)
    }
}

impl Drop for BorrowedQueue<'_> {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn give_back(lease: &Lease, queue: Box<Queue>) {
            // The next borrower must not inherit work or a failure.
            _ = queue.synchronize(Listener::NONE);
            if let Some(idle_queues) = &lease.idle_queues {
                lock(idle_queues).push(queue);
            }
        }
        if let Some(queue) = self.own.take() {
            give_back(self.lease, queue);
        }
    }
}
