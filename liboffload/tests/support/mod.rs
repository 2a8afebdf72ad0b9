//! What the core's tests share.
#![allow(dead_code, reason = "each test file uses a part")]

use liboffload::mapping::{Batch, IfAbsent, Item, Transfer};
use liboffload::{
    DevicePtr, Error, EventMask, HostRange, Label, Lease, Listener, Operation, Place, Platform, Queue, Sink, Timing,
    Token,
};
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

/// A lease on a device that no other test uses.
pub(crate) fn lease() -> Lease {
    Platform::with_cpu_devices(1).devices()[0].lease().unwrap()
}

pub(crate) fn range_of<T>(data: &mut [T]) -> HostRange {
    HostRange::new(data.as_mut_ptr().expose_provenance(), size_of_val(data)).unwrap()
}

pub(crate) fn tofrom(range: HostRange) -> Item {
    let mut item = Item::new(range);
    (item.if_absent, item.upload, item.download) = (IfAbsent::Create, Transfer::OnChange, Transfer::OnChange);
    item
}

pub(crate) fn batch(items: impl IntoIterator<Item = Item>) -> Batch {
    let mut batch = Batch::new();
    items.into_iter().for_each(|item| _ = batch.push(item));
    batch
}

/// # Safety
/// `address` must be valid for `bytes`.
pub(crate) unsafe fn read_device(queue: &Queue, address: DevicePtr, bytes: usize) -> Vec<u8> {
    let mut data = vec![0; bytes];
    let (to, from) = (Place::Host(range_of(&mut data).start()), Place::Device(queue.device(), address));
    // SAFETY: the caller vouches for the source, and `data` outlives the wait.
    unsafe { queue.copy(to, from, bytes, Label::NONE, Listener::NONE) }.unwrap();
    queue.synchronize(Listener::NONE).unwrap();
    data
}

/// Holds up a queue until the result is dropped.
pub(crate) fn stall(queue: &Queue) -> Sender<()> {
    let (gate, opened) = channel();
    queue.then(move || _ = opened.recv());
    gate
}

type Hook = Box<dyn Fn(&Operation<'_>) + Send + Sync>;

/// Writes down what it hears, as lines such as `7 begin Copy`.
#[derive(Default)]
pub(crate) struct Recorder {
    lines: Mutex<Vec<String>>,
    on_begin: Option<Hook>,
}

impl Recorder {
    pub(crate) fn new() -> &'static Self {
        Box::leak(Box::default())
    }

    pub(crate) fn calling(hook: impl Fn(&Operation<'_>) + Send + Sync + 'static) -> &'static Self {
        Box::leak(Box::new(Self { on_begin: Some(Box::new(hook)), ..Self::default() }))
    }

    pub(crate) fn listener(&'static self, wanted: EventMask, context: u64) -> Listener {
        Listener::new(self, wanted, context)
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.lines.lock().unwrap())
    }

    /// The names of the operations that have ended.
    pub(crate) fn take_ended(&self) -> Vec<String> {
        self.take().iter().filter_map(|line| Some(line.split_once(" end ")?.1.to_owned())).collect()
    }

    fn write(&self, context: u64, moment: &str, operation: &Operation<'_>, suffix: &str) {
        let name: String = format!("{operation:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        self.lines.lock().unwrap().push(format!("{context} {moment} {name}{suffix}"));
    }
}

impl Sink for Recorder {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        token.0 = context + 100;
        self.write(context, "begin", operation, "");
        self.on_begin.iter().for_each(|hook| hook(operation));
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        assert_eq!(token.0, context + 100);
        self.write(context, "end", operation, if error.is_some() { " failed" } else { "" });
    }

    fn completed(&self, context: u64, token: Token, timing: Timing) {
        assert!(timing.start <= timing.end);
        self.lines.lock().unwrap().push(format!("{context} completed {}", token.0));
    }
}
