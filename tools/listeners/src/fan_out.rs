//! One listener for several audiences.

use crate::pending::Pending;
use crate::{Audience, kind};
use liboffload::{Error, EventMask, Operation, Sink, Timing, Token};

/// Passes events on to several audiences. Each gets the call's context, only the events that it wants, and a token of
/// its own. They hear a begin in order and an end in reverse, so what they do nests.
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
pub struct FanOut {
    members: Vec<&'static dyn Audience>,
    wanted: EventMask,
    heard_by: Pending<Vec<(&'static dyn Audience, Token)>>,
}

impl FanOut {
    /// Wants what any of the `members` wants.
    pub fn new(members: &[&'static dyn Audience]) -> Self {
        let wanted = members.iter().map(|member| member.wanted()).collect();
        Self { members: members.to_vec(), wanted, heard_by: Pending::new() }
    }
}

impl Audience for FanOut {
    fn wanted(&self) -> EventMask {
        self.wanted
    }
}

impl Sink for FanOut {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        let interested = self.members.iter().filter(|member| member.wanted().intersects(kind(operation)));
        let heard_by = interested.map(|&member| {
            let mut own = Token::default();
            member.begin(context, operation, &mut own);
            (member, own)
        });
        *token = self.heard_by.begin(operation, self.wanted, heard_by.collect());
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        let Some(heard_by) = self.heard_by.end(*token, error) else { return };
        for &(member, mut own) in heard_by.iter().rev() {
            member.end(context, operation, &mut own, error);
        }
    }

    fn completed(&self, context: u64, token: Token, timing: Timing) {
        let Some(heard_by) = self.heard_by.complete(token) else { return };
        for &(member, own) in heard_by.iter().filter(|(member, _)| member.wanted().contains(EventMask::COMPLETION)) {
            member.completed(context, own, timing);
        }
    }
}
