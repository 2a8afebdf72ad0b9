//! In-order queues of device work.

mod gathering;

pub use gathering::Gathering;

use crate::backend::{Command, CommandList, Stream, StreamKind, StreamOrder, cpu};
use crate::event::{AnnouncedWaits, is_in_callback};
use crate::image::unpack_arguments;
use crate::listener::Completion;
use crate::memory::{Allocation, AllocationRequest, IfFull, PendingReleases};
use crate::recording::Recorder;
use crate::started::StartedDevice;
use crate::sync::assert_unlocked;
use crate::{
    DeviceId, DevicePtr, Error, Event, EventMask, Geometry, HostRange, Kernel, Label, ListenerRef, MemoryKind,
    Operation, Place, QueueId, Result, Timing, relay,
};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Runs work on one device, in the order in which it was submitted. Dropping a queue waits for its work,
/// but only [`Queue::synchronize`] and [`Event::outcome`] say whether that failed.
///
/// A [completion](Completion) or [host function](Queue::then) may call the runtime, but cannot wait for work that depends
/// on its own return: later work on its queue, or work on a queue that waits for that. Such a wait gives
/// [`Error::WaitsForItself`] and changes nothing. If it drops such a queue, another thread waits for the work.
///
/// The methods here take raw addresses; [`Buffer`](crate::Buffer) offers the same work with checks.
pub struct Queue {
    // Declared first, so that the work drains before the device can stop.
    stream: Box<dyn Stream>,
    device: Arc<StartedDevice>,
    id: QueueId,
    pub(crate) order: StreamOrder,
    /// Whether the stream does each piece of work as it is submitted. The steady path then leaves the stream out.
    works_inline: bool,
    /// Whether it works inline and has never waited for a failure, so that the stream has nothing to report.
    cannot_fail: AtomicBool,
    /// The stream again, if it records.
    recorder: Option<Arc<Recorder>>,
    /// Whether the stream can hold small copies.
    gathers: bool,
    /// The latest shared block that has room for [`Queue::allocate_beside_uploads`], or 0.
    headroom: AtomicUsize,
    /// Only on a GPU.
    releases: Option<Arc<PendingReleases>>,
}

impl Queue {
    pub(crate) fn new(device: Arc<StartedDevice>, kind: StreamKind, order: StreamOrder) -> Result<Self> {
        let stream = match order {
            StreamOrder::Independent => device.backend.create_stream(kind),
            StreamOrder::WithDefaultStream => device.backend.create_ordered_stream(kind),
        };
        let mut queue = Self::on(stream?, device);
        queue.order = order;
        Ok(queue)
    }

    pub(crate) fn on(stream: Box<dyn Stream>, device: Arc<StartedDevice>) -> Self {
        let (works_inline, id, order) = (stream.works_inline(), QueueId::next(), StreamOrder::Independent);
        let (gathers, headroom) = (stream.gather().is_some(), AtomicUsize::default());
        let releases = device.backend.native().map(|_| PendingReleases::new(&device.memory));
        Self {
            works_inline,
            cannot_fail: works_inline.into(),
            stream,
            device,
            id,
            order,
            recorder: None,
            gathers,
            headroom,
            releases,
        }
    }

    pub(crate) fn recording(device: Arc<StartedDevice>) -> Self {
        let recorder = Arc::new(Recorder::new(Arc::clone(&device)));
        let mut queue = Self::on(Box::new(Arc::clone(&recorder)), device);
        queue.recorder = Some(recorder);
        queue
    }

