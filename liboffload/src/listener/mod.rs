//! The listener handle that each call takes, and the two traits that it can point to.

mod completion;
mod id;
mod operation;

pub use completion::{Completion, Timing};
pub use id::{OperationId, QueueId};
pub use operation::{EventMask, Operation, OperationInfo};

use crate::error::{Error, Result};
use crate::sync::assert_unlocked;
use id::IdSource;
use smallvec::SmallVec;

/// A word that a listener sets when an operation begins, and gets back when it ends. Each listener has its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Token(pub u64);

/// Receives the events of calls that borrow it. It can live on the caller's stack, since queued work keeps only the
/// [`Completion`] that `begin` gives.
///
/// Both methods run on the calling thread, under no lock of the runtime, and may call back into it.
///
/// ```
/// use liboffload::{Buffer, Completion, EventMask, Listen, ListenerRef, OperationInfo, Platform, Token};
/// use std::sync::mpsc::{Sender, channel};
///
/// struct Durations(Sender<u64>);
///
/// impl Listen for Durations {
///     fn begin(&self, _: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
///         let sender = self.0.clone();
///         Some(Completion::new(move |timing| _ = sender.send(timing.end - timing.start)))
///     }
/// }
///
/// let queue = Platform::global()?.devices()[0].lease()?.create_queue()?;
/// let (sender, durations) = channel();
/// let (fills, copies) = (Durations(sender.clone()), Durations(sender));
/// let each = [ListenerRef::borrowing(&fills, EventMask::FILL), ListenerRef::borrowing(&copies, EventMask::COPY)];
/// let both = ListenerRef::all(&each);
///
/// Buffer::zeroed(&queue, 8, both)?.write(0, b"abc", both)?;
/// queue.synchronize(both)?;
/// assert_eq!(durations.try_iter().count(), 2);
/// # Ok::<(), liboffload::Error>(())
/// ```
pub trait Listen: Sync {
    /// An operation is about to be submitted. For [device work](Operation::is_device_work), the result is called once
    /// the device has done it. For anything else it is dropped, but see [`Self::times_releases`].
    fn begin(&self, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion>;

    /// The operation was submitted, or failed. Runs once for each `begin`.
    fn end(&self, _info: &OperationInfo<'_>, _token: Token, _error: Option<&Error>) {}

    /// Whether what `begin` gives for a release is called too. That happens when its queue has done all that is ahead of
    /// it, waits for other queues included, and both its times are that moment.
    fn times_releases(&self) -> bool {
        false
    }

    /// Both events of an operation that cannot fail, with `work` between them, which takes what `begin` gives. A listener
    /// that is alone may get this call in place of those two, and can then do once what they have in common.
    #[inline]
    fn around(&self, info: &OperationInfo<'_>, work: &mut dyn FnMut(Option<Completion>)) {
        self.begin_and_end(info, info, work);
    }

    /// Like [`Self::around`], for an operation with no work between its events, which is no device work. `ended` differs
    /// from `begun` at most in the address of an allocation. `time` takes a completion, if there is one.
    #[inline]
    fn instant(&self, begun: &OperationInfo<'_>, ended: &OperationInfo<'_>, time: &dyn Fn(Completion)) {
        self.begin_and_end(begun, ended, &mut |completion| completion.map_or((), time));
    }

    /// The two separate events, for the cases that a listener's own [`Self::around`] or [`Self::instant`] leaves.
    #[inline(never)]
    fn begin_and_end(
        &self,
        begun: &OperationInfo<'_>,
        ended: &OperationInfo<'_>,
        work: &mut dyn FnMut(Option<Completion>),
    ) {
        let mut token = Token::default();
        work(begin_one(self, begun, &mut token));
        self.end(ended, token, None);
    }
}

#[inline(always)]
fn begin_one(listener: &(impl Listen + ?Sized), info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion> {
    listener.begin(info, token).filter(|_| info.operation.is_device_work() || listener.times_releases())
}

/// Receives events for as long as the process lasts, each with a word that the caller chose. It suits a table of C
/// callbacks; [`Listen`] is easier where there is state. No method runs under a lock, so each may call back into the core.
pub trait Sink: Sync {
    /// An operation is about to be submitted. Runs on the submitting thread.
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token);

    /// The operation was submitted, or failed. Runs once for each `begin`, on the same thread.
    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>);

    /// The device has finished the operation. It is called when a [`Completion`] would be.
    fn completed(&self, _context: u64, _token: Token, _timing: Timing) {}
}

/// Who hears about one call's work: nobody, one listener, or several. Cheap to copy.
#[derive(Clone, Copy)]
pub struct ListenerRef<'a> {
    wanted: EventMask,
    target: Target<'a>,
}

