//! The listeners, on the CPU devices.

use liboffload::mapping::{Batch, IfAbsent, Item, Transfer};
use liboffload::{Buffer, Error, EventMask, Geometry, HostRange, Label, Listener, MemoryKind, Operation, Platform};
use liboffload::{Lease, Queue, Sink, Timing, Token, Variable};
use offload_analysis::{Run, report::Report, verify::Verdict};
use offload_listeners::{Audience, FanOut, Spans, TraceFile};
use offload_trace::{Activity, Phase, Trace};
use std::sync::{Mutex, OnceLock, mpsc};
use tracing_subscriber::fmt::format::FmtSpan;

const GEOMETRY: Geometry = Geometry { groups: [2, 3, 1], threads: [1; 3], shared_bytes: 0 };
const PRESSURE: Label = Label::new(0, |_| Some(Variable { name: "pressure".into(), declared_at: None }));

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// A device has only a few leases to give, so all threads share one.
fn lease(device: usize) -> &'static Lease {
    static LEASES: [OnceLock<Lease>; 4] = [const { OnceLock::new() }; 4];
    LEASES[device].get_or_init(|| Platform::global().unwrap().devices()[device].lease().unwrap())
}

fn queue(device: usize) -> Queue {
    lease(device).create_queue().unwrap()
}

/// Its launch completes only after its end.
fn work(queue: &Queue, listener: Listener) {
    let mut buffer = Buffer::zeroed(queue, 64, listener).unwrap();
    buffer.write(0, b"abc", listener).unwrap();
    let (go, gate) = mpsc::channel();
    queue.launch_host("relax", GEOMETRY, move || gate.recv().unwrap(), listener).unwrap();
    go.send(()).unwrap();
    buffer.release(listener);
    queue.synchronize(listener).unwrap();
}

fn fail_to_allocate(queue: &Queue, listener: Listener) {
    queue.allocate(1 << 60, MemoryKind::Device, PRESSURE, listener).unwrap_err();
}

struct Log {
    wanted: EventMask,
    token: Token,
    lines: Mutex<Vec<String>>,
}

impl Log {
    fn note(&self, moment: &str, context: u64, token: Token) {
        self.lines.lock().unwrap().push(format!("{moment} {context} {}", token.0));
    }
}

impl Sink for Log {
    fn begin(&self, context: u64, _: &Operation<'_>, token: &mut Token) {
        self.note("begin", context, std::mem::replace(token, self.token));
    }

    fn end(&self, context: u64, _: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        self.note(if error.is_some() { "failed" } else { "end" }, context, *token);
    }

    fn completed(&self, context: u64, token: Token, _: Timing) {
        self.note("completed", context, token);
    }
}

impl Audience for Log {
    fn wanted(&self) -> EventMask {
        self.wanted
    }
}

#[test]
fn each_member_of_a_fan_out_gets_its_own_events_and_token() {
    let log = |wanted, token| leak(Log { wanted, token: Token(token), lines: Mutex::default() });
    let (launches, copies) = (log(EventMask::LAUNCH | EventMask::COMPLETION, 1), log(EventMask::COPY, 2));
    let memory = log(EventMask::MEMORY | EventMask::COMPLETION, 3);
    let listener = leak(FanOut::new(&[launches, leak(FanOut::new(&[copies, memory]))])).listener(9);
    let queue = queue(0);
    work(&queue, listener);
    fail_to_allocate(&queue, listener);

    assert_eq!(*launches.lines.lock().unwrap(), ["begin 9 0", "end 9 1", "completed 9 1"]);
    assert_eq!(*copies.lines.lock().unwrap(), ["begin 9 0", "end 9 2"]);
    assert_eq!(
        *memory.lines.lock().unwrap(),
        ["begin 9 0", "end 9 3", "begin 9 0", "end 9 3", "begin 9 0", "failed 9 3"]
    );
}

#[test]
fn spans_are_children_of_the_callers_and_close_with_times_and_errors() {
    static SPANS: Spans = Spans::new(EventMask::all());
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).with_writer(Mutex::new(log.reopen().unwrap())).init();
    let (queue, _step) = (queue(0), tracing::info_span!("step").entered());
    work(&queue, SPANS.listener(5));
    fail_to_allocate(&queue, SPANS.listener(5));

    let log = std::fs::read_to_string(log.path()).unwrap();
    for expected in [
        &["step:allocate{device=0 context=5 bytes=64 address=0x"][..],
        &["step:fill{", "value=0 device_ns="],
        &["step:copy{", "bytes=3", "device_ns="],
        &["step:launch{", "kernel=\"relax\" groups=[2, 3, 1]", "device_ns="],
        &["step:release{", "bytes=64"],
        &["step:wait{device=0 context=5}"],
        &["step:allocate{", "variable=\"pressure\" error="],
    ] {
        let count = log.lines().filter(|line| expected.iter().all(|part| line.contains(part))).count();
        assert_eq!(count, 1, "{expected:?} in\n{log}");
    }
}

