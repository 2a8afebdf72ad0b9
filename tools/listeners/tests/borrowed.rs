//! The listeners when they are borrowed, and when a user's own sink calls them.

use liboffload::{Buffer, Error, EventMask, Geometry, Listener, ListenerRef, Operation, Platform, Queue};
use liboffload::{Sink, Timing, Token};
use offload_analysis::{Run, verify::Verdict};
use offload_listeners::{FanOut, Spans, TraceFile};
use offload_trace::{Activity, Phase, Trace};
use std::path::Path;
use std::sync::{Mutex, mpsc};
use tracing_subscriber::fmt::format::FmtSpan;

const GEOMETRY: Geometry = Geometry { groups: [1; 3], threads: [1; 3], shared_bytes: 0 };

fn queues<const N: usize>() -> [Queue; N] {
    let lease = Platform::global().unwrap().devices()[0].lease().unwrap();
    [(); N].map(|()| lease.create_queue().unwrap())
}

/// Launches a kernel that runs until the result is dropped.
fn launch_blocked(queue: &Queue, listener: ListenerRef<'_>) -> mpsc::Sender<()> {
    let (release, blocked) = mpsc::channel();
    queue.launch_host("blocked", GEOMETRY, move || _ = blocked.recv(), listener).unwrap();
    release
}

/// One thread's two queues finish in the other order than it used them. Returns their numbers.
fn overtake(listener: ListenerRef<'_>) -> [i32; 2] {
    let [slow, fast] = queues();
    let release = launch_blocked(&slow, listener);
    drop(launch_blocked(&fast, listener));
    fast.synchronize(listener).unwrap();
    drop(release);
    slow.synchronize(listener).unwrap();
    [slow, fast].map(|queue| queue.id().get() as i32)
}

/// Checks that the trace is consistent, and returns the queue of each kernel.
fn kernel_queues(path: &Path) -> Vec<i32> {
    let verdict = Verdict::of(&Run::open(&[path.to_owned()]).unwrap()).unwrap();
    assert!(verdict.violations.is_empty() && verdict.warnings.is_empty(), "{}", verdict.text());
    let trace = Trace::open(path).unwrap();
    let events = trace.events().unwrap().map(|timed| timed.unwrap().event);
    let kernels = events.filter(|event| (event.activity, event.phase) == (Activity::Kernel, Phase::Begin));
    kernels.map(|kernel| kernel.queue.unwrap().number).collect()
}

/// The lines for the spans that `work` made, as they closed.
fn closed_spans(work: impl FnOnce()) -> String {
    let log = tempfile::NamedTempFile::new().unwrap();
    let writer = Mutex::new(log.reopen().unwrap());
    let subscriber = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).with_writer(writer).finish();
    tracing::subscriber::with_default(subscriber, work);
    std::fs::read_to_string(log.path()).unwrap()
}

#[test]
fn a_trace_and_spans_on_the_stack_get_the_real_queues() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    let (trace, spans) = (TraceFile::create(&path).unwrap(), Spans::new(EventMask::all()));
    let mut numbers = [0; 2];
    let log = closed_spans(|| numbers = overtake(ListenerRef::all(&[trace.as_listener(), spans.as_listener()])));
    trace.finish().unwrap();

    assert_eq!(kernel_queues(&path), numbers);
    for number in numbers {
        let start = format!("launch{{device=0 queue={number} kernel=");
        assert_eq!(log.lines().filter(|line| line.contains(&start) && line.contains("device_ns=")).count(), 1, "{log}");
    }
}

#[test]
fn a_borrowed_fan_out_gives_its_members_the_queue_as_their_context() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    let trace = &*Box::leak(Box::new(TraceFile::create(&path).unwrap()));
    let numbers = overtake(FanOut::new(&[trace]).as_listener());
    trace.finish().unwrap();
    assert_eq!(kernel_queues(&path), numbers);
}

#[test]
fn queued_work_may_outlive_its_listeners() {
    let (folder, [queue]) = (tempfile::tempdir().unwrap(), queues());
    let log = closed_spans(|| {
        let (trace, spans) = (TraceFile::create(folder.path().join("trace")).unwrap(), Spans::new(EventMask::all()));
        let release = launch_blocked(&queue, ListenerRef::all(&[trace.as_listener(), spans.as_listener()]));
        drop((trace, spans));
        drop(release);
        queue.synchronize(Listener::NONE).unwrap();
    });
    assert!(log.contains("kernel=\"blocked\"") && log.contains("device_ns="), "{log}");
    let trace = Trace::open(&folder.path().join("trace")).unwrap();
    assert!(trace.events().unwrap().any(|timed| timed.unwrap().event.phase == Phase::Executed));
}

/// Passes on only copies, with another context.
struct Copies(Spans);

impl Sink for Copies {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        if let Operation::Copy { .. } = operation {
            self.0.begin(context + 1, operation, token);
        }
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        self.0.end(context + 1, operation, token, error);
    }

    fn completed(&self, context: u64, token: Token, timing: Timing) {
        self.0.completed(context + 1, token, timing);
    }
}

#[test]
fn a_users_sink_may_pass_some_events_on() {
    static COPIES: Copies = Copies(Spans::new(EventMask::all()));
    let ([queue], listener) = (queues(), Listener::new(&COPIES, EventMask::all(), 6));
    let log = closed_spans(|| {
        Buffer::zeroed(&queue, 8, listener).unwrap().write(0, b"abc", listener).unwrap();
        queue.synchronize(listener).unwrap();
    });
    assert_eq!(log.lines().count(), 1, "{log}");
    assert!(log.contains("copy{device=0 context=7 bytes=3") && log.contains("device_ns="), "{log}");
}
