//! Copies of every size, between every kind of place, on both kinds of queue.

use crate::support::{NOBODY, lease, on_both_queues, range_of, read_device, stall};
use liboffload::{Buffer, DeviceKind, Label, Place, Platform, Queue};

/// On both sides of the sizes at which a GPU's copies take another path.
const SIZES: [usize; 6] = [0, 1, 4099, 256 << 10, (256 << 10) + 1, (2 << 20) + 5];

fn pattern(bytes: usize, seed: u8) -> Vec<u8> {
    (0..bytes).map(|index| (index % 251) as u8 ^ seed).collect()
}

fn host(data: &mut [u8]) -> Place {
    Place::Host(range_of(data).start())
}

fn device(queue: &Queue, buffer: &Buffer<'_>) -> Place {
    Place::Device(queue.device(), buffer.address())
}

fn copy(queue: &Queue, to: Place, from: Place, bytes: usize) {
    // SAFETY: each test keeps its memory until its queues are idle.
    unsafe { queue.copy(to, from, bytes, Label::NONE, NOBODY) }.unwrap();
}

fn contents(buffer: &Buffer<'_>) -> Vec<u8> {
    let mut bytes = vec![0; buffer.len()];
    buffer.read(0, &mut bytes, NOBODY).unwrap();
    bytes
}

#[test]
fn bytes_go_through_the_host_and_back_in_order() {
    on_both_queues(|queue| {
        for bytes in SIZES {
            let [first, second] = [(); 2].map(|()| Buffer::zeroed(queue, bytes, NOBODY).unwrap());
            let [mut source, mut middle, mut other, mut end] = [1, 2, 3, 4].map(|seed| pattern(bytes, seed));
            copy(queue, device(queue, &first), host(&mut source), bytes);
            copy(queue, host(&mut middle), device(queue, &first), bytes);
            copy(queue, device(queue, &second), host(&mut middle), bytes);
            copy(queue, host(&mut other), device(queue, &second), bytes);
            copy(queue, host(&mut end), host(&mut other), bytes);
            queue.synchronize(NOBODY).unwrap();
            assert!(end == source, "{bytes} bytes");
        }
    });
}

#[test]
fn the_last_download_to_some_bytes_wins() {
    on_both_queues(|queue| {
        let [mut small, mut large] = [8, 1 << 20].map(|bytes| Buffer::zeroed(queue, bytes, NOBODY).unwrap());
        small.fill(1, NOBODY).unwrap();
        large.fill(2, NOBODY).unwrap();
        for (order, first_byte) in [([&small, &large], 2), ([&large, &small], 1)] {
            let mut data = vec![0; large.len()];
            order.iter().for_each(|buffer| copy(queue, host(&mut data), device(queue, buffer), buffer.len()));
            queue.synchronize(NOBODY).unwrap();
            assert_eq!([data[0], data[8]], [first_byte, 2]);
        }
    });
}

#[test]
fn a_write_takes_its_bytes_at_once() {
    on_both_queues(|queue| {
        let mut buffers = SIZES.map(|bytes| Buffer::zeroed(queue, bytes, NOBODY).unwrap());
        for round in 0..3 {
            buffers.iter_mut().for_each(|buffer| buffer.write(0, &pattern(buffer.len(), round), NOBODY).unwrap());
        }
        assert!(buffers.iter().all(|buffer| contents(buffer) == pattern(buffer.len(), 2)));
    });
}

#[test]
fn a_copy_may_overlap_its_source() {
    on_both_queues(|queue| {
        for (to, from) in [(100, 0), (0, 100), (7, 7)] {
            let (mut buffer, mut expected) = (Buffer::zeroed(queue, 5000, NOBODY).unwrap(), pattern(5000, 0));
            buffer.write(0, &expected, NOBODY).unwrap();
            copy(queue, device(queue, &buffer).offset(to), device(queue, &buffer).offset(from), 4900);
            expected.copy_within(from..from + 4900, to);
            assert!(contents(&buffer) == expected);
        }
    });
}

#[test]
fn bytes_go_to_and_from_every_other_device() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    // Only the isolated device's own run of the suite has a helper.
    let kinds = DeviceKind::ALL.iter().filter(|&&kind| kind != DeviceKind::Isolated || kind == lease.device().kind());
    let all = kinds.filter_map(|&kind| Platform::of(kind).ok()).flat_map(Platform::devices);
    for other in all.filter(|other| other.id() != lease.device() && other.id().index() < 2) {
        let other_lease = other.lease().unwrap();
        let other_queue = other_lease.create_queue().unwrap();
        let [mut start, mut end] = [(); 2].map(|()| Buffer::zeroed(&queue, 70_000, NOBODY).unwrap());
        let mut middle = Buffer::zeroed(&other_queue, 70_000, NOBODY).unwrap();
        start.write(0, &pattern(70_000, 9), NOBODY).unwrap();
        middle.copy_from(0, &start, NOBODY).unwrap();
        end.copy_from(0, &middle, NOBODY).unwrap();
        assert!(contents(&end) == pattern(70_000, 9), "through {}", other.id());
    }
}

#[test]
fn a_download_does_not_make_its_submitter_wait() {
    let (lease, mut data) = (lease(), [9u8; 64]);
    let [held, queue] = [(); 2].map(|()| lease.create_queue().unwrap());
    let buffer = Buffer::zeroed(&queue, data.len(), NOBODY).unwrap();
    let gate = stall(&held);
    queue.wait_for(&held.record());
    copy(&queue, host(&mut data), device(&queue, &buffer), buffer.len());
    let done = queue.record();
    assert!(!done.is_complete());
    drop(gate);
    done.wait();
    assert_eq!((data, done.outcome().is_ok()), ([0; 64], true));
}

#[test]
fn pinned_memory_is_copied_like_any_other() {
    let (lease, mut data) = (lease(), pattern(1 << 20, 5));
    let (queue, range) = (lease.create_queue().unwrap(), range_of(&mut data));
    let buffer = Buffer::zeroed(&queue, data.len(), NOBODY).unwrap();
    // SAFETY: the data outlives its pinning, and the buffer has that many bytes.
    unsafe {
        lease.pin(range).unwrap();
        copy(&queue, device(&queue, &buffer), host(&mut data), buffer.len());
        lease.unpin(range.start()).unwrap();
        assert!(read_device(&queue, buffer.address(), buffer.len()) == data);
    }
}
