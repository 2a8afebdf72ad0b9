//! Work that fails after its submitter has gone on. A CPU device's cannot, so `back_ends` runs these on the others.

use crate::images::{image, launch, load};
use crate::support::{NOBODY, lease, leases, stall};
use liboffload::{Buffer, Event, Geometry, Lease, Platform, Queue};

/// Too many threads for a GPU, and too many arguments for an isolated device. Neither harms the device.
fn submit_bad_launch(lease: &Lease, queue: &Queue) {
    let kernel = load(lease, &image()).unwrap().kernel("add").unwrap();
    let geometry = Geometry { threads: [1 << 20, 1, 1], ..Geometry::default() };
    // SAFETY: the kernel takes integers, and does not run.
    unsafe { queue.launch(&kernel, geometry, &[0; 10_000], NOBODY) }.unwrap();
}

fn has_failed(event: &Event) -> bool {
    event.wait();
    event.outcome().is_err()
}

#[test]
#[ignore = "back_ends runs it"]
fn an_event_keeps_its_outcome_whoever_waits_first() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    // The second round shows that a reported failure does not hide the next.
    for _ in 0..2 {
        let gate = stall(&queue);
        let before = queue.record();
        submit_bad_launch(&lease, &queue);
        let after = queue.record();
        drop(gate);
        after.wait();
        let when_idle = queue.record();
        assert!(after.has_unreported_failure() && when_idle.has_unreported_failure());

        assert!(queue.synchronize(NOBODY).is_err() && !after.has_unreported_failure());
        let _buffer = Buffer::zeroed(&queue, 8, NOBODY).unwrap();
        assert_eq!([&before, &after, &when_idle, &queue.record()].map(has_failed), [false, true, true, false]);
        queue.synchronize(NOBODY).unwrap();
    }
}

#[test]
#[ignore = "back_ends runs it"]
fn a_queue_that_waits_for_failed_work_fails_too() {
    let ([lease, other], cpu) = (leases(), Platform::with_cpu_devices(1).devices()[0].lease().unwrap());
    let source = lease.create_queue().unwrap();
    let test = |waiter: &Queue| {
        let gate = stall(&source);
        submit_bad_launch(&lease, &source);
        let failed = source.record();
        drop(gate);
        waiter.wait_for(&failed);
        let passed_on = waiter.record();
        let error = waiter.synchronize(NOBODY).unwrap_err().to_string();
        assert!(has_failed(&passed_on));
        assert_eq!(source.synchronize(NOBODY).unwrap_err().to_string(), error);

        waiter.wait_for(&failed);
        waiter.synchronize(NOBODY).expect("a failure that has been reported goes no further");
    };
    for lease in [&lease, &other, &cpu] {
        test(&lease.create_queue().unwrap());
        test(&lease.borrow_queue().unwrap());
    }
}

#[test]
#[ignore = "back_ends runs it"]
fn a_replay_takes_over_the_failure_that_its_recorder_waited_for() {
    let lease = lease();
    let (source, queue, recorder) =
        (lease.create_queue().unwrap(), lease.create_queue().unwrap(), lease.create_recorder());
    let gate = stall(&source);
    submit_bad_launch(&lease, &source);
    drop(gate);
    source.record().wait();
    recorder.wait_for(&source.record());
    launch(&recorder, &load(&lease, &image()).unwrap().kernel("add").unwrap(), &[0; 7]).unwrap();
    let graph = recorder.take_graph().unwrap();
    // SAFETY: the kernel uses only its image's variable.
    let replay = || unsafe { graph.replay(&queue, NOBODY) }.and_then(|()| queue.synchronize(NOBODY)).is_ok();
    assert_eq!([replay(), replay()], [false, true]);
}
