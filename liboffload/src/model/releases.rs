//! One thread removes a range and reuses its memory, while others still have work on it.

use super::{YIELDING, batch_of, check, on_either_queue, tofrom, too_large, yield_times};
use crate::mapping::{Item, Release, Transfer};
use crate::sync::thread::scope;
use crate::{DevicePtr, HostRange, Lease, Platform, Queue};
use shuttle::rand::{Rng, thread_rng};
use std::ptr::with_exposed_provenance as at;

/// Lets the other threads get some way ahead.
fn yield_randomly() {
    yield_times(thread_rng().gen_range(0..40));
}

/// A mapped range of ones, and an unmapped one of twos that will get its memory.
struct TwoRanges {
    lease: Lease,
    ones: Item,
    twos: Item,
}

// Both arrays outlive all queues, which is all that the unsafe calls need.
impl TwoRanges {
    fn with(scenario: impl FnOnce(&Self)) {
        #[repr(align(64))]
        struct Aligned([u8; 64]);
        let mut arrays = [Aligned([1; 64]), Aligned([2; 64])];
        let [ones, twos] = arrays.each_mut().map(|data| Item { download: Transfer::Never, ..tofrom(&mut data.0) });
        let ranges = Self { lease: Platform::with_cpu_devices(1).devices()[0].lease().unwrap(), ones, twos };
        ranges.enter(ones, &ranges.lease.borrow_queue().unwrap());
        scenario(&ranges);
    }

    fn enter(&self, item: Item, queue: &Queue) {
        // SAFETY: see above.
        unsafe { self.lease.data().enter(&mut batch_of(item), queue, YIELDING) }.unwrap();
    }

    fn replace(&self, release: Release, queue: &Queue) {
        // SAFETY: see above.
        unsafe { self.lease.data().exit(&mut batch_of(Item { release, ..self.ones }), queue, YIELDING) }.unwrap();
        self.enter(self.twos, queue);
    }

    /// Queues a kernel that reads the ones through `item`, if that finds them. Its result makes the exit unlock.
    fn read(&self, item: Item, result: &mut [u8], queue: &Queue) {
        let mut batch = batch_of(item);
        batch.push(tofrom(result));
        // SAFETY: see above; the caller keeps `result` as long.
        unsafe {
            self.lease.data().enter_briefly(&mut batch, queue, YIELDING).unwrap();
            if let Some(DevicePtr(address)) = batch.translate(0, self.ones.range.start()) {
                queue.then(move || {
                    // Long enough for another thread to remove the range and upload into its memory.
                    yield_times(40);
                    assert_eq!(at::<u8>(address).read(), 1, "the memory was reused under a kernel");
                });
            }
            self.lease.data().exit(&mut batch, queue, YIELDING).unwrap();
        }
    }

    /// Races `other` against a reader on an asynchronous queue, and a thread that replaces the ones.
    fn race(&self, item: Item, other: impl FnOnce(&Queue) + Send) {
        let mut result = [0];
        let queue = self.lease.create_queue().unwrap();
        scope(|threads| {
            threads.spawn(|| self.read(item, &mut result, &queue));
            threads.spawn(|| other(&queue));
            threads.spawn(|| {
                yield_randomly();
                on_either_queue(&self.lease, |queue| self.replace(Release::One, queue));
            });
        });
    }
}

#[test]
fn a_release_waits_for_a_kernel_whose_construct_has_not_ended() {
    check(|| TwoRanges::with(|ranges| ranges.race(ranges.ones, |_| ())));
}

#[test]
fn a_release_waits_for_a_kernel_that_only_has_a_pointer() {
    check(|| {
        TwoRanges::with(|ranges| {
            ranges.race(Item { counter: None, ..Item::new(HostRange::at(ranges.ones.range.start() + 9)) }, |_| ());
        });
    });
}

#[test]
fn a_release_waits_for_all_threads_that_share_a_queue() {
    check(|| {
        let mut result = [0];
        TwoRanges::with(|ranges| ranges.race(ranges.ones, |queue| ranges.read(ranges.ones, &mut result, queue)));
    });
}

#[test]
fn a_release_that_is_left_to_an_update_waits_too() {
    check(|| {
        TwoRanges::with(|ranges| {
            ranges.race(ranges.ones, |_| {
                let queue = ranges.lease.borrow_queue().unwrap();
                yield_randomly();
                // SAFETY: see above.
                unsafe { ranges.lease.data().update(&mut batch_of(ranges.ones), &queue, YIELDING) }.unwrap();
                ranges.enter(ranges.twos, &queue);
            });
        });
    });
}

fn fail_with_ones(ranges: &TwoRanges) {
    let mut batch = batch_of(Item::new(ranges.ones.range));
    batch.push(too_large());
    // SAFETY: it copies nothing.
    unsafe { ranges.lease.data().enter(&mut batch, &ranges.lease.borrow_queue().unwrap(), YIELDING) }.unwrap_err();
}

#[test]
fn a_release_that_is_left_to_a_batch_that_fails_waits_too() {
    check(|| {
        TwoRanges::with(|ranges| {
            let (mut result, queue) = ([0], ranges.lease.create_queue().unwrap());
            ranges.read(ranges.ones, &mut result, &queue);
            scope(|threads| {
                threads.spawn(|| {
                    fail_with_ones(ranges);
                    ranges.enter(ranges.twos, &ranges.lease.borrow_queue().unwrap());
                });
                threads.spawn(|| {
                    // SAFETY: see above.
                    unsafe { ranges.lease.data().exit(&mut batch_of(ranges.ones), &queue, YIELDING) }.unwrap()
                });
            });
        });
    });
}

#[test]
fn a_batch_that_fails_spares_a_range_that_has_taken_the_place_of_one_of_its_own() {
    check(|| {
        TwoRanges::with(|ranges| {
            scope(|threads| {
                threads.spawn(|| fail_with_ones(ranges));
                threads.spawn(|| ranges.replace(Release::All, &ranges.lease.borrow_queue().unwrap()));
            });
            let left = ranges.lease.data().mappings();
            assert!(matches!(left[..], [only] if only.range == ranges.twos.range && only.dynamic_count == 1));
        });
    });
}
