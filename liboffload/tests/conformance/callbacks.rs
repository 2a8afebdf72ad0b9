//! Calling the runtime from listeners, completions and host functions.

use crate::support::{
    NOBODY, await_stopped, batch, is_gpu, lease, leases, range_of, read_device, stall, tofrom, with_device,
};
use liboffload::mapping::{Lender, Release};
use liboffload::{
    Buffer, Completion, DevicePtr, Error, Event, EventMask, Label, Lease, Listen, ListenerRef, MemoryKind,
    OperationInfo, Place, Platform, Queue, Result, Token,
};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

/// Long enough that only a deadlock reaches it.
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Callback {
    Begin,
    End,
    Completion,
    HostFunction,
}

/// Those that later work on their queue waits for.
const QUEUED: [Callback; 2] = [Callback::Completion, Callback::HostFunction];

type Action = Box<dyn FnOnce() + Send>;

/// Runs an action from one of a listener's callbacks.
struct Trigger(Callback, Mutex<Option<Action>>);

impl Trigger {
    fn take_if(&self, callback: Callback) -> Option<Action> {
        self.1.lock().unwrap().take_if(|_| self.0 == callback)
    }
}

impl Listen for Trigger {
    fn begin(&self, _: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
        if let Some(action) = self.take_if(Callback::Begin) {
            action();
        }
        self.take_if(Callback::Completion).map(|action| Completion::new(|_| action()))
    }

    fn end(&self, _: &OperationInfo<'_>, _: Token, _: Option<&Error>) {
        if let Some(action) = self.take_if(Callback::End) {
            action();
        }
    }
}

fn allocate(queue: &Queue) -> DevicePtr {
    queue.allocate(1, MemoryKind::Device, Label::NONE, NOBODY).unwrap()
}

/// Submits work to `queue` whose `callback` runs `action`. The result gets what that returns.
fn call_from<T: Send + 'static>(
    callback: Callback,
    queue: &Queue,
    action: impl FnOnce() -> T + Send + 'static,
) -> Receiver<T> {
    let (sender, result) = channel();
    let action = move || _ = sender.send(action());
    if callback == Callback::HostFunction {
        queue.then(action);
    } else {
        let trigger = Trigger(callback, Mutex::new(Some(Box::new(action))));
        // SAFETY: the byte lasts until the device stops.
        unsafe { queue.fill(allocate(queue), 0, 1, ListenerRef::borrowing(&trigger, EventMask::FILL)) }.unwrap();
    }
    result
}

/// Has another thread wait for `event`, since a GPU's completions run only when some thread asks.
fn drive(event: Event) -> std::thread::JoinHandle<()> {
    std::thread::spawn(move || event.wait())
}

/// Like [`call_from`], but the callback runs only once `prepare` has, and this waits for its result.
fn result_from<P: Send + 'static, T: Send + 'static>(
    callback: Callback,
    queue: &Queue,
    prepare: impl FnOnce() -> P,
    action: impl FnOnce(P) -> T + Send + 'static,
) -> T {
    let (gate, (sender, prepared)) = (stall(queue), channel());
    let result = call_from(callback, queue, move || action(prepared.recv().unwrap()));
    let end = queue.record();
    sender.send(prepare()).unwrap();
    drop(gate);
    let driver = drive(end);
    let result = result.recv_timeout(TIMEOUT).expect("the callback returns");
    driver.join().unwrap();
    result
}

fn is_refused<T>(result: &Result<T>) -> bool {
    matches!(result, Err(Error::WaitsForItself { .. }))
}

fn shared_queue(lease: &Lease) -> Arc<Queue> {
    Arc::new(lease.create_queue().unwrap())
}

/// What a callback got from using a queue.
struct Used {
    /// Holds 7 once the queue has done the work.
    byte: DevicePtr,
    event_wait: Result<()>,
    queue_wait: Result<()>,
    read: Result<u8>,
}

