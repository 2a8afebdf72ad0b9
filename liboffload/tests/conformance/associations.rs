//! An association that ends while another lease holds its range.

use crate::mapping::{enter, exit, fill, on_device};
use crate::support::{NOBODY, Recorder, batch, range_of, stall, tofrom, with_device};
use liboffload::mapping::{Item, Lender};
use liboffload::{DevicePtr, Error, EventMask, HostRange, Label, Lease, MemoryKind};

const BLOCK_BYTES: usize = 64;

fn two_leases() -> [Lease; 2] {
    with_device(|device| [(); 2].map(|()| device.lease().unwrap()))
}

fn allocate(lease: &Lease, value: u8) -> DevicePtr {
    let queue = lease.borrow_queue().unwrap();
    let block = queue.allocate(BLOCK_BYTES, MemoryKind::Device, Label::NONE, NOBODY).unwrap();
    // SAFETY: the block has that size.
    unsafe { queue.fill(block, value, BLOCK_BYTES, NOBODY) }.unwrap();
    block
}

fn release(lease: &Lease, block: DevicePtr) {
    // SAFETY: the block is from `allocate`, and the tests use it afterwards only through an association.
    unsafe { lease.borrow_queue().unwrap().release(block, NOBODY) }.unwrap();
}

fn associate(lease: &Lease, range: HostRange, address: DevicePtr) {
    // SAFETY: each test passes memory that is large enough, and alive now.
    unsafe { lease.data().associate(range, address, Lender::Program, Label::NONE, NOBODY) }.unwrap();
}

fn disassociate(lease: &Lease, range: HostRange) -> liboffload::Result<DevicePtr> {
    lease.data().disassociate(range.start(), Lender::Program, NOBODY)
}

/// `let_go` ends the first lease's association with the inside of a block, and releases that block.
fn check_that_the_other_lease_keeps_the_data(let_go: impl FnOnce(Lease, HostRange, DevicePtr)) {
    let ([owner, other], mut data) = (two_leases(), [0u8; 16]);
    let (item, block) = (tofrom(range_of(&mut data)), allocate(&owner, 7));
    associate(&owner, item.range, block.offset(32));
    enter(&other, &other.borrow_queue().unwrap(), &[item], NOBODY).unwrap();

    let_go(owner, item.range, block);
    assert_ne!(allocate(&other, 9), block);
    assert_eq!(on_device(&other, item.range), [7; 16]);

    let recorder = Recorder::new();
    exit(&other, &other.borrow_queue().unwrap(), &[item], recorder.listener(EventMask::all(), 0));
    assert_eq!(recorder.take_ended(), ["Copy", "Unmap"]);
    assert_eq!((data, other.data().mappings().len()), ([7; 16], 0));
    assert_eq!(allocate(&other, 9), block, "the block was never freed");
}

#[test]
fn the_end_of_a_lease_leaves_the_range_and_its_memory_to_another() {
    check_that_the_other_lease_keeps_the_data(|owner, _, block| {
        let recorder = Recorder::new();
        release(&owner, block);
        owner.give_back(recorder.listener(EventMask::all(), 0));
        assert_eq!(recorder.take_ended(), ["Disassociate"]);
    });
}

#[test]
fn a_disassociation_leaves_the_range_and_its_memory_to_another_lease() {
    check_that_the_other_lease_keeps_the_data(|owner, range, block| {
        assert_eq!(disassociate(&owner, range).unwrap(), block.offset(32));
        assert!(matches!(disassociate(&owner, range), Err(Error::NotAssociated { .. })));
        release(&owner, block);
    });
}

#[test]
fn a_lease_that_ends_alone_takes_its_association_and_frees_the_memory() {
    let ([owner, other], mut data) = (two_leases(), [0u8; 16]);
    let (block, recorder) = (allocate(&owner, 7), Recorder::new());
    associate(&owner, range_of(&mut data), block);
    release(&owner, block);
    owner.give_back(recorder.listener(EventMask::all(), 0));
    assert_eq!(recorder.take_ended(), ["Disassociate"]);
    assert_eq!((other.data().mappings().len(), allocate(&other, 9)), (0, block));
}

#[test]
fn each_lease_ends_only_its_own_association() {
    let ([first, second], mut data) = (two_leases(), [0u8; 16]);
    let (range, block) = (range_of(&mut data), allocate(&first, 7));
    associate(&first, range, block);
    assert!(matches!(disassociate(&second, range), Err(Error::NotAssociated { .. })));
    associate(&second, range, block);
    release(&first, block);
    drop(first);
    assert_ne!(allocate(&second, 9), block);
    assert_eq!(on_device(&second, range), [7; 16]);
    disassociate(&second, range).unwrap();
    assert_eq!((second.data().mappings().len(), allocate(&second, 9)), (0, block));
}

#[test]
fn memory_that_the_core_cannot_keep_is_not_taken_from_another_lease() {
    let ([owner, other], mut data, mut backing) = (two_leases(), [0u8; 16], [0u8; 16]);
    let (item, backing) = (Item::new(range_of(&mut data)), tofrom(range_of(&mut backing)));
    enter(&owner, &owner.borrow_queue().unwrap(), &[backing], NOBODY).unwrap();
    associate(&owner, item.range, owner.data().find(backing.range).unwrap().address);
    enter(&other, &other.borrow_queue().unwrap(), &[item], NOBODY).unwrap();
    assert!(matches!(disassociate(&owner, item.range), Err(Error::AssociationHeld { .. })));
    exit(&other, &other.borrow_queue().unwrap(), &[item], NOBODY);
    disassociate(&owner, item.range).unwrap();
}

#[test]
fn a_hold_in_a_present_cache_keeps_the_range_too() {
    let ([owner, other], mut data) = (two_leases(), [0u8; 16]);
    let (item, block) = (tofrom(range_of(&mut data)), allocate(&owner, 7));
    associate(&owner, item.range, block);
    let (queue, mut region) = (other.borrow_queue().unwrap(), batch([item]));
    // SAFETY: `data` outlives the queue's work.
    unsafe {
        other.data().enter_briefly(&mut region, &queue, NOBODY).unwrap();
        other.data().exit(&mut region, &queue, NOBODY).unwrap();
        other.data().enter_briefly(&mut region, &queue, NOBODY).unwrap();
        drop(owner);
        other.data().exit(&mut region, &queue, NOBODY).unwrap();
    }
    queue.synchronize(NOBODY).unwrap();
    assert_eq!((data, other.data().mappings().len()), ([7; 16], 0));
}

#[test]
fn the_memory_is_reused_only_after_another_leases_queued_work() {
    let ([owner, other], mut data) = (two_leases(), [0u8; 16]);
    let (item, block) = (Item::new(range_of(&mut data)), allocate(&owner, 7));
    associate(&owner, item.range, block);
    let queue = other.create_queue().unwrap();
    let gate = stall(&queue);
    enter(&other, &queue, &[item], NOBODY).unwrap();
    fill(&other, &queue, item.range, 8);
    let filled = queue.record();
    exit(&other, &queue, &[item], NOBODY);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            disassociate(&owner, item.range).unwrap();
            assert!(filled.has_finished(), "the program could have freed the memory under the fill");
        });
        while other.data().find(item.range).is_some() {
            std::thread::yield_now();
        }
        drop(gate);
    });
}
