//! A brief hold may move no counter, but must act as if it had.

use crate::support::{NOBODY, batch, lease, range_of, read_device, stall, tofrom};
use liboffload::mapping::{Batch, Counter, Item, Lender, Release};
use liboffload::{Buffer, Error, Label, Lease};

// Each test keeps its arrays alive until its queues are idle, which is all that these need.
fn enter(lease: &Lease, batch: &mut Batch) {
    // SAFETY: see above.
    unsafe { lease.data().enter(batch, &lease.borrow_queue().unwrap(), NOBODY) }.unwrap();
}

fn hold(lease: &Lease, batch: &mut Batch) {
    // SAFETY: see above.
    unsafe { lease.data().enter_briefly(batch, &lease.borrow_queue().unwrap(), NOBODY) }.unwrap();
}

fn exit(lease: &Lease, batch: &mut Batch) {
    // SAFETY: see above.
    unsafe { lease.data().exit(batch, &lease.borrow_queue().unwrap(), NOBODY) }.unwrap();
}

/// A batch that holds `items`, and has met them before.
fn held_again(lease: &Lease, items: &[Item]) -> Batch {
    let mut region = batch(items.to_vec());
    hold(lease, &mut region);
    exit(lease, &mut region);
    hold(lease, &mut region);
    region
}

fn fill(lease: &Lease, region: &Batch, value: u8) {
    let (range, queue) = (region.items()[0].range, lease.borrow_queue().unwrap());
    // SAFETY: the region holds the range.
    unsafe { queue.fill(region.translate(0, range.start()).unwrap(), value, range.len(), NOBODY) }.unwrap();
}

#[test]
fn it_keeps_a_range_that_all_others_let_go_and_then_brings_it_back() {
    let (lease, mut data) = (lease(), [1u8; 16]);
    let (whole, half) = (tofrom(range_of(&mut data)), tofrom(range_of(&mut data[8..])));
    enter(&lease, &mut batch([whole]));
    let mut region = held_again(&lease, &[whole, half]);
    exit(&lease, &mut batch([whole]));
    assert_eq!(lease.data().find(whole.range).map(|mapping| mapping.dynamic_count), Some(1));
    fill(&lease, &region, 2);
    exit(&lease, &mut region);
    assert_eq!((data, lease.data().mappings().len()), ([2; 16], 0));
}

#[test]
fn it_forgets_a_range_that_has_been_mapped_anew() {
    let (lease, mut data, mut other) = (lease(), [1u8; 16], [0u8; 16]);
    let (mut item, other) = (tofrom(range_of(&mut data)), tofrom(range_of(&mut other)));
    enter(&lease, &mut batch([item]));
    enter(&lease, &mut batch([item]));
    let mut region = held_again(&lease, &[item]);
    exit(&lease, &mut region);
    item.release = Release::All;
    exit(&lease, &mut batch([item]));
    enter(&lease, &mut batch([other, item]));
    hold(&lease, &mut region);
    assert_eq!(region.translate(0, item.range.start()), lease.data().find(item.range).map(|mapping| mapping.address));
}

#[test]
fn it_stops_a_disassociation_as_a_counted_hold_does() {
    let (lease, mut data) = (lease(), [1u8; 16]);
    let (queue, mut item) = (lease.create_queue().unwrap(), Item::new(range_of(&mut data)));
    let buffer = Buffer::zeroed(&queue, 16, NOBODY).unwrap();
    // SAFETY: the buffer outlives the association.
    unsafe { lease.data().associate(item.range, buffer.address(), Lender::Program, Label::NONE, NOBODY) }.unwrap();
    item.counter = Some(Counter::Structured);
    let mut region = held_again(&lease, &[item]);
    let disassociate = || lease.data().disassociate(item.range.start(), Lender::Program, NOBODY);
    assert!(matches!(disassociate(), Err(Error::AssociationHeld { .. })));
    exit(&lease, &mut region);
    disassociate().unwrap();
}

#[test]
fn it_waits_for_an_upload_on_another_queue() {
    let (lease, mut data) = (lease(), [7u8; 16]);
    let (queue, item) = (lease.create_queue().unwrap(), tofrom(range_of(&mut data)));
    let gate = stall(&queue);
    // SAFETY: see above.
    unsafe { lease.data().enter(&mut batch([item]), &queue, NOBODY) }.unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let address = held_again(&lease, &[item]).translate(0, item.range.start()).unwrap();
            // SAFETY: the first entry still holds the range.
            assert_eq!(unsafe { read_device(&lease.borrow_queue().unwrap(), address, 16) }, [7; 16]);
        });
        std::thread::yield_now();
        drop(gate);
    });
}

#[test]
fn racing_holds_and_exits_leave_nothing_mapped_and_no_write_behind() {
    let (lease, mut data) = (lease(), [0u8; 3]);
    let item = tofrom(range_of(&mut data));
    std::thread::scope(|scope| {
        for own in 0..3 {
            let lease = &lease;
            scope.spawn(move || {
                let (mut outer, mut region) = (batch([item]), batch([item]));
                for round in 1..=255 {
                    enter(lease, &mut outer);
                    for step in 0..4 {
                        hold(lease, &mut region);
                        if step == 2 {
                            exit(lease, &mut outer);
                        }
                        let (byte, queue) =
                            (region.translate(0, item.range.start() + own).unwrap(), lease.borrow_queue().unwrap());
                        // SAFETY: the region holds the range, and the byte is this thread's.
                        unsafe {
                            assert_eq!(read_device(&queue, byte, 1), [round - u8::from(step == 0)]);
                            queue.fill(byte, round, 1, NOBODY).and_then(|()| queue.synchronize(NOBODY)).unwrap();
                        }
                        exit(lease, &mut region);
                    }
                }
            });
        }
    });
    assert_eq!((data, lease.data().mappings().len()), ([255; 3], 0));
}
