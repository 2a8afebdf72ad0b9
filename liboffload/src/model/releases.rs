//! One thread removes a range and reuses its memory, while others still have work on it.

use super::{SLOWLY, batch_of, check, on_either_queue, tofrom, too_large};
use crate::mapping::{Item, Release, Transfer};
use crate::sync::thread::{scope, yield_now};
use crate::{DevicePtr, HostRange, Lease, Platform, Queue};
use shuttle::rand::{Rng, thread_rng};
use std::ptr::with_exposed_provenance as at;

/// Lets the other threads get some way ahead.
fn dawdle() {
    (0..thread_rng().gen_range(0..40)).for_each(|_| yield_now());
}

/// A mapped range of ones, and an unmapped one of twos that will get its memory.
struct Rivals {
    lease: Lease,
    ones: Item,
    twos: Item,
}

// Both arrays outlive all queues, which is all that the unsafe calls need.
impl Rivals {
    fn with(scenario: impl FnOnce(&Self)) {
        #[repr(align(64))]
        struct Aligned([u8; 64]);
        let mut arrays = [Aligned([1; 64]), Aligned([2; 64])];
        let [ones, twos] = arrays.each_mut().map(|data| Item { download: Transfer::Never, ..tofrom(&mut data.0) });
        let rivals = Self { lease: Platform::with_cpu_devices(1).devices()[0].lease().unwrap(), ones, twos };
        rivals.enter(ones, &rivals.lease.borrow_queue().unwrap());
        scenario(&rivals);
    }

    fn enter(&self, item: Item, queue: &Queue) {
        // SAFETY: see above.
        unsafe { self.lease.data().enter(&mut batch_of(item), queue, SLOWLY) }.unwrap();
    }

    fn replace(&self, release: Release, queue: &Queue) {
        // SAFETY: see above.
        unsafe { self.lease.data().exit(&mut batch_of(Item { release, ..self.ones }), queue, SLOWLY) }.unwrap();
        self.enter(self.twos, queue);
    }

    /// Queues a kernel that reads the ones through `item`, if that finds them. Its result makes the exit unlock.
    fn read(&self, item: Item, result: &mut [u8], queue: &Queue) {
        let mut batch = batch_of(item);
        batch.push(tofrom(result));
        // SAFETY: see above; the caller keeps `result` as long.
        unsafe {
            self.lease.data().enter_briefly(&mut batch, queue, SLOWLY).unwrap();
            if let Some(DevicePtr(address)) = batch.translate(0, self.ones.range.start()) {
                queue.then(move || {
                    // Long enough for another thread to remove the range and upload into its memory.
                    (0..40).for_each(|_| yield_now());
                    assert_eq!(at::<u8>(address).read(), 1, "the memory was reused under a kernel");
                });
            }
            self.lease.data().exit(&mut batch, queue, SLOWLY).unwrap();
        }
    }

    /// Races `other` against a reader on a queue that runs beside the host, and a thread that replaces the ones.
    fn race(&self, item: Item, other: impl FnOnce(&Queue) + Send) {
        let mut result = [0];
        let queue = self.lease.create_queue().unwrap();
        scope(|threads| {
            threads.spawn(|| self.read(item, &mut result, &queue));
            threads.spawn(|| other(&queue));
            threads.spawn(|| {
                dawdle();
                on_either_queue(&self.lease, |queue| self.replace(Release::One, queue));
            });
        });
    }
}

#[test]
fn a_release_waits_for_a_kernel_whose_construct_has_not_ended() {
    check(|| Rivals::with(|rivals| rivals.race(rivals.ones, |_| ())));
}

#[test]
fn a_release_waits_for_a_kernel_that_only_has_a_pointer() {
    check(|| {
        Rivals::with(|rivals| {
            rivals.race(Item { counter: None, ..Item::new(HostRange::at(rivals.ones.range.start() + 9)) }, |_| ());
        });
    });
}

#[test]
fn a_release_waits_for_all_threads_that_share_a_queue() {
    check(|| {
        let mut result = [0];
        Rivals::with(|rivals| rivals.race(rivals.ones, |queue| rivals.read(rivals.ones, &mut result, queue)));
    });
}

#[test]
fn a_release_that_is_left_to_an_update_waits_too() {
    check(|| {
        Rivals::with(|rivals| {
            rivals.race(rivals.ones, |_| {
                let queue = rivals.lease.borrow_queue().unwrap();
                dawdle();
                // SAFETY: see above.
                unsafe { rivals.lease.data().update(&mut batch_of(rivals.ones), &queue, SLOWLY) }.unwrap();
                rivals.enter(rivals.twos, &queue);
            });
        });
    });
}

fn fail_with_ones(rivals: &Rivals) {
    let mut batch = batch_of(Item::new(rivals.ones.range));
    batch.push(too_large());
    // SAFETY: it copies nothing.
    unsafe { rivals.lease.data().enter(&mut batch, &rivals.lease.borrow_queue().unwrap(), SLOWLY) }.unwrap_err();
}

#[test]
fn a_release_that_is_left_to_a_batch_that_fails_waits_too() {
    check(|| {
        Rivals::with(|rivals| {
            let (mut result, queue) = ([0], rivals.lease.create_queue().unwrap());
            rivals.read(rivals.ones, &mut result, &queue);
            scope(|threads| {
                threads.spawn(|| {
                    fail_with_ones(rivals);
                    rivals.enter(rivals.twos, &rivals.lease.borrow_queue().unwrap());
                });
                // SAFETY: see above.
                threads
                    .spawn(|| unsafe { rivals.lease.data().exit(&mut batch_of(rivals.ones), &queue, SLOWLY) }.unwrap());
            });
        });
    });
}

#[test]
fn a_batch_that_fails_spares_a_range_that_has_taken_the_place_of_one_of_its_own() {
    check(|| {
        Rivals::with(|rivals| {
            scope(|threads| {
                threads.spawn(|| fail_with_ones(rivals));
                threads.spawn(|| rivals.replace(Release::All, &rivals.lease.borrow_queue().unwrap()));
            });
            let left = rivals.lease.data().mappings();
            assert!(matches!(left[..], [only] if only.range == rivals.twos.range && only.dynamic_count == 1));
        });
    });
}
