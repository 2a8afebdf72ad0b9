//! The per-call listener handle, and the operations that it hears about.

use crate::{DeviceId, DevicePtr, Error, Geometry, HostRange, ImageId, Label, Place, Result};

bitflags::bitflags! {
    /// The kinds of [`Operation`] that a listener wants.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EventMask: u32 {
        /// [`Operation::Allocate`] and [`Operation::Release`].
        const MEMORY = 1 << 0;
        /// [`Operation::Copy`].
        const COPY = 1 << 1;
        /// [`Operation::Fill`].
        const FILL = 1 << 2;
        /// [`Operation::Launch`].
        const LAUNCH = 1 << 3;
        /// [`Operation::LoadImage`] and [`Operation::UnloadImage`].
        const IMAGE = 1 << 4;
        /// [`Operation::Map`] and [`Operation::Unmap`].
        const MAPPING = 1 << 5;
        /// [`Operation::Associate`] and [`Operation::Disassociate`].
        const ASSOCIATION = 1 << 6;
        /// [`Operation::Wait`].
        const WAIT = 1 << 7;
        /// [`Sink::completed`], for the copies, fills and launches that are wanted too.
        const COMPLETION = 1 << 8;
    }
}

/// Something that the core does on a caller's behalf.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are described with their variant")]
pub enum Operation<'a> {
    /// Takes device memory, for the host range at `host` if there is one. `address` is known only at the end.
    #[non_exhaustive]
    Allocate { device: DeviceId, bytes: usize, host: Option<usize>, address: Option<DevicePtr>, label: Label },
    /// Gives back what an allocation took.
    #[non_exhaustive]
    Release { device: DeviceId, bytes: usize, host: Option<usize>, address: DevicePtr, label: Label },
    /// Copies bytes, on a queue of `device`.
    #[non_exhaustive]
    Copy { device: DeviceId, to: Place, from: Place, bytes: usize, label: Label },
    /// Sets device memory to one byte value.
    #[non_exhaustive]
    Fill { device: DeviceId, to: DevicePtr, value: u8, bytes: usize },
    /// Runs a kernel.
    #[non_exhaustive]
    Launch { device: DeviceId, kernel: &'a str, geometry: Geometry },
    /// Loads the image whose bytes are at `source`. `address` is known only at the end.
    #[non_exhaustive]
    LoadImage { device: DeviceId, image: ImageId, source: HostRange, address: Option<DevicePtr> },
    /// Unloads an image.
    #[non_exhaustive]
    UnloadImage { device: DeviceId, image: ImageId },
    /// Enters a range in the table of mapped ranges, after its allocation.
    #[non_exhaustive]
    Map { device: DeviceId, range: HostRange, address: DevicePtr, label: Label },
    /// Takes a range out of the table, before its release.
    #[non_exhaustive]
    Unmap { device: DeviceId, range: HostRange, address: DevicePtr, label: Label },
    /// Enters a range whose device memory the caller owns.
    #[non_exhaustive]
    Associate { device: DeviceId, range: HostRange, address: DevicePtr },
    /// Takes such a range out again.
    #[non_exhaustive]
    Disassociate { device: DeviceId, range: HostRange, address: DevicePtr },
    /// Blocks the host until a queue is idle.
    #[non_exhaustive]
    Wait { device: DeviceId },
}

/// A word that a sink sets when an operation begins, and gets back when it ends and completes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Token(pub u64);

/// When a device worked on an operation, in nanoseconds of the host's `CLOCK_MONOTONIC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// When it started.
    pub start: u64,
    /// When it finished.
    pub end: u64,
}

impl Timing {
    /// The present moment on that clock.
    pub fn now() -> u64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is a valid place for the result.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }
}

/// Receives events. No method runs under a lock of the core, so each may call back into it.
pub trait Sink: Sync {
    /// An operation is about to be submitted. Runs on the submitting thread.
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token);

    /// The operation was submitted, or failed. Runs once for each `begin`, on the same thread.
    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>);

    /// The device has finished the operation. Runs on any thread, and may come before `end`. At the latest, it comes
    /// when the queue, or an event after the operation, is waited for.
    fn completed(&self, _context: u64, _token: Token, _timing: Timing) {}
}