fn map_and_copy_between_devices(near: Listener, far: Listener) {
    let lease = lease(1);
    let (own, other, mut data) = (lease.create_queue().unwrap(), queue(2), [1_u8; 32]);
    let mut item = Item::new(HostRange::new(data.as_mut_ptr().expose_provenance(), data.len()).unwrap());
    (item.if_absent, item.label) = (IfAbsent::Create, PRESSURE);
    (item.upload, item.download) = (Transfer::OnChange, Transfer::OnChange);
    let mut batch = Batch::new();
    batch.push(item);
    // SAFETY: `data` outlives the queue's work.
    unsafe {
        lease.data().enter(&mut batch, &own, near).unwrap();
        lease.data().exit(&mut batch, &own, near).unwrap();
    }
    let (source, mut copy) = (Buffer::zeroed(&own, 16, near).unwrap(), Buffer::zeroed(&other, 16, far).unwrap());
    copy.copy_from(0, &source, far).unwrap();
    other.synchronize(far).unwrap();
    source.release(near);
    copy.release(far);
    own.synchronize(near).unwrap();
    // SAFETY: it is refused before any of it runs.
    unsafe { lease.load_image(b"no image", &[], near) }.map(drop).unwrap_err();
}

#[test]
fn a_trace_of_many_threads_and_queues_is_consistent_and_reported() {
    const THREADS: u64 = 100;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("core.trace");
    let trace = leak(TraceFile::create(&path).unwrap());
    std::thread::scope(|scope| (1..=THREADS).for_each(|n| _ = scope.spawn(move || work(&queue(3), trace.listener(n)))));
    map_and_copy_between_devices(trace.listener(1), trace.listener(2));
    fail_to_allocate(&queue(3), trace.listener(0));

    // One thread's two queues finish in the other order than it used them.
    let (slow, fast, (go, gate)) = (queue(3), queue(3), mpsc::channel());
    slow.launch_host("slow", GEOMETRY, move || gate.recv().unwrap(), trace.listener(1)).unwrap();
    work(&fast, trace.listener(2));
    go.send(()).unwrap();
    slow.synchronize(trace.listener(1)).unwrap();
    trace.finish().unwrap();
    work(&fast, trace.listener(2));

    let run = Run::open(std::slice::from_ref(&path)).unwrap();
    let verdict = Verdict::of(&run).unwrap();
    assert!(verdict.violations.is_empty() && verdict.warnings.is_empty(), "{}", verdict.text());
    let report = Report::of(&run).unwrap().text(usize::MAX);
    assert!(report.contains("relax") && report.contains("pressure"), "{report}");

    let events = Vec::from_iter(Trace::open(&path).unwrap().events().unwrap().map(|timed| timed.unwrap().event));
    let count = |activity, phase| events.iter().filter(|it| (it.activity, it.phase) == (activity, phase)).count();
    assert_eq!(count(Activity::Kernel, Phase::Executed) as u64, THREADS + 2);
    assert_eq!([Activity::Download, Activity::PeerCopy].map(|activity| count(activity, Phase::Executed)), [1, 1]);
    assert_eq!([Activity::Initialize, Activity::Load].map(|activity| count(activity, Phase::Instant)), [3, 0]);
}

#[test]
fn a_trace_does_not_replace_a_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "results").unwrap();
    let error = TraceFile::create(&file).map(drop).unwrap_err();
    assert!(error.to_string().contains(&format!("{}: File exists", file.path().display())), "{error}");
    assert_eq!(std::fs::read(&file).unwrap(), b"results");
}

#[test]
fn a_forked_child_leaves_its_parents_trace_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("parent.trace");
    let (trace, mut status) = (TraceFile::create(&path).unwrap(), -1);
    // SAFETY: the child takes no lock that another thread could hold, and ends without running any handler.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(trace.finish().is_err().into()),
            child => libc::waitpid(child, &raw mut status, 0),
        };
    }
    assert_eq!(status, 0);
    assert!(!Trace::open(&path).unwrap().status().is_whole());
}
