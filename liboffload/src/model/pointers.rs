//! Threads that attach, detach and copy around one pointer.

use super::{YIELDING, batch_of, check, tofrom};
use crate::mapping::{Attach, Attachment, Item, Release, Transfer};
use crate::sync::thread::{scope, yield_now};
use crate::{Lease, Platform, Queue};
use std::ptr::with_exposed_provenance as at;

/// A mapped pointer to mapped data.
struct MappedPointer {
    lease: Lease,
    pointer: Item,
    target: Item,
}

impl MappedPointer {
    fn with(scenario: impl FnOnce(&Self)) {
        let mut data = [0; 8];
        let target = tofrom(&mut data);
        let mut bytes = target.range.start().to_ne_bytes();
        let lease = Platform::with_cpu_devices(1).devices()[0].lease().unwrap();
        let mapped = Self { lease, pointer: tofrom(&mut bytes), target };
        for item in [mapped.pointer, target] {
            // SAFETY: both outlive the lease.
            unsafe { mapped.lease.data().enter(&mut batch_of(item), &mapped.lease.borrow_queue().unwrap(), YIELDING) }
                .unwrap();
        }
        scenario(&mapped);
        assert_eq!(usize::from_ne_bytes(bytes), target.range.start(), "the host got the device's pointer");
    }

    fn on_device(&self, item: Item) -> usize {
        self.lease.data().find(item.range).unwrap().address.0
    }

    /// Runs a kernel that follows the pointer. Only the target is an item, as for a member of a present struct.
    fn follow(&self, queue: &Queue, when: Attach) {
        let (data, [pointer, value]) = (self.lease.data(), [self.pointer, self.target].map(|item| item.range.start()));
        let (slot, expected) = (self.on_device(self.pointer), self.on_device(self.target));
        let mut batch = batch_of(self.target);
        batch.attach(Attachment::new(pointer, value, when));
        // SAFETY: the pointer and its target outlive the queue's work.
        unsafe {
            data.enter_briefly(&mut batch, queue, YIELDING).unwrap();
            queue.then(move || {
                yield_now();
                assert_eq!(at::<usize>(slot).read_unaligned(), expected, "a kernel got the host's pointer");
            });
            if when == Attach::Counted {
                data.detach(pointer, value, Release::One, queue, YIELDING).unwrap();
            }
            data.exit(&mut batch, queue, YIELDING).unwrap();
        }
    }

    fn assert_detached(&self) {
        // SAFETY: the pointer is mapped, and no queue has work.
        let value = unsafe { at::<usize>(self.on_device(self.pointer)).read_unaligned() };
        assert_eq!(value, self.target.range.start(), "an attachment was counted twice");
    }

    /// Runs each on a thread and a queue of its own.
    fn race(&self, first: impl Fn(&Queue) + Send, second: impl Fn(&Queue) + Send) {
        let lease = &self.lease;
        scope(|threads| {
            threads.spawn(move || super::on_either_queue(lease, first));
            threads.spawn(move || super::on_either_queue(lease, second));
        });
    }
}

#[test]
fn a_pointer_stays_attached_until_its_last_kernel_has_run() {
    check(|| {
        MappedPointer::with(|mapped| {
            let work = |queue: &Queue| {
                mapped.follow(queue, Attach::Counted);
                mapped.follow(queue, Attach::Counted);
            };
            mapped.race(work, work);
            mapped.assert_detached();
        });
    });
}

#[test]
fn a_lasting_attachment_is_in_place_for_every_thread_that_asks_for_it() {
    check(|| {
        MappedPointer::with(|mapped| {
            let work = |queue: &Queue| mapped.follow(queue, Attach::Always);
            mapped.race(work, |queue| {
                mapped.follow(queue, Attach::Counted);
                mapped.follow(queue, Attach::Always);
            });
        });
    });
}

#[test]
fn a_copy_that_has_begun_changes_no_pointer_that_is_attached_meanwhile() {
    check(|| {
        MappedPointer::with(|mapped| {
            let mut both_ways = Item::new(mapped.pointer.range);
            (both_ways.upload, both_ways.download) = (Transfer::Always, Transfer::Always);
            let update = |queue: &Queue| {
                // SAFETY: the pointer and its target outlive the queue's work.
                unsafe { mapped.lease.data().update(&mut batch_of(both_ways), queue, YIELDING) }.unwrap()
            };
            mapped.race(update, |queue| mapped.follow(queue, Attach::Counted));
        });
    });
}

#[test]
fn a_batch_that_fails_leaves_a_pointer_and_its_count_as_they_were() {
    check(|| {
        MappedPointer::with(|mapped| {
            let fail = |queue: &Queue| {
                let mut batch = batch_of(super::too_large());
                let [pointer, value] = [mapped.pointer, mapped.target].map(|item| item.range.start());
                batch.attach(Attachment::new(pointer, value, Attach::Counted));
                // SAFETY: it copies nothing.
                unsafe { mapped.lease.data().enter(&mut batch, queue, YIELDING) }.unwrap_err();
            };
            mapped.race(fail, |queue| mapped.follow(queue, Attach::Counted));
            // If the other thread left while the failing batch had its count, the next detach is the last.
            mapped.follow(&mapped.lease.borrow_queue().unwrap(), Attach::Counted);
            mapped.assert_detached();
        });
    });
}
