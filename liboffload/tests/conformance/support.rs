//! What the tests share.

use liboffload::mapping::{Batch, IfAbsent, Item, Transfer};
use liboffload::{
    Device, DeviceKind, DevicePtr, Error, EventMask, HostRange, Label, Lease, Listener, Operation, Place, Platform,
    Queue, Sink, Timing, Token,
};
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

pub(crate) const KIND_SETTING: &str = "CONFORMANCE_KIND";
pub(crate) const NOBODY: Listener = Listener::NONE;

pub(crate) fn kind() -> DeviceKind {
    let named = |name: String| *DeviceKind::ALL.iter().find(|kind| kind.name() == name).expect("it names a kind");
    std::env::var(KIND_SETTING).map_or(DeviceKind::Cpu, named)
}

pub(crate) fn is_gpu() -> bool {
    with_device(|device| device.info().gpu.is_some())
}

/// Hands out devices that no other test is using.
pub(crate) fn with_devices<T>(work: impl FnOnce(&[Device]) -> T) -> T {
    match kind() {
        DeviceKind::Cpu => work(Platform::with_cpu_devices(2).devices()),
        kind => work(Platform::of(kind).unwrap().devices()),
    }
}

pub(crate) fn with_device<T>(work: impl FnOnce(&Device) -> T) -> T {
    with_devices(|devices| work(&devices[0]))
}

/// For a test whose queue or graph another thread releases, since the next test may need the device stopped.
pub(crate) fn await_stopped() {
    while with_device(Device::is_started) {
        std::thread::yield_now();
    }
}

pub(crate) fn lease() -> Lease {
    with_device(|device| device.lease().unwrap())
}

/// On two devices, of which the second is a CPU device if the machine has only one GPU.
pub(crate) fn leases() -> [Lease; 2] {
    let spare = Platform::with_cpu_devices(1);
    with_devices(|devices| {
        [&devices[0], devices.get(1).unwrap_or(&spare.devices()[0])].map(|device| device.lease().unwrap())
    })
}

pub(crate) fn on_both_queues(test: impl Fn(&Queue)) {
    let lease = lease();
    test(&lease.borrow_queue().unwrap());
    test(&lease.create_queue().unwrap());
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
    pub(crate) timings: Mutex<Vec<Timing>>,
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
        if let Some(hook) = &self.on_begin {
            hook(operation);
        }
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        assert_eq!(token.0, context + 100);
        self.write(context, "end", operation, if error.is_some() { " failed" } else { "" });
    }

    fn completed(&self, context: u64, token: Token, timing: Timing) {
        assert!(timing.start <= timing.end && timing.end <= Timing::now());
        self.timings.lock().unwrap().push(timing);
        self.lines.lock().unwrap().push(format!("{context} completed {}", token.0));
    }
}
