//! Runs a device's trace buffers under a model checker, which tries many orders of their threads.

use super::buffer::QueuedRecord;
use super::dialect::Dialect;
use super::record::{Body, Kernel, Record};
use super::tracer::Tracer;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::thread::{scope, yield_now};
use std::cell::RefCell;
use std::ffi::c_int;

const SEED: u64 = 0x00ff_10ad;
const RECORDS_IN_A_BUFFER: usize = 2;

// The model checker runs all its threads on one real one.
std::thread_local! {
    static DELIVERED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
    /// Borrowed while a callback runs, so that two at once panic.
    static IN_CALLBACK: RefCell<()> = const { RefCell::new(()) };
}

fn alone(work: impl FnOnce()) {
    IN_CALLBACK.with_borrow_mut(|()| {
        yield_now();
        work();
    });
}

extern "C" fn request(_: c_int, start: &mut usize, bytes: &mut usize) {
    alone(|| {
        let buffer = Box::new([std::mem::MaybeUninit::<Record>::uninit(); RECORDS_IN_A_BUFFER]);
        (*bytes, *start) = (size_of_val(&*buffer), Box::into_raw(buffer).expose_provenance());
    });
}

extern "C" fn complete(_: c_int, start: usize, bytes: usize, _: usize, _: c_int) {
    // SAFETY: `request` made the buffer, and the tracer has written that many bytes of records.
    alone(|| unsafe {
        let records =
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<Record>(start), bytes / size_of::<Record>());
        DELIVERED.with_borrow_mut(|delivered| delivered.extend(records.iter().map(|record| record.time)));
        drop(Box::<[std::mem::MaybeUninit<Record>; RECORDS_IN_A_BUFFER]>::from_raw(
            std::ptr::with_exposed_provenance_mut(start),
        ));
    });
}

fn every_record_is_delivered() {
    let tracer = &Tracer::new(0, Dialect::Complete);
    DELIVERED.take();
    tracer.start(request, complete);
    let work = move |thread: u64| {
        for time in 10 * thread..10 * thread + 3 {
            let kernel = Kernel { operation_id: 0, requested_teams: 0, granted_teams: 0, end_time: 0 };
            tracer.push(QueuedRecord { record: Record::new(1, time, 0, Body { kernel }), arrays: None });
            if time % 2 == thread % 2 {
                tracer.flush();
                assert!(DELIVERED.with_borrow(|delivered| delivered.contains(&time)), "a flush returned early");
            }
        }
    };
    scope(|threads| (0..3).for_each(|thread| _ = threads.spawn(move || work(thread))));
    tracer.stop();
    let mut delivered = DELIVERED.take();
    // A stable sort, so each thread's must have come in order.
    delivered.sort_by_key(|time| time / 10);
    assert_eq!(delivered, [0, 1, 2, 10, 11, 12, 20, 21, 22]);
}

#[test]
fn records_are_delivered_once_in_order_and_by_one_thread_at_a_time() {
    let runs = if std::env::var_os("OFFLOAD_TEST_LONG").is_some() { 100_000 } else { 3000 };
    shuttle::Runner::new(RandomScheduler::new_from_seed(SEED, runs), shuttle::Config::new())
        .run(every_record_is_delivered);
    shuttle::Runner::new(PctScheduler::new_from_seed(SEED, 3, runs), shuttle::Config::new())
        .run(every_record_is_delivered);
}
