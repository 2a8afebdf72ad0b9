//! The core's operations as `tracing` spans.

use crate::Audience;
use crate::pending::Pending;
use liboffload::{Error, EventMask, Label, Operation, Sink, Timing, Token};
use tracing::Span;
use tracing::field::{Empty, display};

/// Makes a span of each operation, with the target `offload` and the level `INFO`.
///
/// A span's parent is the submitting thread's current one. It is entered while the operation is submitted. With
/// [`EventMask::COMPLETION`], that of a copy, fill or launch stays open until the device has finished.
///
/// | Span | Fields besides `device`, `context` and, after a failure, `error` |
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
/// use offload_listeners::{Audience, Spans};
/// use tracing_subscriber::fmt::format::FmtSpan;
///
/// static SPANS: Spans = Spans::new(EventMask::all());
/// tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).init();
///
/// let _step = tracing::info_span!("step").entered();
/// let queue = Platform::global()?.devices()[0].lease()?.create_queue()?;
/// // Logs `step:allocate{device=0 context=0 bytes=64 address=...}`, then the fill and the wait.
/// let buffer = Buffer::zeroed(&queue, 64, SPANS.listener(0))?;
/// queue.synchronize(SPANS.listener(0))?;
/// # Ok::<(), liboffload::Error>(())
/// ```
pub struct Spans {
    wanted: EventMask,
    open: Pending<Span>,
}

impl Spans {
    /// For the `wanted` kinds of operation.
    pub const fn new(wanted: EventMask) -> Self {
        Self { wanted, open: Pending::new() }
    }
}

impl Audience for Spans {
    fn wanted(&self) -> EventMask {
        self.wanted
    }
}

impl Sink for Spans {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        let span = span_of(operation, context);
        if span.with_subscriber(|(id, subscriber)| subscriber.enter(id)).is_some() {
            *token = self.open.begin(operation, self.wanted, span);
        }
    }

    fn end(&self, _: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        let Some(span) = self.open.end(*token, error) else { return };
        if let Operation::Allocate { address: Some(address), .. } = operation {
            span.record("address", display(address));
        }
        if let Some(error) = error {
            span.record("error", display(error));
        }
        span.with_subscriber(|(id, subscriber)| subscriber.exit(id));
    }

    fn completed(&self, _: u64, token: Token, timing: Timing) {
        if let Some(span) = self.open.complete(token) {
            span.record("device_ns", timing.end.saturating_sub(timing.start));
        }
    }
}

fn span_of(operation: &Operation<'_>, context: u64) -> Span {
    macro_rules! span {
        ($name:literal, $device:ident, $($fields:tt)*) => {
            tracing::info_span!(target: "offload", $name, device = %$device, context, error = Empty, $($fields)*)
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