fn use_everything(lease: &Lease, queue: &Queue) -> Used {
    let (byte, mut mapped) = (allocate(queue), batch([tofrom(range_of(Box::leak(Box::new([7_u8]))))]));
    // SAFETY: the host's byte is leaked, the device's lasts until it stops, and the copy comes between entry and exit.
    unsafe {
        lease.data().enter(&mut mapped, queue, NOBODY).unwrap();
        let copy = mapped.translate(0, mapped.items()[0].range.start()).unwrap();
        let [to, from] = [byte, copy].map(|address| Place::Device(queue.device(), address));
        queue.copy(to, from, 1, Label::NONE, NOBODY).unwrap();
        lease.data().exit(&mut mapped, queue, NOBODY).unwrap();
    }
    let (mut buffer, mut read) = (Buffer::zeroed(queue, 1, NOBODY).unwrap(), [0]);
    buffer.fill(8, NOBODY).unwrap();
    Used {
        byte,
        event_wait: queue.record().try_wait(),
        queue_wait: queue.synchronize(NOBODY),
        read: buffer.read(0, &mut read, NOBODY).map(|()| read[0]),
    }
}

#[test]
fn every_callback_can_use_the_runtime_and_wait_for_all_but_the_work_behind_it() {
    let lease = Arc::new(lease());
    let [own, other] = [(); 2].map(|()| shared_queue(&lease));
    for callback in [Callback::Begin, Callback::End, Callback::Completion, Callback::HostFunction] {
        let (their_lease, queues) = (Arc::clone(&lease), [&own, &other].map(Arc::clone));
        let result = call_from(callback, &own, move || {
            let borrowed = their_lease.borrow_queue().unwrap();
            [&*queues[0], &*queues[1], &*borrowed].map(|queue| use_everything(&their_lease, queue))
        });
        own.synchronize(NOBODY).unwrap();
        for (index, used) in result.try_recv().unwrap().into_iter().enumerate() {
            if index == 0 && QUEUED.contains(&callback) {
                assert!(is_refused(&used.event_wait) && is_refused(&used.queue_wait) && is_refused(&used.read));
            } else {
                assert_eq!(used.event_wait.and(used.queue_wait).and(used.read).unwrap(), 8, "{callback:?}");
            }
            // SAFETY: the byte lasts until the device stops.
            assert_eq!(unsafe { read_device(&own, used.byte, 1) }, [7], "{callback:?}");
        }
        assert!(lease.data().mappings().is_empty());
    }
}

#[test]
fn a_blocking_queues_callbacks_can_use_the_runtime() {
    let lease = Arc::new(lease());
    for callback in [Callback::Begin, Callback::End, Callback::Completion, Callback::HostFunction] {
        let (queue, theirs) = (lease.borrow_queue().unwrap(), Arc::clone(&lease));
        let result = call_from(callback, &queue, move || {
            [use_everything(&theirs, &theirs.borrow_queue().unwrap()), use_everything(&theirs, &shared_queue(&theirs))]
        });
        queue.synchronize(NOBODY).unwrap();
        for used in result.try_recv().unwrap() {
            assert_eq!(used.event_wait.and(used.queue_wait).and(used.read).unwrap(), 8, "{callback:?}");
        }
    }
}

#[test]
fn a_callback_can_wait_for_earlier_work_of_its_own_queue() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    for callback in QUEUED {
        let gate = stall(&queue);
        let first = call_from(Callback::Completion, &queue, || ());
        let earlier = queue.record();
        let waited =
            result_from(callback, &queue, || drop(gate), move |()| earlier.try_wait().map(|()| first.try_recv()));
        assert_eq!(waited.unwrap(), Ok(()));
    }
}

#[test]
fn work_that_a_callback_submits_comes_after_what_was_queued_before() {
    let lease = lease();
    let queue = shared_queue(&lease);
    for callback in QUEUED {
        let (byte, theirs) = (allocate(&queue), Arc::clone(&queue));
        // SAFETY: the byte lasts until the device stops, and all its uses are on one queue.
        unsafe {
            let fill = move |queue: &Queue, value| queue.fill(byte, value, 1, NOBODY).unwrap();
            result_from(callback, &queue, || fill(&queue, 1), move |()| fill(&theirs, 2));
            assert_eq!(read_device(&queue, byte, 1), [2], "{callback:?}");
        }
    }
}

