//! What the model test does not cover: pointers, associations, events, failures, threads and queues.

use crate::support::{self, NOBODY, Recorder, batch, kind, lease, range_of, stall, tofrom, with_device};
use liboffload::mapping::{
    Attach, Attachment, Counter, Coverage, IfAbsent, IfPartial, Item, Lender, Presence, Release, Source, Transfer,
};
use liboffload::{
    Buffer, DeviceKind, DevicePtr, Error, EventMask, HostRange, Label, Lease, ListenerRef, Operation, Queue,
};
use std::sync::{Arc, Mutex};

// Each test keeps its arrays alive until its queues are idle, which is all that these three need.
pub(crate) fn enter(lease: &Lease, queue: &Queue, items: &[Item], listener: ListenerRef<'_>) -> liboffload::Result<()> {
    // SAFETY: see above.
    unsafe { lease.data().enter(&mut batch(items.to_vec()), queue, listener) }
}

pub(crate) fn exit(lease: &Lease, queue: &Queue, items: &[Item], listener: ListenerRef<'_>) {
    // SAFETY: see above.
    unsafe { lease.data().exit(&mut batch(items.to_vec()), queue, listener) }.unwrap();
}

pub(crate) fn update(lease: &Lease, queue: &Queue, item: Item, listener: ListenerRef<'_>) {
    // SAFETY: see above.
    unsafe { lease.data().update(&mut batch([item]), queue, listener) }.unwrap();
}

pub(crate) fn on_device(lease: &Lease, range: HostRange) -> Vec<u8> {
    let address = lease.data().find(range).unwrap().translate(range.start());
    // SAFETY: the range is mapped.
    unsafe { support::read_device(&lease.borrow_queue().unwrap(), address, range.len()) }
}

pub(crate) fn fill(lease: &Lease, queue: &Queue, range: HostRange, value: u8) {
    let address = lease.data().find(range).unwrap().translate(range.start());
    // SAFETY: the range is mapped, and its release is ordered after this.
    unsafe { queue.fill(address, value, range.len(), NOBODY) }.unwrap();
}

#[test]
fn a_mapping_reports_to_the_listener_of_its_own_call() {
    let (lease, mut data) = (lease(), [0u8; 16]);
    let (queue, item) = (lease.borrow_queue().unwrap(), tofrom(range_of(&mut data)));
    let (first, second) = (Recorder::new(), Recorder::new());
    enter(&lease, &queue, &[item], first.listener(EventMask::all(), 1)).unwrap();
    exit(&lease, &queue, &[item], second.listener(EventMask::all(), 2));
    assert_eq!(first.take_ended(), ["Allocate", "Map", "Copy"]);
    assert_eq!(second.take_ended(), ["Copy", "Unmap", "Release"]);
}

#[test]
fn copies_leave_attached_pointers_alone() {
    let (lease, mut target) = (lease(), [1u8; 8]);
    let (queue, target) = (lease.borrow_queue().unwrap(), range_of(&mut target));
    let mut record = [5, target.start(), 6];
    let whole = range_of(&mut record);
    let mut both = batch([tofrom(whole), tofrom(target)]);
    both.attach(Attachment::new(whole.start() + 8, target.start(), Attach::OnChange));
    // SAFETY: the arrays outlive the copies.
    unsafe { lease.data().enter(&mut both, &queue, NOBODY) }.unwrap();
    let attached = both.translate(1, target.start()).unwrap().0;

    record[2] = 7;
    let mut upload = Item::new(range_of(&mut record));
    upload.upload = Transfer::Always;
    update(&lease, &queue, upload, NOBODY);
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(on_device(&lease, whole), [5, attached, 7].map(usize::to_ne_bytes).concat());

    fill(&lease, &queue, HostRange::new(whole.start(), 8).unwrap(), 0);
    // SAFETY: as above.
    unsafe { lease.data().exit(&mut both, &queue, NOBODY) }.unwrap();
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(record, [0, target.start(), 7]);
}

#[test]
fn a_pointer_finds_the_section_that_it_is_in_or_the_base_of() {
    let (lease, mut data) = (lease(), [0u8; 64]);
    let start = range_of(&mut data).start();
    let mut section = tofrom(range_of(&mut data[16..32]));
    section.base = start + 8;
    let pointers = [0, 8, 20, 31, 32].map(|offset| Item::new(HostRange::at(start + offset)));
    let mut all = batch(pointers.into_iter().chain([section]));
    // SAFETY: `data` outlives the copy.
    unsafe { lease.data().enter(&mut all, &lease.borrow_queue().unwrap(), NOBODY) }.unwrap();
    let found = [0, 1, 2, 3, 4].map(|index| all.presence(index));
    assert_eq!(found, [Presence::Absent, Presence::Nearby, Presence::Created, Presence::Created, Presence::Absent]);
    assert_eq!(all.translate(1, start), all.translate(5, start));
}

