//! The core's operations as `tracing` spans.

use crate::adapter::{Adapter, Handler, forward_sink};
use crate::audience::Audience;
use crate::by_token::ByToken;
use liboffload::{Completion, Error, EventMask, Label, ListenerRef, Operation, OperationInfo, QueueId, Timing, Token};
use tracing::Span;
use tracing::field::{Empty, display};

/// Makes a span of each operation, with the target `offload` and the level `INFO`.
///
/// A span's parent is the submitting thread's current one. It is entered while the operation is submitted. With
/// [`EventMask::COMPLETION`], that of a copy, fill or launch stays open until the device has finished.
///
/// Every span has `device`, and after a failure `error`. Through [`as_listener`](Self::as_listener) it has `queue`, if
/// the operation is on one; through [`Audience::listener`] it has `context`.
///
/// | Span | Other fields |
/// |---|---|
/// | `allocate`, `release`, `map`, `unmap` | `bytes`, `address`, `variable` |
/// | `associate`, `disassociate` | `bytes`, `address` |
/// | `copy` | `bytes`, `to`, `from`, `variable`, `device_ns` |
/// | `fill` | `bytes`, `address`, `value`, `device_ns` |
/// | `launch` | `kernel`, `groups`, `threads`, `device_ns` |
/// | `load_image`, `unload_image` | `image` |
/// | `wait` | |
///
/// ```
/// use liboffload::{Buffer, EventMask, Platform};
/// use offload_listeners::Spans;
/// use tracing_subscriber::fmt::format::FmtSpan;
///
/// let spans = Spans::new(EventMask::all());
/// tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).init();
///
/// let _step = tracing::info_span!("step").entered();
/// let queue = Platform::global()?.devices()[0].lease()?.create_queue()?;
/// // Logs `step:allocate{device=0 queue=1 bytes=64 address=...}`, then the fill and the wait.
/// let buffer = Buffer::zeroed(&queue, 64, spans.as_listener())?;
/// queue.synchronize(spans.as_listener())?;
/// # Ok::<(), liboffload::Error>(())
/// ```
pub struct Spans(Adapter<OpenSpans>);

impl Spans {
    /// For the `wanted` kinds of operation.
    pub const fn new(wanted: EventMask) -> Self {
        Self(Adapter::new(OpenSpans { wanted, entered: ByToken::new() }))
    }

    /// Borrows it as a listener.
    pub fn as_listener(&self) -> ListenerRef<'_> {
        ListenerRef::borrowing(&self.0, self.wanted())
    }
}

impl Audience for Spans {
    fn wanted(&self) -> EventMask {
        self.0.handler.wanted
    }
}

forward_sink!(Spans);

struct OpenSpans {
    wanted: EventMask,
    /// The spans of the operations that have not ended.
    entered: ByToken<Span>,
}

impl Handler for OpenSpans {
    fn begin(&self, info: &OperationInfo<'_>, context: Option<u64>, token: &mut Token) -> Option<Completion> {
        let span = span_of(&info.operation, context, info.queue.map(QueueId::get));
        span.with_subscriber(|(id, subscriber)| subscriber.enter(id))?;
        *token = Token(info.id.get());
        self.entered.insert(*token, span.clone());
        let record_time = move |timing: Timing| _ = span.record("device_ns", timing.end.saturating_sub(timing.start));
        let is_timed = info.operation.is_device_work() && self.wanted.contains(EventMask::COMPLETION);
        is_timed.then(|| Completion::new(record_time))
    }

    fn end(&self, operation: &Operation<'_>, token: Token, error: Option<&Error>) {
        let Some(span) = self.entered.take(token) else { return };
        if let Operation::Allocate { address: Some(address), .. } = operation {
            span.record("address", display(address));
        }
        if let Some(error) = error {
            span.record("error", display(error));
        }
        span.with_subscriber(|(id, subscriber)| subscriber.exit(id));
    }
}

fn span_of(operation: &Operation<'_>, context: Option<u64>, queue: Option<u64>) -> Span {
    macro_rules! span {
        ($name:literal, $device:ident, $($fields:tt)*) => {
            tracing::info_span!(target: "offload", $name, device = %$device, context, queue, error = Empty, $($fields)*)
        };
    }
    let name = |label: Label| label.variable().map(|variable| variable.name);
    match *operation {
        Operation::Allocate { device, bytes, label, .. } => {
            span!("allocate", device, bytes, address = Empty, variable = name(label))
        }
        Operation::Release { device, bytes, address, label, .. } => {
            span!("release", device, bytes, %address, variable = name(label))
        }
        Operation::Copy { device, to, from, bytes, label, .. } => {
            span!("copy", device, bytes, ?to, ?from, variable = name(label), device_ns = Empty)
        }
        Operation::Fill { device, to, value, bytes, .. } => {
            span!("fill", device, bytes, address = %to, value, device_ns = Empty)
        }
        Operation::Launch { device, kernel, geometry, .. } => {
            span!("launch", device, kernel, groups = ?geometry.groups, threads = ?geometry.threads, device_ns = Empty)
        }
        Operation::LoadImage { device, image, .. } => span!("load_image", device, image = image.0),
        Operation::UnloadImage { device, image, .. } => span!("unload_image", device, image = image.0),
        Operation::Map { device, range, address, label, .. } => {
            span!("map", device, bytes = range.len(), %address, variable = name(label))
        }
        Operation::Unmap { device, range, address, label, .. } => {
            span!("unmap", device, bytes = range.len(), %address, variable = name(label))
        }
        Operation::Associate { device, range, address, .. } => {
            span!("associate", device, bytes = range.len(), %address)
        }
        Operation::Disassociate { device, range, address, .. } => {
            span!("disassociate", device, bytes = range.len(), %address)
        }
        Operation::Wait { device, .. } => span!("wait", device,),
        _ => Span::none(),
    }
}
