//! Runs leases, the table and queues under a model checker, which tries many orders of their threads.

mod completions;
mod pointers;
mod releases;

use crate::mapping::{Batch, IfAbsent, Item, Transfer};
use crate::sync::thread::{scope, yield_now};
use crate::{Buffer, DevicePtr, EventMask, HostRange, Lease, Listener, Operation, Platform, Queue, Sink, Token};
use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use std::ptr::with_exposed_provenance_mut as at;

const SEED: u64 = 0x00ff_10ad;

fn check(scenario: fn()) {
    let runs = if std::env::var_os("OFFLOAD_TEST_LONG").is_some() { 20_000 } else { 1000 };
    let config = || {
        let mut config = shuttle::Config::new();
        (config.stack_size, config.failure_persistence) = (1 << 20, shuttle::FailurePersistence::Print);
        config
    };
    shuttle::Runner::new(RandomScheduler::new_from_seed(SEED, runs), config()).run(scenario);
    shuttle::Runner::new(PctScheduler::new_from_seed(SEED, 3, runs), config()).run(scenario);
}

/// Lets other threads run just before and after each copy and allocation, where the core holds no lock.
struct YieldingSink;

impl Sink for YieldingSink {
    fn begin(&self, _: u64, _: &Operation<'_>, _: &mut Token) {
        yield_now();
    }

    fn end(&self, _: u64, _: &Operation<'_>, _: &mut Token, _: Option<&crate::Error>) {
        yield_now();
    }
}

const YIELDING: Listener = Listener::new(&YieldingSink, EventMask::COPY.union(EventMask::MEMORY), 0);

fn yield_times(count: usize) {
    for _ in 0..count {
        yield_now();
    }
}

/// Runs `work` on `count` threads, each with its own index.
fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    let work = &work;
    scope(|threads| {
        for index in 0..count {
            threads.spawn(move || work(index));
        }
    });
}

fn tofrom(data: &mut [u8]) -> Item {
    let mut item = Item::new(HostRange::new(data.as_mut_ptr().expose_provenance(), data.len()).unwrap());
    (item.if_absent, item.upload, item.download) = (IfAbsent::Create, Transfer::OnChange, Transfer::OnChange);
    item
}

/// An item for which there is no memory.
fn too_large() -> Item {
    let mut item = Item::new(HostRange::new(1 << 60, 1 << 59).unwrap());
    item.if_absent = IfAbsent::Create;
    item
}

/// Gives `work` a blocking queue or an asynchronous one, as the checker chooses, and waits for it.
fn on_either_queue(lease: &Lease, work: impl FnOnce(&Queue)) {
    if thread_rng().r#gen() { work(&lease.borrow_queue().unwrap()) } else { work(&lease.create_queue().unwrap()) }
}

fn batch_of(item: Item) -> Batch {
    let mut batch = Batch::new();
    batch.push(item);
    batch
}

/// Checks that the data's last byte has arrived, and adds 1 to byte `own`, as a kernel on `queue`.
fn region(lease: &Lease, queue: &Queue, batch: &mut Batch, own: usize) {
    let range = batch.items()[0].range;
    // With no listener, a batch may take the direct path.
    let listener = if thread_rng().r#gen() { YIELDING } else { Listener::NONE };
    // SAFETY: each scenario keeps its data until its queues are idle, and each thread has its own byte of it.
    unsafe {
        lease.data().enter_briefly(batch, queue, listener).unwrap();
        let DevicePtr(address) = batch.translate(0, range.start()).unwrap();
        queue.then(move || {
            assert_eq!(at::<u8>(address + range.len() - 1).read(), 99, "it was used before its upload");
            yield_now();
            *at::<u8>(address + own) += 1;
        });
        lease.data().exit(batch, queue, listener).unwrap();
    }
}

