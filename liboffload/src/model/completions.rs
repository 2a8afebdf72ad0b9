//! A GPU stream's delivery of completions, and callbacks that wait.

use super::check;
use crate::backend::completions::{Completions, IfBusy};
use crate::event::{Runner, Signal};
use crate::sync::thread::{scope, yield_now};
use crate::{DeviceId, Error, Event, Listener, Platform};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

type Stream = Completions<Box<dyn FnOnce() + Send>>;

/// An event on a stream whose device has finished all its work.
struct Finished(Arc<Stream>, u64);

impl Signal for Finished {
    fn is_complete(&self) -> bool {
        self.0.deliver(self.1, IfBusy::Return, |completion| completion())
    }

    fn wait(&self) {
        assert!(self.0.deliver(self.1, IfBusy::Wait, |completion| completion()));
    }

    fn pending_on(&self) -> Option<(&Arc<Runner>, u64)> {
        self.0.pending_on(self.1)
    }

    fn prerequisites(&self) -> Vec<Arc<dyn Signal>> {
        self.0.prerequisites(self.1)
    }
}

fn new_stream() -> Arc<Stream> {
    Arc::new(Stream::new(DeviceId(0)))
}

fn event(stream: &Arc<Stream>, position: u64) -> Event {
    Event::pending(Arc::new(Finished(Arc::clone(stream), position)))
}

/// A completion that checks that it is the `number`th to run, and that it runs alone.
fn numbered(delivered: &Arc<AtomicU64>, number: u64) -> Box<dyn FnOnce() + Send> {
    let delivered = Arc::clone(delivered);
    Box::new(move || {
        assert_eq!(delivered.load(Relaxed), number - 1);
        yield_now();
        assert_eq!(delivered.swap(number, Relaxed), number - 1);
    })
}

#[test]
fn completions_run_in_order_and_before_their_event_is_complete() {
    check(|| {
        let (first, second, delivered) = (new_stream(), new_stream(), Arc::default());
        first.add(1, numbered(&delivered, 1));
        first.add(2, numbered(&delivered, 2));
        second.add_awaited(1, event(&first, 2));
        second.add(2, numbered(&delivered, 3));
        scope(|threads| {
            for (stream, position, count) in [(&first, 1, 1), (&second, 1, 2), (&second, 2, 3)] {
                let (event, delivered) = (event(stream, position), &delivered);
                threads.spawn(move || {
                    assert!(!event.is_complete() || delivered.load(Relaxed) >= count);
                    event.wait();
                    assert!(delivered.load(Relaxed) >= count);
                });
            }
            second.add(3, numbered(&delivered, 4));
            event(&second, 3).wait();
            assert_eq!(delivered.load(Relaxed), 4);
        });
    });
}

/// Two streams' completions and a worker's host function each wait for the next.
#[test]
fn a_cycle_of_waiting_callbacks_is_broken_by_an_error() {
    check(|| {
        let queue = Platform::with_cpu_devices(1).devices()[0].lease().unwrap().create_queue().unwrap();
        let (first, second, refusals) = (new_stream(), new_stream(), Arc::new(AtomicU64::new(0)));
        let wait_for = |awaited: Box<dyn FnOnce() -> Event + Send>| {
            let refusals = Arc::clone(&refusals);
            Box::new(move || {
                let is_refused = matches!(awaited().try_wait(), Err(Error::WaitsForItself { .. }));
                refusals.fetch_add(is_refused.into(), Relaxed);
            })
        };
        let (queue_end, [first_end, second_end]) = (Arc::new(OnceLock::new()), [&first, &second].map(|s| event(s, 1)));
        let (known_end, (start, may_start)) = (Arc::clone(&queue_end), shuttle::sync::mpsc::channel::<()>());
        first.add(1, wait_for(Box::new(move || second_end)));
        second.add(1, wait_for(Box::new(move || known_end.get().cloned().unwrap())));
        queue.then(move || _ = may_start.recv());
        queue.then(wait_for(Box::new(move || first_end)));
        _ = queue_end.set(queue.record());
        drop(start);
        scope(|threads| {
            threads.spawn(|| event(&first, 1).wait());
            threads.spawn(|| event(&second, 1).wait());
        });
        queue.synchronize(Listener::NONE).unwrap();
        assert!(refusals.load(Relaxed) > 0);
    });
}

#[test]
fn a_callback_that_is_only_slow_is_waited_for() {
    check(|| {
        let (first, second, delivered) = (new_stream(), new_stream(), Arc::<AtomicU64>::default());
        let (earlier, later) = (event(&second, 1), event(&first, 1));
        second.add(1, numbered(&delivered, 1));
        first.add(1, Box::new(move || earlier.try_wait().unwrap()));
        second.add(2, Box::new(move || later.try_wait().unwrap()));
        scope(|threads| {
            threads.spawn(|| event(&first, 1).wait());
            threads.spawn(|| event(&second, 2).wait());
        });
        assert_eq!(delivered.load(Relaxed), 1);
    });
}