#[test]
fn a_callback_cannot_wait_for_a_queue_that_waits_for_its_own() {
    let ([lease, other], cpu) = (leases(), Platform::with_cpu_devices(1).devices()[0].lease().unwrap());
    let (own, cpu) = (lease.create_queue().unwrap(), Arc::new(cpu));
    for callback in QUEUED {
        for middle in [&lease, &other, &*cpu] {
            let [middle, last] = [middle, &lease].map(shared_queue);
            let (theirs, their_cpu) = (Arc::clone(&last), Arc::clone(&cpu));
            let chain = || {
                let before = last.record();
                middle.wait_for(&own.record());
                last.wait_for(&middle.record());
                before
            };
            let (before, refused) = result_from(callback, &own, chain, move |before| {
                let on_host = their_cpu.borrow_queue().unwrap().try_wait_for(&theirs.record());
                (before.try_wait(), [theirs.synchronize(NOBODY), theirs.record().try_wait(), on_host])
            });
            assert!(before.is_ok() && refused.iter().all(is_refused), "{callback:?} {refused:?}");
            last.synchronize(NOBODY).unwrap();
        }
    }
}

/// Nothing holds this one up on the host, so a GPU's driver does the waiting between the queues.
#[test]
fn a_completion_cannot_wait_for_a_queue_that_the_device_holds_back() {
    let lease = lease();
    let [own, waiter] = [(); 2].map(|()| shared_queue(&lease));
    let (theirs, (sender, is_chained)) = (Arc::clone(&waiter), channel());
    let submitter = std::thread::current().id();
    let result = call_from(Callback::Completion, &own, move || {
        // A fast device may finish while the work is being submitted, and then nothing is behind it yet.
        (std::thread::current().id() != submitter).then(|| is_chained.recv().map(|()| theirs.synchronize(NOBODY)))
    });
    waiter.wait_for(&own.record());
    _ = sender.send(());
    let driver = drive(waiter.record());
    if let Some(waited) = result.recv_timeout(TIMEOUT).unwrap() {
        assert!(is_refused(&waited.unwrap()));
    }
    driver.join().unwrap();
}

#[test]
fn a_callback_cannot_block_on_a_mapped_range_that_the_work_behind_it_uses() {
    let lease = Arc::new(lease());
    let queue = lease.create_queue().unwrap();
    // A GPU goes on with later work while a completion runs, so there the data may be ready.
    for callback in QUEUED.into_iter().filter(|&callback| callback == Callback::HostFunction || !is_gpu()) {
        let (mut arriving, mut used) = ([1_u8], [2_u8]);
        let (items, theirs) = ([&mut arriving, &mut used].map(|data| tofrom(range_of(data))), Arc::clone(&lease));
        // SAFETY: the data outlives its mappings, and the queue's work.
        let call = |lease: &Lease, action: &str, item, queue: &Queue| unsafe {
            match action {
                "enter" => lease.data().enter(&mut batch([item]), queue, NOBODY),
                "update" => lease.data().update(&mut batch([item]), queue, NOBODY),
                _ => lease.data().exit(&mut batch([item]), queue, NOBODY),
            }
        };
        call(&lease, "enter", items[1], &lease.borrow_queue().unwrap()).unwrap();
        let submit_behind = || {
            for (action, item) in [("enter", items[0]), ("enter", items[1]), ("exit", items[1])] {
                call(&lease, action, item, &queue).unwrap();
            }
        };
        let were_refused = result_from(callback, &queue, submit_behind, move |()| {
            let blocking = theirs.borrow_queue().unwrap();
            assert!(is_refused(&theirs.check_give_back()));
            // Only the last exit would remove the second range.
            [("enter", 0), ("update", 0), ("exit", 0), ("enter", 1), ("exit", 1), ("exit", 1)]
                .map(|(action, index)| is_refused(&call(&theirs, action, items[index], &blocking)))
        });
        assert_eq!(were_refused, [true, true, true, false, false, true], "{callback:?}");
        assert_eq!(lease.data().mappings().len(), 2);
        for item in items {
            call(&lease, "exit", item, &queue).unwrap();
        }
        queue.synchronize(NOBODY).unwrap();
        assert!(lease.data().mappings().is_empty());
    }
}