/// Who hears about one call's work. Cheap to copy; queued work carries it to its completion.
#[derive(Clone, Copy)]
pub struct Listener {
    sink: &'static dyn Sink,
    wanted: EventMask,
    context: u64,
}

impl Listener {
    /// Nobody.
    pub const NONE: Self = Self::new(&Deaf, EventMask::empty(), 0);

    /// Sends the `wanted` events to `sink`, each with `context`, which the core does not interpret.
    #[inline]
    pub const fn new(sink: &'static dyn Sink, wanted: EventMask, context: u64) -> Self {
        Self { sink, wanted, context }
    }

    #[inline(always)]
    pub(crate) fn wants(&self, kinds: EventMask) -> bool {
        self.wanted.intersects(kinds)
    }

    /// Runs `work` between a begin and an end event. `describe` is given the result once there is one.
    #[inline(always)]
    pub(crate) fn observe<'a, T>(
        &self,
        kind: EventMask,
        describe: impl Fn(Option<&T>) -> Operation<'a>,
        work: impl FnOnce(Option<Receipt>) -> Result<T>,
    ) -> Result<T> {
        if self.wanted.intersects(kind) { self.observe_heard(describe, work) } else { work(None) }
    }

    #[inline(never)]
    fn observe_heard<'a, T>(
        &self,
        describe: impl Fn(Option<&T>) -> Operation<'a>,
        work: impl FnOnce(Option<Receipt>) -> Result<T>,
    ) -> Result<T> {
        let mut token = Token::default();
        self.sink.begin(self.context, &describe(None), &mut token);
        let result = work(self.wanted.contains(EventMask::COMPLETION).then_some(Receipt { listener: *self, token }));
        self.sink.end(self.context, &describe(result.as_ref().ok()), &mut token, result.as_ref().err());
        result
    }

    /// Runs `work`, which cannot fail, between the begin and end of an operation that is wanted.
    #[inline(always)]
    pub(crate) fn report(&self, operation: &Operation<'_>, work: impl FnOnce(Option<Receipt>)) {
        let mut token = Token::default();
        self.sink.begin(self.context, operation, &mut token);
        work(self.wants(EventMask::COMPLETION).then_some(Receipt { listener: *self, token }));
        self.sink.end(self.context, operation, &mut token, None);
    }

    /// Like [`Self::observe`], for work that cannot fail.
    #[inline(always)]
    pub(crate) fn around<'a>(&self, kind: EventMask, describe: impl Fn() -> Operation<'a>, work: impl FnOnce()) {
        if self.wants(kind) { self.report(&describe(), |_| work()) } else { work() }
    }

    /// Reports something that has happened already.
    #[inline(always)]
    pub(crate) fn announce<'a>(&self, kind: EventMask, describe: impl Fn() -> Operation<'a>) {
        self.around(kind, describe, || {});
    }

    /// Like [`Self::announce`], for an operation whose end says more than its beginning.
    #[inline(always)]
    pub(crate) fn announce_pair<'a>(
        &self,
        kind: EventMask,
        begun: impl Fn() -> Operation<'a>,
        ended: impl Fn() -> Operation<'a>,
    ) {
        if self.wants(kind) {
            let mut token = Token::default();
            self.sink.begin(self.context, &begun(), &mut token);
            self.sink.end(self.context, &ended(), &mut token, None);
        }
    }
}

/// Travels with queued work whose submitter wants to hear of its completion.
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    listener: Listener,
    token: Token,
}

impl Receipt {
    /// Does a device's work on this thread, and reports it if there is a receipt.
    #[inline(always)]
    pub(crate) fn time(receipt: Option<Self>, work: impl FnOnce()) {
        let timed = receipt.map(|receipt| (receipt, Timing::now()));
        work();
        if let Some((receipt, start)) = timed {
            receipt.deliver(Timing { start, end: Timing::now() });
        }
    }

    #[inline]
    pub(crate) fn deliver(self, timing: Timing) {
        self.listener.sink.completed(self.listener.context, self.token, timing);
    }
}

struct Deaf;

impl Sink for Deaf {
    fn begin(&self, _: u64, _: &Operation<'_>, _: &mut Token) {}
    fn end(&self, _: u64, _: &Operation<'_>, _: &mut Token, _: Option<&Error>) {}
}