/// A [`ListenerRef`] that borrows nothing, and so can be kept anywhere.
pub type Listener = ListenerRef<'static>;

#[derive(Clone, Copy)]
enum Target<'a> {
    /// With the ids of the thread that uses it, if that is known.
    One(&'a dyn Listen, Option<&'a IdSource>),
    Sink(&'static dyn Sink, u64),
    All(&'a [ListenerRef<'a>]),
}

/// The tokens of one operation, between its begin and its end.
#[derive(Default)]
struct Tokens {
    /// That of a listener which is alone.
    own: Token,
    /// Those of a group's members, in the order in which they heard the begin.
    members: SmallVec<[Token; 4]>,
}

impl<'a> ListenerRef<'a> {
    /// Nobody.
    pub const NONE: Self = Self { wanted: EventMask::empty(), target: Target::All(&[]) };

    /// Sends the `wanted` events to `sink`, each with `context`, which the core does not interpret.
    #[inline]
    pub const fn new(sink: &'static dyn Sink, wanted: EventMask, context: u64) -> Self {
        Self { wanted, target: Target::Sink(sink, context) }
    }

    /// Sends the `wanted` events to `listener`. [`EventMask::COMPLETION`] has no effect here.
    #[inline]
    pub const fn borrowing(listener: &'a dyn Listen, wanted: EventMask) -> Self {
        Self { wanted, target: Target::One(listener, None) }
    }

    /// Sends each of the `members` the events that it wants. They hear a begin in order and an end in reverse, so what
    /// they do nests. If only one wants anything, the result is that one.
    #[inline]
    pub fn all(members: &'a [Self]) -> Self {
        let interested = members.iter().filter(|member| !member.wanted.is_empty());
        let together =
            |some: Self, next: Self| Self { wanted: some.wanted | next.wanted, target: Target::All(members) };
        interested.copied().reduce(together).unwrap_or(Self::NONE)
    }

    /// Whether anybody wants any of these events.
    #[inline]
    pub fn wants(&self, kinds: EventMask) -> bool {
        self.wanted.intersects(kinds)
    }

    /// Gives `work` the same listener, which no other thread may then pass to a call: ids could repeat. It spares each operation
    /// the look-up of a thread-local, which in a shared library is a call.
    #[inline]
    pub fn on_this_thread<T>(self, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        IdSource::of_this_thread(|ids| {
            let target = match self.target {
                Target::One(listener, _) => Target::One(listener, Some(ids)),
                other => other,
            };
            work(ListenerRef { wanted: self.wanted, target })
        })
    }

    #[inline(always)]
    fn next_id(&self) -> OperationId {
        if let Target::One(_, Some(ids)) = self.target { ids.next() } else { OperationId::next() }
    }