#[test]
fn a_callback_can_let_go_of_a_range_that_stays_mapped_for_the_work_behind_it() {
    let [lease, other] = with_device(|device| [(); 2].map(|()| device.lease().unwrap()));
    let (queue, mut held, mut associated) = (other.create_queue().unwrap(), [1_u8], [2_u8]);
    let mut items = [&mut held, &mut associated].map(|data| tofrom(range_of(data)));
    items[0].release = Release::All;
    let data = other.data();
    // SAFETY: the data outlives its mappings and the queue's work, and the device's byte lasts until it stops.
    unsafe {
        data.associate(items[1].range, allocate(&queue), Lender::Program, Label::NONE, NOBODY).unwrap();
        data.enter(&mut batch([items[0]]), &other.borrow_queue().unwrap(), NOBODY).unwrap();
        let use_behind = || {
            let mut used = batch(items.map(|item| tofrom(item.range)));
            data.enter(&mut used, &queue, NOBODY).unwrap();
            data.exit(&mut used, &queue, NOBODY).unwrap();
        };
        let results = result_from(Callback::HostFunction, &queue, use_behind, move |()| {
            let (data, blocking) = (lease.data(), lease.borrow_queue().unwrap());
            items.map(|item| {
                data.enter(&mut batch([item]), &blocking, NOBODY).unwrap();
                data.exit(&mut batch([item]), &blocking, NOBODY).is_ok()
            })
        });
        assert_eq!(results, [true; 2]);
    }
}

#[test]
fn a_cycle_that_closes_while_a_callback_maps_fails_one_of_the_two_calls() {
    let lease = Arc::new(lease());
    let [mapper, slow, waiter] = [(); 3].map(|()| shared_queue(&lease));
    let mut data = [[1_u8]; 2];
    let items = data.each_mut().map(|data| tofrom(range_of(data)));
    let (gate, (start_waiter, end_of_mapper)) = (stall(&slow), channel::<Event>());
    let waited = call_from(Callback::HostFunction, &waiter, move || end_of_mapper.recv().unwrap().try_wait());
    // SAFETY: the data outlives its mappings, and the queues' work.
    let enter = move |lease: &Lease, index: usize, queue: &Queue| unsafe {
        lease.data().enter(&mut batch([items[index]]), queue, NOBODY).unwrap();
    };
    // In this order the update waits for the slow queue first.
    enter(&lease, 0, &waiter);
    enter(&lease, 1, &slow);
    let theirs = Arc::clone(&lease);
    let updated = call_from(Callback::HostFunction, &mapper, move || {
        // SAFETY: as above.
        unsafe { theirs.data().update(&mut batch(items), &theirs.borrow_queue().unwrap(), NOBODY) }
    });
    // Time for each to block. If the machine is too busy for that, the other call is the one that fails.
    std::thread::sleep(Duration::from_millis(100));
    start_waiter.send(mapper.record()).unwrap();
    std::thread::sleep(Duration::from_millis(100));
    drop(gate);
    let results = [waited, updated].map(|result| result.recv_timeout(TIMEOUT).unwrap());
    assert!(results.iter().any(is_refused) && results.iter().all(|result| result.is_ok() || is_refused(result)));
}

#[test]
fn two_callbacks_that_wait_for_each_others_queues_do_not_both_block() {
    let lease = lease();
    for callback in QUEUED {
        let (queues, both_run) = ([(); 2].map(|()| shared_queue(&lease)), Arc::new(Barrier::new(2)));
        let gates = queues.each_ref().map(|queue| stall(queue));
        let results = [0, 1].map(|own| {
            let (other, both_run) = (Arc::clone(&queues[1 - own]), Arc::clone(&both_run));
            call_from(callback, &queues[own], move || {
                both_run.wait();
                let end = other.record();
                both_run.wait();
                end.try_wait()
            })
        });
        let drivers = queues.each_ref().map(|queue| drive(queue.record()));
        drop(gates);
        assert!(results.map(|result| result.recv_timeout(TIMEOUT).unwrap()).iter().any(is_refused));
        assert!(drivers.into_iter().all(|driver| driver.join().is_ok()));
    }
}

#[test]
fn a_wait_that_cannot_give_an_error_panics_with_it() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    let wait = |end: Event| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| end.wait())).unwrap_err();
    let panic = result_from(Callback::HostFunction, &queue, || queue.record(), wait);
    assert!(panic.downcast_ref::<String>().unwrap().contains("wait outside the callback"));
}