#[test]
fn an_entry_clips_an_item_and_its_exit_remembers() {
    let (lease, mut data) = (lease(), [1u8; 32]);
    let (queue, part) = (lease.borrow_queue().unwrap(), range_of(&mut data[8..16]));
    enter(&lease, &queue, &[tofrom(part)], NOBODY).unwrap();
    let mut whole = tofrom(range_of(&mut data));
    (whole.if_partial, whole.download) = (IfPartial::Clip, Transfer::Always);
    let mut region = batch([whole]);
    // SAFETY: `data` outlives the copies.
    unsafe { lease.data().enter(&mut region, &queue, NOBODY) }.unwrap();
    fill(&lease, &queue, part, 2);
    enter(&lease, &queue, &[tofrom(range_of(&mut data[24..]))], NOBODY).unwrap();
    // SAFETY: as above.
    unsafe { lease.data().exit(&mut region, &queue, NOBODY) }.unwrap();
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(data[7..17], [1, 2, 2, 2, 2, 2, 2, 2, 2, 1]);
    assert_eq!(lease.data().mappings().iter().map(|mapping| mapping.dynamic_count).collect::<Vec<_>>(), [1, 1]);
}

#[test]
fn a_range_keeps_the_coverage_of_the_item_that_created_it_whatever_its_label() {
    let (lease, mut data) = (lease(), [0u8; 32]);
    let queue = lease.borrow_queue().unwrap();
    let (mut member, mut object) = (tofrom(range_of(&mut data[..8])), tofrom(range_of(&mut data[16..])));
    member.coverage = Coverage::OneMember;
    object.label = Label::new(1, |_| None);
    enter(&lease, &queue, &[member, object], NOBODY).unwrap();
    enter(&lease, &queue, &[tofrom(member.range)], NOBODY).unwrap();
    let coverages: Vec<_> = lease.data().mappings().iter().map(|mapping| mapping.coverage).collect();
    assert_eq!(coverages, [Coverage::OneMember, Coverage::Object]);
    let refusal = enter(&lease, &queue, &[tofrom(range_of(&mut data[..12]))], NOBODY);
    assert!(matches!(refusal, Err(Error::PartlyPresent(overlap)) if overlap.mapped_coverage == Coverage::OneMember));
}

#[test]
fn running_out_of_memory_undoes_the_batch() {
    let (lease, mut data) = (lease(), [0u8; 32]);
    let queue = lease.borrow_queue().unwrap();
    let (held, new) = (tofrom(range_of(&mut data[..8])), tofrom(range_of(&mut data[8..])));
    let mut huge = Item::new(HostRange::new(1 << 60, 1 << 59).unwrap());
    huge.if_absent = IfAbsent::Create;
    enter(&lease, &queue, &[held], NOBODY).unwrap();

    let recorder = Recorder::new();
    let outcome = enter(&lease, &queue, &[held, new, huge], recorder.listener(EventMask::MEMORY, 0));
    assert!(matches!(outcome, Err(Error::OutOfMemory { bytes, .. }) if bytes == 1 << 59));
    assert_eq!(recorder.take_ended(), ["Allocate", "Allocate failed", "Release"]);
    let left: Vec<_> = lease.data().mappings().iter().map(|mapping| (mapping.range, mapping.dynamic_count)).collect();
    assert_eq!(left, [(held.range, 1)]);
}

