//! Several listeners on one call, and how long a listener has to last.

use crate::images::{image, load};
use crate::support::{NOBODY, Recorder, kind, lease, on_both_queues, stall};
use liboffload::{
    Buffer, Completion, DeviceKind, Error, EventMask, Geometry, Listen, ListenerRef, OperationId, OperationInfo,
    QueueId, Token,
};
use std::sync::{Arc, Mutex};

/// Lines such as `a begin COPY`.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn write(&self, line: String) {
        self.0.lock().unwrap().push(line);
    }

    /// The completions, which may come at any time, and the other lines.
    fn take(&self) -> (Vec<String>, Vec<String>) {
        self.0.lock().unwrap().drain(..).partition(|line| line.contains("completed"))
    }
}

/// Its token is its name.
struct Named {
    name: char,
    log: Log,
    seen: Mutex<Vec<(OperationId, Option<QueueId>)>>,
}

impl Named {
    fn new(name: char, log: &Log) -> Self {
        Self { name, log: log.clone(), seen: Mutex::default() }
    }

    fn wanting(&self, mask: EventMask) -> ListenerRef<'_> {
        ListenerRef::borrowing(self, mask)
    }

    fn line(&self, moment: &str, info: &OperationInfo<'_>) -> String {
        format!("{} {moment} {}", self.name, info.operation.kind().iter_names().next().unwrap().0)
    }
}

impl Listen for Named {
    fn begin(&self, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion> {
        assert_eq!(std::mem::replace(token, Token(self.name.into())), Token(0));
        self.seen.lock().unwrap().push((info.id, info.queue));
        self.log.write(self.line("begin", info));
        let (log, line) = (self.log.clone(), self.line("completed", info));
        Some(Completion::new(move |_| log.write(line)))
    }

    fn end(&self, info: &OperationInfo<'_>, token: Token, error: Option<&Error>) {
        assert_eq!(token, Token(self.name.into()));
        assert_eq!(self.seen.lock().unwrap().last(), Some(&(info.id, info.queue)));
        self.log.write(self.line(if error.is_some() { "failed" } else { "end" }, info));
    }
}

#[test]
fn each_listener_has_its_own_mask_and_token_and_they_nest() {
    on_both_queues(|queue| {
        let (log, sink) = (Log::default(), Recorder::new());
        let [a, b, c, d] = ['a', 'b', 'c', 'd'].map(|name| Named::new(name, &log));
        let inner = [b.wanting(EventMask::COPY), NOBODY, c.wanting(EventMask::COPY | EventMask::FILL)];
        let outer = [
            a.wanting(EventMask::COPY | EventMask::FILL),
            sink.listener(EventMask::FILL | EventMask::COMPLETION, 1),
            ListenerRef::all(&inner),
            d.wanting(EventMask::COPY),
        ];
        let (all, mut buffer) = (ListenerRef::all(&outer), Buffer::zeroed(queue, 4, NOBODY).unwrap());
        buffer.fill(1, all).unwrap();
        buffer.write(0, &[2], all).unwrap();
        queue.synchronize(all).unwrap();

        let lines = |names: &str, rest: &str| Vec::from_iter(names.chars().map(|name| format!("{name} {rest}")));
        let (completions, others) = log.take();
        let [fill, copy] = [[("ac", "begin FILL"), ("ca", "end FILL")], [("abcd", "begin COPY"), ("dcba", "end COPY")]]
            .map(|pair| pair.map(|(names, rest)| lines(names, rest)).concat());
        assert_eq!(others, [fill, copy].concat());
        assert_eq!(completions, [lines("ac", "completed FILL"), lines("abcd", "completed COPY")].concat());
        let mut heard = sink.take();
        heard.sort();
        assert_eq!(heard, ["1 begin Fill", "1 completed 101", "1 end Fill"]);
    });
}

#[test]
fn all_listeners_get_an_operations_one_id_and_its_queue() {
    let (lease, log) = (lease(), Log::default());
    let queues = [(); 2].map(|()| lease.create_queue().unwrap());
    let [a, b] = ['a', 'b'].map(|name| Named::new(name, &log));
    let each = [a.wanting(EventMask::all()), b.wanting(EventMask::all())];
    for queue in &queues {
        Buffer::zeroed(queue, 4, ListenerRef::all(&each)).unwrap().release(ListenerRef::all(&each));
        queue.synchronize(ListenerRef::all(&each)).unwrap();
    }
    load(&lease, &image()).unwrap().unload(ListenerRef::all(&each));

    let seen = a.seen.into_inner().unwrap();
    assert_eq!(seen, b.seen.into_inner().unwrap());
    assert!(seen.is_sorted_by(|earlier, later| earlier.0 < later.0));
    let [first, second] = queues.each_ref().map(|queue| Some(queue.id()));
    assert_ne!(first, second);
    assert_eq!(Vec::from_iter(seen.iter().map(|&(_, queue)| queue)), [&[first; 4][..], &[second; 4], &[None]].concat());
    assert_eq!(log.take().0, ["a completed FILL", "b completed FILL"].repeat(2), "only device work is completed");
}

#[test]
fn queued_work_completes_after_its_listener_is_gone() {
    let (lease, log) = (lease(), Log::default());
    let queue = lease.create_queue().unwrap();
    let (mut buffer, gate) = (Buffer::zeroed(&queue, 4, NOBODY).unwrap(), stall(&queue));
    for name in ['a', 'b'] {
        buffer.fill(1, Named::new(name, &log).wanting(EventMask::FILL)).unwrap();
    }
    assert!(log.take().0.is_empty());
    drop(gate);
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(log.take().0, ["a completed FILL", "b completed FILL"]);
    assert_eq!(Arc::strong_count(&log.0), 1);
}

/// A CPU device refuses no work.
#[test]
#[ignore = "back_ends runs it"]
fn a_refused_operations_completion_is_dropped() {
    assert_ne!(kind(), DeviceKind::Cpu);
    let (lease, log) = (lease(), Log::default());
    let kernel = load(&lease, &image()).unwrap().kernel("add").unwrap();
    let (blocking, concurrent) = (lease.borrow_queue().unwrap(), lease.create_queue().unwrap());
    let gate = stall(&concurrent);
    // Too many threads for a GPU, and too many arguments for an isolated device.
    let geometry = Geometry { threads: [1 << 20, 1, 1], ..Geometry::default() };
    let was_accepted = [&*blocking, &concurrent].map(|queue| {
        // SAFETY: the kernel takes integers, and does not run.
        unsafe { queue.launch(&kernel, geometry, &[0; 10_000], Named::new('a', &log).wanting(EventMask::LAUNCH)) }
            .is_ok()
    });
    drop(gate);
    assert!(was_accepted == [false, true] && concurrent.synchronize(NOBODY).is_err());
    let (completions, others) = log.take();
    assert_eq!(others, ["a begin LAUNCH", "a failed LAUNCH", "a begin LAUNCH", "a end LAUNCH"]);
    assert!(completions.is_empty() && Arc::strong_count(&log.0) == 1);
}
