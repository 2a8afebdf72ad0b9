//! One listener for several audiences.

use crate::adapter::{Adapter, Handler, forward_sink};
use crate::audience::Audience;
use crate::by_token::ByToken;
use liboffload::{Completion, Error, EventMask, ListenerRef, Operation, OperationInfo, QueueId, Token};

/// Passes events on to several audiences. Each gets the call's context, only the events that it wants, and a token of
/// its own. They hear a begin in order and an end in reverse, so what they do nests.
///
/// [`ListenerRef::all`] does the same for any listeners. Use this where the result must itself be a sink.
///
/// ```
/// use liboffload::{Buffer, EventMask, Operation, Platform, Sink, Token};
/// use offload_listeners::{Audience, FanOut, Spans};
/// use std::sync::LazyLock;
/// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
///
/// struct CopiedBytes(AtomicUsize);
///
/// impl Sink for CopiedBytes {
///     fn begin(&self, _: u64, _: &Operation<'_>, _: &mut Token) {}
///
///     fn end(&self, _: u64, operation: &Operation<'_>, _: &mut Token, error: Option<&liboffload::Error>) {
///         if let (Operation::Copy { bytes, .. }, None) = (operation, error) {
///             self.0.fetch_add(*bytes, Relaxed);
///         }
///     }
/// }
///
/// impl Audience for CopiedBytes {
///     fn wanted(&self) -> EventMask {
///         EventMask::COPY
///     }
/// }
///
/// static COPIED: CopiedBytes = CopiedBytes(AtomicUsize::new(0));
/// static SPANS: Spans = Spans::new(EventMask::all());
/// static BOTH: LazyLock<FanOut> = LazyLock::new(|| FanOut::new(&[&SPANS, &COPIED]));
///
/// let queue = Platform::global()?.devices()[0].lease()?.create_queue()?;
/// Buffer::zeroed(&queue, 8, BOTH.listener(0))?.write(0, b"abc", BOTH.listener(0))?;
/// assert_eq!(COPIED.0.load(Relaxed), 3);
/// # Ok::<(), liboffload::Error>(())
/// ```
pub struct FanOut(Adapter<Members>);

impl FanOut {
    /// Wants what any of the `members` wants.
    pub fn new(members: &[&'static dyn Audience]) -> Self {
        let wanted = members.iter().map(|member| member.wanted()).collect();
        Self(Adapter::new(Members { all: members.to_vec(), wanted, begun: ByToken::new() }))
    }

    /// Borrows it as a listener. The members' context is then the number of the operation's queue, or 0 if it has none.
    pub fn as_listener(&self) -> ListenerRef<'_> {
        ListenerRef::borrowing(&self.0, self.wanted())
    }
}

impl Audience for FanOut {
    fn wanted(&self) -> EventMask {
        self.0.handler.wanted
    }
}

forward_sink!(FanOut);

struct Members {
    all: Vec<&'static dyn Audience>,
    wanted: EventMask,
    /// For each operation that has not ended, the members that got its begin.
    begun: ByToken<Vec<Begun>>,
}

#[derive(Clone, Copy)]
struct Begun {
    member: &'static dyn Audience,
    context: u64,
    token: Token,
}

impl Begun {
    fn completion(self) -> Option<Completion> {
        let is_wanted = self.member.wanted().contains(EventMask::COMPLETION);
        is_wanted.then(|| Completion::new(move |timing| self.member.completed(self.context, self.token, timing)))
    }
}

impl Handler for Members {
    fn begin(&self, info: &OperationInfo<'_>, context: Option<u64>, token: &mut Token) -> Option<Completion> {
        let context = context.or(info.queue.map(QueueId::get)).unwrap_or(0);
        let (mut begun, mut completion) = (Vec::new(), None);
        for &member in self.all.iter().filter(|member| member.wanted().intersects(info.operation.kind())) {
            let mut own = Begun { member, context, token: Token::default() };
            member.begin(context, &info.operation, &mut own.token);
            if info.operation.is_device_work() {
                completion = Completion::both(completion, own.completion());
            }
            begun.push(own);
        }
        *token = Token(info.id.get());
        self.begun.insert(*token, begun);
        completion
    }

    fn end(&self, operation: &Operation<'_>, token: Token, error: Option<&Error>) {
        for Begun { member, context, mut token } in self.begun.take(token).into_iter().flatten().rev() {
            member.end(context, operation, &mut token, error);
        }
    }
}