#[test]
fn counters_never_remove_an_association() {
    let (lease, mut data) = (lease(), [0u8; 8]);
    let (queue, range) = (lease.borrow_queue().unwrap(), range_of(&mut data));
    let buffer = Buffer::zeroed(&queue, 16, NOBODY).unwrap();
    // SAFETY: the buffer outlives the association.
    let associate = |at: DevicePtr| unsafe { lease.data().associate(range, at, Lender::Program, Label::NONE, NOBODY) };
    associate(buffer.address()).unwrap();
    associate(buffer.address()).unwrap();
    assert!(matches!(associate(buffer.address().offset(8)), Err(Error::AlreadyMapped { .. })));

    let mut held = tofrom(range);
    held.counter = Some(Counter::Structured);
    enter(&lease, &queue, &[held], NOBODY).unwrap();
    let disassociate = |lender| lease.data().disassociate(range.start(), lender, NOBODY);
    assert!(matches!(disassociate(Lender::Program), Err(Error::AssociationHeld { .. })));
    exit(&lease, &queue, &[held], NOBODY);
    assert!(matches!(disassociate(Lender::Image), Err(Error::NotAssociated { .. })));
    assert_eq!(disassociate(Lender::Program).unwrap(), buffer.address());
    assert!(lease.data().find(range).is_none());
}

#[test]
fn a_lease_takes_only_its_own_holds_with_it() {
    let ([leaving, staying], mut data) = (with_device(|device| [(); 2].map(|()| device.lease().unwrap())), [0u8; 16]);
    let (shared, own) = (tofrom(range_of(&mut data[..8])), tofrom(range_of(&mut data[8..])));
    enter(&leaving, &leaving.borrow_queue().unwrap(), &[shared, own], NOBODY).unwrap();
    enter(&staying, &staying.borrow_queue().unwrap(), &[shared], NOBODY).unwrap();
    let recorder = Recorder::new();
    leaving.give_back(recorder.listener(EventMask::all(), 0));
    assert_eq!(recorder.take_ended(), ["Unmap", "Release"]);
    assert_eq!(staying.data().mappings().iter().map(|mapping| mapping.range).collect::<Vec<_>>(), [shared.range]);
}

#[test]
fn a_range_stays_until_the_last_of_many_leases_lets_go() {
    let (leases, mut data) = (with_device(|device| [(); 100].map(|()| device.lease().unwrap())), [1u8; 8]);
    let item = tofrom(range_of(&mut data));
    for lease in &leases {
        enter(lease, &lease.borrow_queue().unwrap(), &[item], NOBODY).unwrap();
    }
    fill(&leases[0], &leases[0].borrow_queue().unwrap(), item.range, 2);
    // 37 and 100 have no common factor, so this visits each lease once, out of order.
    for step in 0..100 {
        let lease = &leases[step * 37 % 100];
        assert_eq!((data, lease.data().find(item.range).map(|mapping| mapping.dynamic_count)), ([1; 8], Some(1)));
        exit(lease, &lease.borrow_queue().unwrap(), &[item], NOBODY);
    }
    assert_eq!((data, leases[0].data().mappings().len()), ([2; 8], 0));
}

#[test]
fn a_listener_may_map_other_ranges_but_not_the_arriving_one() {
    let (lease, mut data) = (Arc::new(lease()), [0u8; 16]);
    let (outer, other) = (tofrom(range_of(&mut data[..8])), tofrom(range_of(&mut data[8..])));
    let (theirs, outcomes) = (Arc::downgrade(&lease), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&outcomes);
    let recorder = Recorder::calling(move |_| {
        let theirs = theirs.upgrade().unwrap();
        assert!(theirs.data().find(outer.range).is_none());
        let queue = theirs.borrow_queue().unwrap();
        seen.lock().unwrap().extend([other, outer].map(|item| enter(&theirs, &queue, &[item], NOBODY)));
    });
    enter(&lease, &lease.borrow_queue().unwrap(), &[outer], recorder.listener(EventMask::COPY, 0)).unwrap();
    assert!(matches!(outcomes.lock().unwrap()[..], [Ok(()), Err(Error::MappingInProgress { .. })]));
}

#[test]
fn memory_outlives_an_update_whose_range_is_unmapped_meanwhile() {
    let (lease, mut data, mut other) = (Arc::new(lease()), [3u8; 64], [9u8; 64]);
    let (mut item, other) = (tofrom(range_of(&mut data)), tofrom(range_of(&mut other)));
    enter(&lease, &lease.borrow_queue().unwrap(), &[item], NOBODY).unwrap();
    let theirs = Arc::downgrade(&lease);
    let recorder = Recorder::calling(move |operation| {
        assert!(matches!(operation, Operation::Copy { .. }));
        let theirs = theirs.upgrade().unwrap();
        let queue = theirs.borrow_queue().unwrap();
        exit(&theirs, &queue, &[Item::new(item.range)], NOBODY);
        enter(&theirs, &queue, &[other], NOBODY).unwrap();
    });
    item.upload = Transfer::Never;
    update(&lease, &lease.borrow_queue().unwrap(), item, recorder.listener(EventMask::COPY, 0));
    assert_eq!(data, [3; 64]);
}