#[test]
fn a_device_is_started_for_as_long_as_it_has_a_lease() {
    check(|| {
        let platform = Platform::with_cpu_devices(1);
        let device = &platform.devices()[0];
        let work = || {
            let (lease, mut data) = (device.lease().unwrap(), [0, 99]);
            // SAFETY: the data outlives the lease, whose end copies nothing.
            unsafe { lease.data().enter(&mut batch_of(tofrom(&mut data)), &lease.borrow_queue().unwrap(), YIELDING) }
                .unwrap();
            let other = device.lease();
            assert!(
                other.iter().all(|other| other.data().find(tofrom(&mut data).range).is_some()),
                "it was started twice"
            );
            lease.give_back(YIELDING);
        };
        on_threads(3, |_| work());
        assert!(!device.is_started());
    });
}

#[test]
fn no_thread_sees_a_range_before_its_upload_or_loses_its_copy_back() {
    check(|| {
        let (lease, mut data) = (&Platform::with_cpu_devices(1).devices()[0].lease().unwrap(), [0, 0, 0, 99]);
        let item = tofrom(&mut data);
        let work = |own| {
            let mut batch = batch_of(item);
            for _ in 0..3 {
                region(lease, &lease.borrow_queue().unwrap(), &mut batch, own);
            }
        };
        on_threads(3, work);
        assert_eq!((data, lease.data().mappings().len()), ([3, 3, 3, 99], 0));
    });
}

#[test]
fn an_uncounted_hold_outlives_the_last_counted_one() {
    check(|| {
        let (platform, mut data) = (Platform::with_cpu_devices(1), [0, 0, 99]);
        let ([owner, user], item) = (&[(); 2].map(|()| platform.devices()[0].lease().unwrap()), tofrom(&mut data));
        let (queue, mut outer) = (owner.borrow_queue().unwrap(), batch_of(item));
        // SAFETY: the data outlives all work.
        unsafe { owner.data().enter(&mut outer, &queue, YIELDING) }.unwrap();
        scope(|threads| {
            for own in 0..2 {
                threads.spawn(move || {
                    let mut batch = batch_of(item);
                    for _ in 0..4 {
                        region(user, &user.borrow_queue().unwrap(), &mut batch, own);
                    }
                });
            }
            yield_times(20);
            // SAFETY: as above.
            unsafe { owner.data().exit(&mut outer, &queue, YIELDING) }.unwrap();
        });
        assert_eq!((data, user.data().mappings().len()), ([4, 4, 99], 0));
    });
}

#[test]
fn queues_that_share_a_range_order_themselves() {
    check(|| {
        let (lease, mut data) = (&Platform::with_cpu_devices(1).devices()[0].lease().unwrap(), [0, 0, 99]);
        let item = tofrom(&mut data);
        let work = |own| {
            let (queue, mut batch) = (lease.create_queue().unwrap(), batch_of(item));
            for _ in 0..2 {
                region(lease, &queue, &mut batch, own);
            }
        };
        on_threads(2, work);
        assert_eq!(data, [2, 2, 99]);
    });
}

#[test]
fn events_order_queues_and_wake_every_waiter() {
    check(|| {
        let lease = Platform::with_cpu_devices(1).devices()[0].lease().unwrap();
        let [first, second] = [(); 2].map(|()| lease.create_queue().unwrap());
        let [mut source, mut copy] = [&first, &second].map(|queue| Buffer::zeroed(queue, 1, Listener::NONE).unwrap());
        source.fill(1, Listener::NONE).unwrap();
        copy.copy_from(0, &source, Listener::NONE).unwrap();
        source.fill(2, Listener::NONE).unwrap();
        let read = |buffer: &Buffer<'_>| {
            let mut byte = [0];
            buffer.read(0, &mut byte, Listener::NONE).map(|()| byte[0]).unwrap()
        };
        scope(|threads| {
            threads.spawn(|| assert_eq!(read(&copy), 1));
            threads.spawn(|| assert_eq!([&source, &copy].map(read), [2, 1]));
        });
    });
}