    #[inline]
    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_deref()
    }

    /// Whether it comes from [`Lease::create_recorder`](crate::Lease::create_recorder).
    #[inline]
    pub fn is_recording(&self) -> bool {
        self.recorder().is_some()
    }

    #[inline]
    pub(crate) fn refuse_if_recording(&self, what: &'static str) -> Result<()> {
        if self.is_recording() { Err(Error::Recording { device: self.device(), what }) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn works_inline(&self) -> bool {
        self.works_inline
    }

    /// The queue's `CUstream` or `hipStream_t`, on which the program may put work of its own from now on.
    ///
    /// The queue then keeps no work from the driver, so a download or a step on the host makes its submitter wait.
    ///
    /// `None` if the device is not a GPU, and in a callback that holds up work which the driver has not been given yet.
    pub fn native(&self) -> Option<usize> {
        self.stream.native()
    }

    #[inline]
    pub(crate) fn started_device(&self) -> &Arc<StartedDevice> {
        &self.device
    }

    /// Tells this queue from every other live one, but for those that never have work outstanding.
    pub(crate) fn identity(&self) -> usize {
        std::ptr::from_ref(&*self.stream).addr()
    }

    /// What listeners know it by.
    #[inline]
    pub fn id(&self) -> QueueId {
        self.id
    }

    /// The device that runs the work.
    #[inline]
    pub fn device(&self) -> DeviceId {
        self.device.id
    }

    /// Takes uninitialised memory without waiting for the queue. It is aligned as any object of its size can need,
    /// up to 256 bytes, and lasts until [`Queue::release`] or until the device stops.
    pub fn allocate(
        &self,
        bytes: usize,
        kind: MemoryKind,
        label: Label,
        listener: ListenerRef<'_>,
    ) -> Result<DevicePtr> {
        if kind != MemoryKind::Device {
            self.refuse_if_recording("allocate host or shared memory")?;
        }
        let placement = self.device.memory.explicit_placement(bytes, kind);
        let request = AllocationRequest { placement, bytes, host: None, label };
        let address = self.take_memory(request, DevicePtr(0), &listener).map_err(|error| *error)?;
        self.device.memory.register(address, request);
        Ok(address)
    }

    /// Like [`Queue::allocate`] for device memory, on a thread that a running kernel may be waiting for. If the device
    /// is full it fails at once, since making room would wait for that kernel.
    pub fn allocate_without_waiting(&self, bytes: usize) -> Result<DevicePtr> {
        self.refuse_if_recording("allocate for a kernel that is running")?;
        let (placement, label) = (self.device.memory.explicit_placement(bytes, MemoryKind::Device), Label::NONE);
        let request = AllocationRequest { placement, bytes, host: None, label };
        let address = self.device.memory.take(&request, IfFull::Fail)?;
        let address = address.ok_or(Error::OutOfMemory { device: self.device(), bytes, label })?;
        self.device.memory.register(address, request);
        Ok(address)
    }

    /// Gives back an allocation once the work that is on this queue has finished.
    ///
    /// # Safety
    /// The caller must own the allocation, and no other queue or later work may use it.
    pub unsafe fn release(&self, address: DevicePtr, listener: ListenerRef<'_>) -> Result<()> {
        let registered = self.device.memory.unregister(address);
        let device = self.device();
        let AllocationRequest { placement, bytes, label, .. } =
            registered.ok_or(Error::NotAllocated { device, address })?;
        let describe = || Operation::Release { device, bytes, host: None, address, label };
        listener.around(EventMask::MEMORY, Some(self.id), describe, |completion| {
            self.time_release(completion);
            self.return_memory([placement.at(address)]);
        });
        Ok(())
    }

    /// The size of what [`Queue::allocate`] has given at `address`, on any of the device's queues, until its release.
    pub fn allocated_bytes(&self, address: DevicePtr) -> Option<usize> {
        self.device.memory.registered_bytes(address)
    }

    /// Delivers a release's completion once the work so far has finished.
    #[inline]
    pub(crate) fn time_release(&self, completion: Option<Completion>) {
        match completion {
            None => {}
            Some(completion) if self.works_inline || self.stream.is_idle() => completion.deliver_now(),
            Some(completion) => self.stream.time_end(completion),
        }
    }

    /// Copies between the host and a device, or between devices. The ranges may overlap.
    ///
    /// A copy that the queue's device cannot make, as between two vendors' GPUs, is finished when this returns.
    ///
    /// # Safety
    /// Both places must be valid for `bytes`, and be left alone by others, until the copy has finished.
    #[inline]
    pub unsafe fn copy(
        &self,
        to: Place,
        from: Place,
        bytes: usize,
        label: Label,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        if !relay::is_direct(&self.device, to, from) {
            self.refuse_if_recording("make a copy that has to go through the host")?;
            let describe = |_: Option<&()>| Operation::Copy { device: self.device(), to, from, bytes, label };
            // SAFETY: the caller's promise is the one needed.
            return listener.observe(EventMask::COPY, Some(self.id), describe, |completion| unsafe {
                self.relay(to, from, bytes, completion)
            });
        }
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.copy_around(to, from, bytes, &[], label, &listener) }
    }

    /// Waits for the queue, and makes a copy that its device cannot.
    #[cold]
    unsafe fn relay(&self, to: Place, from: Place, bytes: usize, completion: Option<Completion>) -> Result<()> {
        self.synchronize(ListenerRef::NONE)?;
        let start = Timing::now();
        // SAFETY: the caller vouches for both places.
        unsafe { relay::through_host(&self.device, to, from, bytes) }?;
        if let Some(completion) = completion {
            completion.deliver(Timing { start, end: Timing::now() });
        }
        Ok(())
    }

    /// Copies `data` to the device. Unlike with [`Queue::copy`], `data` can go away as soon as this returns.
    ///
    /// # Safety
    /// `to` must be valid for the data's length until the copy has finished.
    pub unsafe fn write(&self, to: DevicePtr, data: &[u8], label: Label, listener: ListenerRef<'_>) -> Result<()> {
        let from = HostRange::new(data.as_ptr().expose_provenance(), data.len()).expect("a slice is a valid range");
        // SAFETY: the caller vouches for `to`, and the source is a slice.
        unsafe { self.write_around(to, from, &[], label, &listener) }
    }

    /// Sets `bytes` bytes of device memory to `value`.
    ///
    /// # Safety
    /// `to` must be valid for `bytes` until the fill has finished.
    pub unsafe fn fill(&self, to: DevicePtr, value: u8, bytes: usize, listener: ListenerRef<'_>) -> Result<()> {
        let describe = || Operation::Fill { device: self.device(), to, value, bytes };
        // SAFETY: the caller vouches for `to`.
        unsafe { self.submit(EventMask::FILL, &Command::Fill { to, value, bytes }, describe, &listener) }
    }

    /// Runs `kernel` with one 8-byte word for each of its parameters.
    ///
    /// # Safety
    /// The kernel must be sound to run with these arguments.
    #[inline(always)]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        geometry: Geometry,
        arguments: &[usize],
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        if self.works_inline
            && !listener.wants(EventMask::LAUNCH)
            && std::ptr::eq(&*self.device, kernel.started_device())
        {
            // SAFETY: the caller vouches for the kernel and its arguments, and only a CPU device works inline.
            unsafe { cpu::call_kernel(kernel.function(), arguments) };
            return Ok(());
        }
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.submit_launch(kernel, geometry, arguments, listener) }
    }

    /// Like [`Queue::launch`], with the arguments laid out as a GPU's kernel takes them. A CPU device passes each 8 bytes
    /// as one parameter.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    pub unsafe fn launch_packed(
        &self,
        kernel: &Kernel,
        geometry: Geometry,
        arguments: &[u8],
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        let mut words = smallvec::SmallVec::<[usize; 16]>::new();
        unpack_arguments(arguments, &mut words);
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.launch(&kernel.taking(arguments.len()), geometry, &words, listener) }
    }

    #[inline(never)]
    unsafe fn submit_launch(
        &self,
        kernel: &Kernel,
        geometry: Geometry,
        arguments: &[usize],
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        self.device.expect_same(kernel.started_device())?;
        let describe = || Operation::Launch { device: self.device(), kernel: kernel.name(), geometry };
        let command =
            Command::Launch { function: Cow::Borrowed(kernel.function()), geometry, arguments: arguments.into() };
        // SAFETY: the caller vouches for the kernel and its arguments.
        unsafe { self.submit(EventMask::LAUNCH, &command, describe, &listener) }
    }

    /// Runs `kernel` with all device memory closed to it, as only an isolated device can, and waits for it.
    ///
    /// `watcher` hears of each access to a closed page, and of any to memory that is not the device's. Only one kernel
    /// of a device is watched at a time, and no other may run meanwhile.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    pub unsafe fn launch_watched(
        &self,
        kernel: &Kernel,
        geometry: Geometry,
        arguments: &[usize],
        watcher: &mut offload_isolated::protocol::Watcher<'_>,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        self.device.expect_same(kernel.started_device())?;
        let describe = |_: Option<&()>| Operation::Launch { device: self.device(), kernel: kernel.name(), geometry };
        let command =
            Command::Launch { function: Cow::Borrowed(kernel.function()), geometry, arguments: arguments.into() };
        listener.observe(EventMask::LAUNCH, Some(self.id), describe, |completion| {
            // SAFETY: the caller vouches for the kernel and its arguments.
            let outcome = unsafe { self.stream.watch(&command, completion, watcher) };
            outcome.unwrap_or(Err(Error::Unsupported { device: self.device(), what: "watch a kernel's accesses" }))
        })
    }

    /// Runs host code as a kernel called `name`, as only a CPU device can.
    #[inline]
    pub fn launch_host(
        &self,
        name: &str,
        geometry: Geometry,
        kernel: impl FnOnce() + Send + 'static,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        self.expect_host_code()?;
        self.refuse_if_recording("take host code that can run only once")?;
        assert_unlocked("a host function");
        let describe = |_: Option<&()>| Operation::Launch { device: self.device(), kernel: name, geometry };
        listener.observe(EventMask::LAUNCH, Some(self.id), describe, |completion| {
            let step = move || Completion::time(completion, kernel);
            if self.works_inline {
                step()
            } else {
                self.then(step)
            }
            Ok(())
        })
    }

    /// Like [`Queue::launch_host`], for code that can run many times, which is what a recording queue needs.
    pub fn launch_host_repeatable(
        &self,
        name: &str,
        geometry: Geometry,
        kernel: impl Fn() + Send + Sync + 'static,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        let Some(recorder) = self.recorder() else { return self.launch_host(name, geometry, kernel, listener) };
        self.expect_host_code()?;
        recorder.add_host_kernel(Arc::new(kernel), Operation::Launch { device: self.device(), kernel: name, geometry });
        Ok(())
    }

    #[inline]
    fn expect_host_code(&self) -> Result<()> {
        if self.device().kind().shares_addresses() {
            return Ok(());
        }
        Err(Error::Unsupported { device: self.device(), what: "run host code as a kernel" })
    }

    /// Runs `step` as a host function: on some host thread, in its turn. If it panics, the process aborts or the panic
    /// reaches the caller.
    pub fn then(&self, step: impl FnOnce() + Send + 'static) {
        assert_unlocked("a host function");
        self.stream.then(Box::new(step));
    }

    /// Marks the end of the work submitted so far.
    #[inline]
    pub fn record(&self) -> Event {
        if self.cannot_fail.load(Ordering::Relaxed) { Event::default() } else { self.stream.record() }
    }

    /// Like [`Queue::record`], for a caller that asks once whether the event is complete, and may come back.
    ///
    /// It may give `None` if work is unfinished. On a queue whose stream the program has, a fresh event from
    /// [`Queue::record`] is work itself, so polling that way might never find the queue idle.
    pub fn record_unless_busy(&self) -> Option<Event> {
        self.stream.record_unless_busy()
    }

    /// Holds back later work on this queue until `event`, which may be of any device, is complete.
    ///
    /// If the event fails, this queue fails too, unless the failure had been reported before this call.
    ///
    /// A [borrowed](crate::Lease::borrow_queue) queue, or one whose stream the program has, may wait on this thread, and
    /// then fails as [`Event::try_wait`] does.
    pub fn try_wait_for(&self, event: &Event) -> Result<()> {
        if !event.is_known_complete() || event.has_unreported_failure() {
            assert_unlocked("a wait, which runs completions,");
            if is_in_callback() && self.stream.blocks_submitter(event) {
                event.try_wait()?;
            }
            self.stream.wait_for(event.clone());
            if self.works_inline && event.failure().is_some() {
                self.cannot_fail.store(false, Ordering::Relaxed);
            }
        }
        Ok(())
    }

    /// Like [`Queue::try_wait_for`], and panics where that fails.
    pub fn wait_for(&self, event: &Event) {
        self.try_wait_for(event).unwrap_or_else(|error| panic!("{error}"));
    }

    /// Fails where [`Queue::try_wait_for`] would, without waiting. It may be called under the table's lock.
    pub(crate) fn check_wait_for(&self, event: &Event) -> Result<()> {
        if is_in_callback() && self.stream.blocks_submitter(event) { event.check_wait() } else { Ok(()) }
    }

    /// Like [`Queue::check_wait_for`] for each. Waits for them then cannot fail while the result exists.
    pub(crate) fn announce_waits_for(&self, events: Vec<Event>) -> Result<AnnouncedWaits> {
        Event::announce_waits(events.into_iter().filter(|event| self.stream.blocks_submitter(event)))
    }

    /// Blocks until the work submitted so far has finished and its completions have run, and reports the first failure
    /// in it.
    ///
    /// That takes the failure off the queue. Events that were recorded before keep it.
    #[inline]
    pub fn synchronize(&self, listener: ListenerRef<'_>) -> Result<()> {
        let is_needless = self.cannot_fail.load(Ordering::Relaxed) && !listener.wants(EventMask::WAIT);
        if is_needless { Ok(()) } else { self.wait(listener) }
    }

    #[inline(never)]
    fn wait(&self, listener: ListenerRef<'_>) -> Result<()> {
        assert_unlocked("a wait, which runs completions,");
        listener.observe(
            EventMask::WAIT,
            Some(self.id),
            |_| Operation::Wait { device: self.device() },
            |_| self.stream.synchronize(),
        )
    }

    /// Like [`Queue::copy`], but leaves the destination's bytes at the sorted offsets `holes` as they are.
    #[inline]
    pub(crate) unsafe fn copy_around(
        &self,
        to: Place,
        from: Place,
        bytes: usize,
        holes: &[Range<usize>],
        label: Label,
        listener: &ListenerRef<'_>,
    ) -> Result<()> {
        let describe = || Operation::Copy { device: self.device(), to, from, bytes, label };
        let command = Command::Copy { to, from, bytes, holes: holes.into() };
        // SAFETY: the caller vouches for both places.
        unsafe { self.submit(EventMask::COPY, &command, describe, listener) }
    }

    /// Like [`Queue::copy`], for a queue that works inline and two places in this process.
    #[inline]
    pub(crate) unsafe fn copy_inline(
        &self,
        to: Place,
        from: Place,
        bytes: usize,
        label: &Label,
        listener: &ListenerRef<'_>,
    ) {
        let (destination, source) = (to.address(), from.address());
        // SAFETY: the caller vouches for both places.
        let copy = move || unsafe { cpu::copy_bytes(destination, source, bytes) };
        let describe = || Operation::Copy { device: self.device(), to, from, bytes, label: *label };
        listener.around(EventMask::COPY, Some(self.id), describe, move |completion| Completion::time(completion, copy));
    }

    /// Like [`Queue::write`], with holes. `from` must be readable during the call.
    pub(crate) unsafe fn write_around(
        &self,
        to: DevicePtr,
        from: HostRange,
        holes: &[Range<usize>],
        label: Label,
        listener: &ListenerRef<'_>,
    ) -> Result<()> {
        let (device, source, bytes) = (self.device(), Place::Host(from.start), from.len());
        let describe = || Operation::Copy { device, to: Place::Device(device, to), from: source, bytes, label };
        host_process::tsan::read(from.start, bytes);
        // SAFETY: the caller vouches for both ends.
        unsafe {
            let data = std::slice::from_raw_parts(std::ptr::with_exposed_provenance(from.start), bytes);
            let command = Command::Write { to, data: data.into(), holes: holes.into() };
            self.submit(EventMask::COPY, &command, describe, listener)
        }
    }

    /// # Safety
    /// As for [`Stream::submit`].
    #[inline]
    pub(crate) unsafe fn submit<'a>(
        &self,
        kind: EventMask,
        command: &Command<'_>,
        describe: impl Fn() -> Operation<'a>,
        listener: &ListenerRef<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.submit_and(kind, command, describe, listener, || Ok(())) }
    }

    /// Like [`Queue::submit`], with `next` as a part of the same operation.
    #[inline]
    pub(crate) unsafe fn submit_and<'a>(
        &self,
        kind: EventMask,
        command: &Command<'_>,
        describe: impl Fn() -> Operation<'a>,
        listener: &ListenerRef<'_>,
        next: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if let Some(recorder) = self.recorder() {
            recorder.add_command(command, describe());
            return next();
        }
        assert_unlocked("a submission, which runs completions,");
        // SAFETY: the caller vouches for the command.
        listener.observe(
            kind,
            Some(self.id),
            |_| describe(),
            |completion| unsafe { self.stream.submit(command, completion) }.and_then(|()| next()),
        )
    }

    /// # Safety
    /// As for [`Stream::submit`], for each command.
    pub(crate) unsafe fn submit_list(&self, list: &Arc<CommandList>) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.stream.submit_list(list) }
    }

    /// `reused` is what the pool has already given for the request, or null.
    #[inline(always)]
    pub(crate) fn take_memory(
        &self,
        request: AllocationRequest,
        reused: DevicePtr,
        listener: &ListenerRef<'_>,
    ) -> Result<DevicePtr, Box<Error>> {
        let (device, AllocationRequest { bytes, host, label, .. }) = (self.device(), request);
        let describe =
            |done: Option<&DevicePtr>| Operation::Allocate { device, bytes, host, address: done.copied(), label };
        let address = if reused.0 == 0 {
            let take = |_| {
                self.device.memory.take(&request, IfFull::Reclaim)?.ok_or(Error::OutOfMemory { device, bytes, label })
            };
            listener.observe(EventMask::MEMORY, Some(self.id), describe, take)?
        } else {
            listener.announce_pair(EventMask::MEMORY, Some(self.id), || describe(None), || describe(Some(&reused)));
            reused
        };
        if let Some(recorder) = self.recorder() {
            recorder.add_allocation(address, describe(Some(&address)));
        }
        Ok(address)
    }

    /// Gives allocations back once the work so far has finished.
    #[inline]
    pub(crate) fn return_memory(&self, allocations: impl IntoIterator<Item = Allocation>) {
        if self.works_inline || self.stream.is_idle() {
            self.device.memory.put(allocations);
        } else {
            self.defer_return(allocations);
        }
    }

    #[inline(never)]
    fn defer_return(&self, allocations: impl IntoIterator<Item = Allocation>) {
        if let Some(recorder) = self.recorder() {
            recorder.add_releases(Vec::from_iter(allocations));
        } else if let Some(releases) = &self.releases {
            self.stream.defer_listed(Arc::clone(releases) as _, releases.add(allocations));
        } else {
            let (memory, allocations) = (Arc::clone(&self.device.memory), Vec::from_iter(allocations));
            self.stream.defer_release(Box::new(move || memory.put(allocations)));
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Anywhere else, the stream's own destructor can wait.
        if is_in_callback() {
            let end = self.stream.record();
            let stream = std::mem::replace(&mut self.stream, Box::new(cpu::Immediate::default()));
            let device = Arc::clone(&self.device);
            Event::release_after(vec![end], move || drop((stream, device)));
        }
    }
}