#[test]
fn racing_threads_never_see_a_range_before_its_upload() {
    let (lease, mut data) = (lease(), vec![7u8; 1 << 14]);
    let mut item = tofrom(range_of(&mut data));
    item.download = Transfer::Never;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let (queue, mut scribble) = (lease.borrow_queue().unwrap(), vec![0u8; 1 << 14]);
                let scribble = tofrom(range_of(&mut scribble));
                for _ in 0..2000 {
                    enter(&lease, &queue, &[item], NOBODY).unwrap();
                    queue.synchronize(NOBODY).unwrap();
                    assert_eq!(on_device(&lease, HostRange::new(item.range.end() - 4, 4).unwrap()), [7; 4]);
                    exit(&lease, &queue, &[item], NOBODY);
                    // Leaves other values in the pooled block.
                    enter(&lease, &queue, &[scribble], NOBODY).unwrap();
                    exit(&lease, &queue, &[scribble], NOBODY);
                    queue.synchronize(NOBODY).unwrap();
                }
            });
        }
    });
    assert!(lease.data().mappings().is_empty());
}

#[test]
fn queues_that_share_a_range_wait_for_its_arrival_use_and_departure() {
    let (lease, mut data) = (lease(), [1u8; 8]);
    let item = tofrom(range_of(&mut data));
    let [first, second, third] = [(); 3].map(|()| lease.create_queue().unwrap());
    let gate = stall(&first);
    enter(&lease, &first, &[item], NOBODY).unwrap();
    enter(&lease, &second, &[item], NOBODY).unwrap();
    fill(&lease, &second, item.range, 2);
    exit(&lease, &second, &[item], NOBODY);
    exit(&lease, &first, &[item], NOBODY);
    enter(&lease, &third, &[item], NOBODY).unwrap();
    assert!(!second.record().is_complete() && !third.record().is_complete());
    drop(gate);
    third.synchronize(NOBODY).unwrap();
    assert_eq!(on_device(&lease, item.range), [2; 8]);
}

#[test]
fn detaching_undoes_only_counted_attachments() {
    let (lease, mut target) = (lease(), [1u8; 8]);
    let (queue, target) = (lease.borrow_queue().unwrap(), range_of(&mut target));
    let mut pointer = [target.start()];
    let pointer = range_of(&mut pointer);
    let attach = |when| {
        let mut both = batch([tofrom(pointer), tofrom(target)]);
        both.attach(Attachment::new(pointer.start(), target.start(), when));
        // SAFETY: the arrays outlive the copies.
        unsafe { lease.data().enter(&mut both, &queue, NOBODY) }.unwrap();
    };
    let is_attached_after = |release| {
        lease.data().detach(pointer.start(), target.start(), release, &queue, NOBODY).unwrap();
        queue.synchronize(NOBODY).unwrap();
        on_device(&lease, pointer) != target.start().to_ne_bytes()
    };
    attach(Attach::Counted);
    attach(Attach::Counted);
    assert_eq!([Release::One; 2].map(is_attached_after), [true, false]);
    attach(Attach::Counted);
    attach(Attach::IfPresent);
    assert!(is_attached_after(Release::All));
}

#[test]
fn a_fleeting_source_is_taken_at_once_and_a_shared_range_never_copied() {
    let (lease, mut fleeting, mut lasting, mut shared) = (lease(), [1u8; 8], [1u8; 8], [1u8; 8]);
    let mut items = [&mut fleeting, &mut lasting, &mut shared].map(|data| tofrom(range_of(data)));
    (items[0].source, items[2].source, items[2].if_absent) = (Source::Fleeting, Source::Fleeting, IfAbsent::Share);
    // A driver copies only from its own memory.
    let items = &items[..if kind() == DeviceKind::Cpu { 3 } else { 2 }];
    let queue = lease.create_queue().unwrap();
    let gate = stall(&queue);
    enter(&lease, &queue, items, NOBODY).unwrap();
    for item in items {
        // SAFETY: the range is one of the arrays, which the stalled queue is not using yet.
        unsafe { std::ptr::with_exposed_provenance_mut::<u8>(item.range.start()).write_bytes(2, 8) };
    }
    drop(gate);
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(items.iter().map(|item| on_device(&lease, item.range)[0]).collect::<Vec<_>>(), [1, 2, 2][..items.len()]);
}
