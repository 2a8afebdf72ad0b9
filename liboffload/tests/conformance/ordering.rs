//! What a queue waits for when another has unfinished work on the same range, and what it does not wait for.

use crate::mapping::{enter, exit, on_device, update};
use crate::support::{NOBODY, batch, lease, range_of, stall, tofrom};
use liboffload::mapping::{Attach, Attachment, Batch, Item, Presence, Release, Transfer};
use liboffload::{HostRange, Lease, Queue};

fn lookup(address: usize) -> Item {
    let mut item = Item::new(HostRange::at(address));
    item.counter = None;
    item
}

/// Runs `kernel` between the entry and the exit of a construct.
fn construct(lease: &Lease, queue: &Queue, mut batch: Batch, kernel: impl FnOnce(&Batch)) {
    // SAFETY: each test keeps its arrays until its queues are idle.
    unsafe {
        lease.data().enter_briefly(&mut batch, queue, NOBODY).unwrap();
        kernel(&batch);
        lease.data().exit(&mut batch, queue, NOBODY).unwrap();
    }
}

fn attaching(pointer: usize, target: HostRange) -> Batch {
    let mut batch = batch([tofrom(target)]);
    batch.attach(Attachment::new(pointer, target.start(), Attach::Counted));
    batch
}

/// Whether the queue is still busy after it has had time to finish.
fn is_held_up(queue: &Queue) -> bool {
    let done = queue.record();
    (0..20).all(|_| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        !done.is_complete()
    })
}

#[test]
fn a_pointer_into_a_section_or_to_its_base_waits_for_its_arrival_and_delays_its_release() {
    for (offset, presence) in [(20, Presence::Present), (0, Presence::Nearby)] {
        let (lease, mut data) = (lease(), [1u8; 32]);
        let (base, mut section) = (range_of(&mut data).start(), tofrom(range_of(&mut data[16..])));
        section.base = base;
        let [owner, user] = [(); 2].map(|()| lease.create_queue().unwrap());
        let arrival = stall(&owner);
        enter(&lease, &owner, &[section], NOBODY).unwrap();
        let mut kernel = None;
        construct(&lease, &user, batch([lookup(base + offset)]), |batch| {
            assert!(batch.presence(0) == presence && is_held_up(&user));
            kernel = Some(stall(&user));
        });
        drop(arrival);
        owner.synchronize(NOBODY).unwrap();
        exit(&lease, &owner, &[section], NOBODY);
        assert!(is_held_up(&owner));
    }
}

#[test]
fn memory_that_a_construct_only_points_into_lasts_until_its_kernel_has_run() {
    let (lease, mut data) = (lease(), [[1u8; 64]; 2]);
    let [first, second] = data.each_mut().map(|data| tofrom(range_of(data)));
    let (blocking, queue) = (lease.borrow_queue().unwrap(), lease.create_queue().unwrap());
    enter(&lease, &blocking, &[first], NOBODY).unwrap();
    blocking.synchronize(NOBODY).unwrap();
    construct(&lease, &queue, batch([lookup(first.range.start())]), |batch| {
        exit(&lease, &blocking, &[first], NOBODY);
        blocking.synchronize(NOBODY).unwrap();
        enter(&lease, &blocking, &[second], NOBODY).unwrap();
        blocking.synchronize(NOBODY).unwrap();
        // SAFETY: the construct keeps the memory.
        unsafe { queue.fill(batch.translate(0, first.range.start()).unwrap(), 2, 64, NOBODY) }.unwrap();
    });
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(on_device(&lease, second.range), [1; 64]);
}

#[test]
fn attaching_waits_for_a_queued_copy_of_the_pointer_but_not_for_a_kernel() {
    let (lease, mut target) = (lease(), [1u8; 8]);
    let target = range_of(&mut target);
    let mut record = [target.start(); 2];
    let whole = tofrom(range_of(&mut record));
    let [first, second] = [(); 2].map(|()| lease.create_queue().unwrap());
    enter(&lease, &first, &[whole], NOBODY).unwrap();
    first.synchronize(NOBODY).unwrap();
    let attach = |offset| {
        // SAFETY: the arrays outlive the queues.
        unsafe { lease.data().enter(&mut attaching(whole.range.start() + offset, target), &second, NOBODY) }.unwrap();
    };
    let kernel = stall(&first);
    construct(&lease, &first, batch([whole]), |_| ());
    attach(0);
    second.synchronize(NOBODY).unwrap();

    let mut download = whole;
    download.upload = Transfer::Never;
    update(&lease, &first, download, NOBODY);
    attach(8);
    assert!(is_held_up(&second));
    drop(kernel);
    second.synchronize(NOBODY).unwrap();
    assert_eq!(record, [target.start(); 2]);
}

#[test]
fn the_last_detach_waits_for_the_kernels_of_the_earlier_ones() {
    let (lease, mut target) = (lease(), [1u8; 8]);
    let target = range_of(&mut target);
    let mut record = [target.start()];
    let pointer = range_of(&mut record);
    let [first, second] = [(); 2].map(|()| lease.create_queue().unwrap());
    enter(&lease, &first, &[tofrom(pointer), tofrom(target)], NOBODY).unwrap();
    // One batch that names a pointer twice counts it twice.
    let mut twice = attaching(pointer.start(), target);
    twice.attach(Attachment::new(pointer.start(), target.start(), Attach::Counted));
    // SAFETY: the arrays outlive the queues.
    unsafe { lease.data().enter(&mut twice, &first, NOBODY) }.unwrap();
    let detach = |queue| lease.data().detach(pointer.start(), target.start(), Release::One, queue, NOBODY).unwrap();
    first.synchronize(NOBODY).unwrap();

    let kernel = stall(&first);
    detach(&first);
    detach(&second);
    assert!(is_held_up(&second));
    drop(kernel);
    second.synchronize(NOBODY).unwrap();
    assert_eq!(on_device(&lease, pointer), target.start().to_ne_bytes());
}