#[test]
fn a_callback_can_drop_a_graph_whose_replay_is_behind_it() {
    let lease = lease();
    let (queue, recorder) = (lease.create_queue().unwrap(), lease.create_recorder());
    for callback in QUEUED {
        let (scratch, byte) = (allocate(&recorder), allocate(&queue));
        // SAFETY: the graph holds the scratch byte, and the other lasts until the device stops.
        let replay = || unsafe {
            let [to, from] = [byte, scratch].map(|address| Place::Device(queue.device(), address));
            recorder.fill(scratch, 5, 1, NOBODY).unwrap();
            recorder.copy(to, from, 1, Label::NONE, NOBODY).unwrap();
            recorder.release(scratch, NOBODY).unwrap();
            let graph = recorder.take_graph().unwrap();
            graph.replay(&queue, NOBODY).unwrap();
            graph
        };
        let other = lease.create_queue().unwrap();
        let (waited, next) = result_from(callback, &queue, replay, move |graph| {
            let waited = graph.wait();
            drop(graph);
            (waited, allocate(&other))
        });
        assert!(is_refused(&waited) && next != scratch);
        // SAFETY: as above.
        assert_eq!(unsafe { read_device(&queue, byte, 1) }, [5]);
    }
    drop((queue, recorder, lease));
    await_stopped();
}

#[test]
fn a_callback_can_drop_its_own_queue_and_the_work_behind_it_still_runs() {
    for callback in QUEUED {
        // The queue is all that keeps the device started.
        let (queue, (sender, own_queue)) = (lease().create_queue().unwrap(), channel::<Queue>());
        let gate = stall(&queue);
        let dropped = call_from(callback, &queue, move || drop(own_queue.recv()));
        let (later, driver) = (call_from(Callback::Completion, &queue, || ()), drive(queue.record()));
        sender.send(queue).unwrap();
        drop(gate);
        assert_eq!([dropped, later].map(|result| result.recv_timeout(TIMEOUT)), [Ok(()); 2]);
        driver.join().unwrap();
        await_stopped();
    }
}

#[test]
fn an_event_is_complete_only_after_its_completions() {
    fn poll(event: &Event) {
        while !event.is_complete() {
            std::thread::yield_now();
        }
    }
    let lease = lease();
    let [queue, waiter] = [(); 2].map(|()| lease.create_queue().unwrap());
    let after_device = || {
        let end = queue.record();
        while !end.has_finished() {
            std::thread::yield_now();
        }
        queue.record()
    };
    let through_other_queue = || {
        waiter.wait_for(&queue.record());
        waiter.record()
    };
    for record in [&|| queue.record(), &after_device, &through_other_queue] as [&dyn Fn() -> Event; 3] {
        for complete in [poll, Event::wait] {
            let completed = call_from(Callback::Completion, &queue, || ());
            complete(&record());
            assert_eq!(completed.try_recv(), Ok(()));
        }
    }
}

#[test]
fn a_completion_that_waits_for_another_queue_gets_that_queues_completions() {
    let lease = lease();
    let (own, other) = (lease.create_queue().unwrap(), lease.create_queue().unwrap());
    let action = move |()| {
        let completed = call_from(Callback::Completion, &other, || ());
        other.synchronize(NOBODY).map(|()| completed.try_recv())
    };
    assert_eq!(result_from(Callback::Completion, &own, || (), action).unwrap(), Ok(()));
}

#[test]
fn a_running_completion_holds_up_events_but_no_submitter() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    let (gate, (sender, has_begun), (resume, resumed)) = (stall(&queue), channel(), channel());
    let was_resumed = call_from(Callback::Completion, &queue, move || {
        sender.send(()).unwrap();
        resumed.recv_timeout(TIMEOUT)
    });
    let driver = drive(queue.record());
    drop(gate);
    has_begun.recv_timeout(TIMEOUT).unwrap();

    let has_run = Arc::new(AtomicBool::new(false));
    for _ in 0..10 {
        let has_run = Arc::clone(&has_run);
        call_from(Callback::Completion, &queue, move || has_run.store(true, Ordering::Relaxed));
    }
    assert!(!queue.record().is_complete() && !has_run.load(Ordering::Relaxed));
    resume.send(()).unwrap();
    queue.synchronize(NOBODY).unwrap();
    assert!(was_resumed.try_recv() == Ok(Ok(())) && has_run.load(Ordering::Relaxed));
    driver.join().unwrap();
}
