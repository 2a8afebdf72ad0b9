//! Devices, leases, queues, memory and images, through the public interface.

mod support;

use liboffload::{Buffer, Error, EventMask, Geometry, Import, Label, Listener, MemoryKind, Platform, mapping};
use std::process::Command;
use support::{Recorder, lease, stall};

const NOBODY: Listener = Listener::NONE;

#[test]
fn a_device_runs_from_its_first_lease_to_its_last() {
    let platform = Platform::with_cpu_devices(2);
    let started = || platform.devices().iter().map(liboffload::Device::is_started).collect::<Vec<_>>();
    assert_eq!(started(), [false, false]);
    let mut leases: Vec<_> = (0..mapping::MAX_LEASES).map(|_| platform.devices()[1].lease().unwrap()).collect();
    assert!(matches!(platform.devices()[1].lease(), Err(Error::TooManyLeases { .. })));
    leases.truncate(1);
    assert_eq!(started(), [false, true]);
    leases.clear();
    assert_eq!(started(), [false, false]);
}

#[test]
fn queued_work_carries_its_listener_to_completion() {
    let (lease, recorder) = (lease(), Recorder::new());
    let queue = lease.create_queue().unwrap();
    let mut buffer = Buffer::zeroed(&queue, 4, NOBODY).unwrap();
    let gate = stall(&queue);
    buffer.fill(1, recorder.listener(EventMask::all(), 1)).unwrap();
    buffer.write(1, &[2], recorder.listener(EventMask::all(), 2)).unwrap();
    buffer.write(2, &[3], recorder.listener(EventMask::FILL | EventMask::COMPLETION, 3)).unwrap();
    assert_eq!(recorder.take(), ["1 begin Fill", "1 end Fill", "2 begin Copy", "2 end Copy"]);

    drop(gate);
    let mut bytes = [0; 4];
    buffer.read(0, &mut bytes, NOBODY).unwrap();
    assert_eq!(bytes, [1, 2, 3, 1]);
    assert_eq!(recorder.take(), ["1 completed 101", "2 completed 102"]);
}

#[test]
fn an_event_orders_queues_of_different_devices() {
    let platform = Platform::with_cpu_devices(2);
    let leases = [0, 1].map(|number| platform.devices()[number].lease().unwrap());
    let [first, second] = [0, 1].map(|number| leases[number].create_queue().unwrap());
    let mut source = Buffer::zeroed(&first, 4, NOBODY).unwrap();
    let mut copy = Buffer::zeroed(&second, 4, NOBODY).unwrap();
    let gate = stall(&first);
    source.fill(9, NOBODY).unwrap();
    copy.copy_from(0, &source, NOBODY).unwrap();
    assert!(!second.record().is_complete());
    drop(gate);
    let mut bytes = [0; 4];
    copy.read(0, &mut bytes, NOBODY).unwrap();
    assert_eq!(bytes, [9; 4]);
}

#[test]
fn released_memory_is_reused_only_after_the_queue_has_passed_the_release() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    let allocate = || queue.allocate(100, MemoryKind::Device, Label::NONE, NOBODY).unwrap();
    let (block, gate) = (allocate(), stall(&queue));
    // SAFETY: nothing uses the block.
    let release = || unsafe { queue.release(block, NOBODY) };
    release().unwrap();
    assert!(matches!(release(), Err(Error::NotAllocated { .. })));
    assert_ne!(allocate(), block);
    drop(gate);
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(allocate(), block);
}

#[test]
fn a_buffer_refuses_what_does_not_fit() {
    let lease = lease();
    let queue = lease.borrow_queue().unwrap();
    let mut buffer = Buffer::zeroed(&queue, 4, NOBODY).unwrap();
    assert!(matches!(buffer.write(3, &[0; 2], NOBODY), Err(Error::OutOfBounds { .. })));
    assert!(matches!(buffer.read(usize::MAX, &mut [0; 2], NOBODY), Err(Error::OutOfBounds { .. })));
}

fn image() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (folder.path().join("image.c"), folder.path().join("image.so"));
    let code = "long total; long bonus(void);
        void add(long a, long b, long c, long d, long e, long f, long g) { total += a + b + c + d + e + f * g + bonus(); }";
    std::fs::write(&source, code).unwrap();
    let status = Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status().unwrap();
    assert!(status.success());
    std::fs::read(library).unwrap()
}

#[test]
fn each_load_of_an_image_has_its_own_variables() {
    extern "C" fn bonus() -> i64 {
        1000
    }
    let (lease, other_device, bytes) = (lease(), lease(), image());
    let queue = lease.create_queue().unwrap();
    let imports = [Import { name: "bonus", function: bonus as *const () as usize }];
    // SAFETY: the image has no constructors, and the import has the type that it declares.
    let images = [(); 2].map(|()| unsafe { lease.load_image(&bytes, &imports, NOBODY) }.unwrap());
    let kernel = images[1].kernel("add").unwrap();
    // SAFETY: the kernel takes seven integers.
    let launch = |queue: &liboffload::Queue| unsafe {
        queue.launch(&kernel, Geometry::default(), &[1, 2, 3, 4, 5, 6, 7], NOBODY)
    };
    launch(&queue).unwrap();
    assert!(matches!(launch(&other_device.borrow_queue().unwrap()), Err(Error::WrongDevice { .. })));

    // SAFETY: `total` has eight bytes.
    let totals = images
        .each_ref()
        .map(|image| unsafe { support::read_device(&queue, image.global("total").unwrap().address, 8) });
    assert_eq!(totals, [0i64, 1057].map(i64::to_ne_bytes));
    assert!(matches!(images[0].kernel("printf"), Err(Error::MissingSymbol { .. })));
}

#[test]
fn a_foreign_or_damaged_image_is_refused() {
    let (platform, mut bytes) = (Platform::with_cpu_devices(1), image());
    let lease = platform.devices()[0].lease().unwrap();
    // SAFETY: none of these loads gets as far as running code.
    let refusal = |bytes: &[u8]| unsafe { lease.load_image(bytes, &[], NOBODY) }.err().unwrap().to_string();
    assert!(refusal(&bytes[..bytes.len() / 2]).contains("is damaged"));
    assert!(refusal(&bytes).contains("undefined symbol: bonus"));
    bytes[18] = 190;
    let foreign = platform.devices()[0].check_image(&bytes).unwrap_err().to_string();
    assert_eq!(foreign, "device 0 cannot run an image for NVIDIA GPUs; it needs an image for x86_64");
}
