//! Devices, leases, queues, events and memory.

use crate::support::{NOBODY, Recorder, is_gpu, kind, lease, leases, on_both_queues, stall, with_devices};
use liboffload::{Buffer, Device, Error, EventMask, Label, MemoryKind, Timing, mapping};
use std::sync::mpsc::channel;

#[test]
fn a_device_runs_from_its_first_lease_to_its_last() {
    with_devices(|devices| {
        let (device, started) = (&devices[0], || devices.iter().filter(|device| Device::is_started(device)).count());
        assert_eq!((started(), device.id().kind(), device.info().kind), (0, kind(), kind()));
        let mut leases: Vec<_> = (0..mapping::MAX_LEASES).map(|_| device.lease().unwrap()).collect();
        assert!(matches!(device.lease(), Err(Error::TooManyLeases { .. })));
        leases.truncate(1);
        assert!(started() == 1 && device.is_started());
        leases.clear();
        assert_eq!(started(), 0);
    });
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
    let leases = leases();
    let [first, second] = [0, 1].map(|number| leases[number].create_queue().unwrap());
    let mut source = Buffer::zeroed(&first, 4, NOBODY).unwrap();
    let mut copy = Buffer::zeroed(&second, 4, NOBODY).unwrap();
    let gate = stall(&first);
    source.fill(9, NOBODY).unwrap();
    second.wait_for(&first.record());
    assert!(!second.record().is_complete());
    drop(gate);
    copy.copy_from(0, &source, NOBODY).unwrap();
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

#[test]
fn device_times_are_in_order_and_on_the_hosts_clock() {
    on_both_queues(|queue| {
        let (recorder, mut buffer) = (Recorder::new(), Buffer::zeroed(queue, 1 << 20, NOBODY).unwrap());
        let before = Timing::now();
        (0..20).for_each(|value| buffer.fill(value, recorder.listener(EventMask::all(), 0)).unwrap());
        queue.synchronize(NOBODY).unwrap();
        let timings = recorder.timings.lock().unwrap();
        assert!(timings.len() == 20 && before <= timings[0].start && timings.iter().any(|one| one.start < one.end));
        assert!(timings.windows(2).all(|pair| pair[0].end <= pair[1].start), "{timings:?}");
    });
}

#[test]
fn a_step_on_the_host_comes_between_the_work_around_it() {
    on_both_queues(|queue| {
        let block = queue.allocate(1, MemoryKind::Host, Label::NONE, NOBODY).unwrap();
        let (report, seen) = channel();
        // SAFETY: the host can reach the byte, and each use of it is ordered on the queue.
        unsafe {
            for value in [1, 2] {
                let report = report.clone();
                queue.fill(block, value, 1, NOBODY).unwrap();
                queue.then(move || report.send(std::ptr::with_exposed_provenance::<u8>(block.0).read()).unwrap());
            }
            queue.release(block, NOBODY).unwrap();
        }
        assert_eq!([seen.recv(), seen.recv()], [Ok(1), Ok(2)]);
    });
}

#[test]
fn an_event_completes_if_it_is_only_polled() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    let _buffer = Buffer::zeroed(&queue, 64, NOBODY).unwrap();
    let (event, deadline) = (queue.record(), Timing::now() + 60_000_000_000);
    while !event.is_complete() {
        assert!(Timing::now() < deadline);
        std::thread::yield_now();
    }
}

#[test]
fn memory_that_a_queue_has_yet_to_release_is_there_when_it_is_needed() {
    let lease = lease();
    // A CPU device draws on the host's virtual memory, which does not run out like this.
    let Some(free) = lease.free_bytes() else { return assert!(!is_gpu()) };
    let [first, second] = [(); 2].map(|()| lease.create_queue().unwrap());
    let most = free as usize / 100 * 90;
    for queue in [&first, &second, &first] {
        let block = queue.allocate(most, MemoryKind::Device, Label::NONE, NOBODY).unwrap();
        let more = queue.allocate(most, MemoryKind::Device, Label::NONE, NOBODY);
        assert!(matches!(more, Err(Error::OutOfMemory { .. })));
        // SAFETY: the block has that byte, and is released after it is filled.
        unsafe { queue.fill(block, 1, 1, NOBODY).and_then(|()| queue.release(block, NOBODY)) }.unwrap();
    }
}

#[test]
fn a_gpus_stream_can_be_shared_with_other_code() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    let Some(stream) = queue.native() else { return assert_eq!((is_gpu(), lease.native()), (false, None)) };
    // SAFETY: the stream is this device's, and outlives the second queue.
    let adopted = unsafe { lease.adopt_queue(stream) }.unwrap();
    let mut buffer = Buffer::zeroed(&queue, 4, NOBODY).unwrap();
    buffer.fill(1, NOBODY).unwrap();
    // SAFETY: both queues are one stream, on which the release comes later.
    unsafe { adopted.fill(buffer.address(), 2, 2, NOBODY) }.unwrap();
    let mut bytes = [0; 4];
    buffer.read(0, &mut bytes, NOBODY).unwrap();
    assert_eq!((bytes, adopted.native()), ([2, 2, 1, 1], Some(stream)));
}