    /// The id comes first, so that the operation is built in place, and not saved across a call and copied.
    #[inline(always)]
    fn describe<'o>(&self, queue: Option<QueueId>, operation: impl FnOnce() -> Operation<'o>) -> OperationInfo<'o> {
        let id = self.next_id();
        OperationInfo { operation: operation(), id, queue }
    }

    /// Runs `work` between a begin and an end event. `describe` is given the result once there is one.
    #[inline]
    pub(crate) fn observe<'o, T>(
        &self,
        kind: EventMask,
        queue: Option<QueueId>,
        describe: impl Fn(Option<&T>) -> Operation<'o>,
        work: impl FnOnce(Option<Completion>) -> Result<T>,
    ) -> Result<T> {
        if self.wants(kind) { self.observe_wanted(queue, describe, work) } else { work(None) }
    }

    #[inline(never)]
    fn observe_wanted<'o, T>(
        &self,
        queue: Option<QueueId>,
        describe: impl Fn(Option<&T>) -> Operation<'o>,
        work: impl FnOnce(Option<Completion>) -> Result<T>,
    ) -> Result<T> {
        let (mut info, mut tokens) = (OperationInfo::new(describe(None), queue), Tokens::default());
        let result = work(self.begin(&info, &mut tokens));
        info.operation = describe(result.as_ref().ok());
        self.end(&info, &mut tokens, result.as_ref().err());
        result
    }

    /// Like [`Self::observe`], for work that cannot fail.
    #[inline(always)]
    pub(crate) fn around<'o>(
        &self,
        kind: EventMask,
        queue: Option<QueueId>,
        describe: impl Fn() -> Operation<'o>,
        work: impl FnOnce(Option<Completion>),
    ) {
        if !self.wants(kind) {
            return work(None);
        }
        let (info, mut work) = (self.describe(queue, describe), Some(work));
        let work = &mut move |completion| work.take().map_or((), |work| work(completion));
        assert_unlocked("a listener");
        match self.target {
            Target::One(listener, _) => listener.around(&info, work),
            _ => self.around_each(&info, &info, work),
        }
    }

    /// Reports something that has happened already.
    #[inline]
    pub(crate) fn announce<'o>(&self, kind: EventMask, queue: Option<QueueId>, describe: impl Fn() -> Operation<'o>) {
        self.announce_timed(kind, queue, describe, drop);
    }

    /// Like [`Self::announce`], for a release. `time` gets the completion, if a listener gives one.
    #[inline]
    pub(crate) fn announce_timed<'o>(
        &self,
        kind: EventMask,
        queue: Option<QueueId>,
        describe: impl Fn() -> Operation<'o>,
        time: impl Fn(Completion),
    ) {
        if self.wants(kind) {
            let info = self.describe(queue, describe);
            self.instant(&info, &info, &time);
        }
    }

    /// Like [`Self::announce`], for an allocation, whose end has its address.
    #[inline]
    pub(crate) fn announce_pair<'o>(
        &self,
        kind: EventMask,
        queue: Option<QueueId>,
        begun: impl Fn() -> Operation<'o>,
        ended: impl Fn() -> Operation<'o>,
    ) {
        if self.wants(kind) {
            let id = self.next_id();
            let with = |operation| OperationInfo { operation, id, queue };
            self.instant(&with(begun()), &with(ended()), &drop);
        }
    }

    #[inline(always)]
    fn instant(&self, begun: &OperationInfo<'_>, ended: &OperationInfo<'_>, time: &dyn Fn(Completion)) {
        assert_unlocked("a listener");
        match self.target {
            Target::One(listener, _) => listener.instant(begun, ended, time),
            _ => self.around_each(begun, ended, &mut |completion| completion.map_or((), time)),
        }
    }

    #[inline(never)]
    fn around_each(
        &self,
        begun: &OperationInfo<'_>,
        ended: &OperationInfo<'_>,
        work: &mut dyn FnMut(Option<Completion>),
    ) {
        let mut tokens = Tokens::default();
        work(self.begin_each(begun, &mut tokens));
        self.end_each(ended, &mut tokens, None);
    }

    #[inline]
    fn begin(&self, info: &OperationInfo<'_>, tokens: &mut Tokens) -> Option<Completion> {
        assert_unlocked("a listener");
        match self.target {
            Target::One(listener, _) => begin_one(listener, info, &mut tokens.own),
            _ => self.begin_each(info, tokens),
        }
    }

    #[inline]
    fn end(&self, info: &OperationInfo<'_>, tokens: &mut Tokens, error: Option<&Error>) {
        assert_unlocked("a listener");
        match self.target {
            Target::One(listener, _) => listener.end(info, tokens.own, error),
            _ => self.end_each(info, tokens, error),
        }
    }

    #[inline(never)]
    fn begin_each(&self, info: &OperationInfo<'_>, tokens: &mut Tokens) -> Option<Completion> {
        let mut token = Token::default();
        let completion = match self.target {
            Target::One(listener, _) => begin_one(listener, info, &mut token),
            Target::Sink(sink, context) => {
                sink.begin(context, &info.operation, &mut token);
                let completes = self.wants(EventMask::COMPLETION) && info.operation.is_device_work();
                completes.then(|| Completion::new(move |timing| sink.completed(context, token, timing)))
            }
            Target::All(members) => {
                let interested = members.iter().filter(|member| member.wants(info.operation.kind()));
                return interested.map(|member| member.begin_each(info, tokens)).fold(None, Completion::both);
            }
        };
        tokens.members.push(token);
        completion
    }

    #[inline(never)]
    fn end_each(&self, info: &OperationInfo<'_>, tokens: &mut Tokens, error: Option<&Error>) {
        let mut token = || tokens.members.pop().unwrap_or_default();
        match self.target {
            Target::One(listener, _) => listener.end(info, token(), error),
            Target::Sink(sink, context) => sink.end(context, &info.operation, &mut token(), error),
            Target::All(members) => {
                for member in members.iter().rev().filter(|member| member.wants(info.operation.kind())) {
                    member.end_each(info, tokens, error);
                }
            }
        }
    }
}
