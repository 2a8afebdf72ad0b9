//! Recording work, and replaying it.

use crate::images::{image, launch, load};
use crate::support::{NOBODY, Recorder, batch, lease, leases, range_of, read_device, stall, tofrom};
use liboffload::{Buffer, Error, EventMask, Graph, Label, Lease, Listener, MemoryKind, Place, Queue};

fn replay(graph: &Graph, queue: &Queue, listener: Listener) -> liboffload::Result<()> {
    // SAFETY: each test keeps what its graph uses until the graph is gone.
    unsafe { graph.replay(queue, listener) }
}

/// Sets `cells[1]` to `cells[0] + 3`, through scratch memory. Its image is gone by the time it is replayed.
fn adding_three(lease: &Lease, cells: &mut [i64; 2], listener: Listener) -> Graph {
    let (recorder, kernel) = (lease.create_recorder(), load(lease, &image()).unwrap().kernel("increment").unwrap());
    let (host, scratch) =
        (range_of(cells).start(), recorder.allocate(16, MemoryKind::Device, Label::NONE, NOBODY).unwrap());
    let (host, device) = (Place::Host(host), Place::Device(lease.device(), scratch));
    // SAFETY: all of it stays within the cells and the scratch memory.
    unsafe {
        recorder.copy(device, host, 8, Label::NONE, listener).unwrap();
        recorder.fill(scratch.offset(8), 0xff, 8, listener).unwrap();
        (0..3).for_each(|_| launch(&recorder, &kernel, &[scratch.0]).unwrap());
        recorder.copy(device.offset(8), device, 8, Label::NONE, listener).unwrap();
        recorder.copy(host.offset(8), device.offset(8), 8, Label::NONE, listener).unwrap();
        recorder.release(scratch, NOBODY).unwrap();
    }
    recorder.take_graph().unwrap()
}

#[test]
fn each_replay_reads_its_sources_anew_and_tells_its_own_listener() {
    let (lease, heard, mut cells) = (lease(), Recorder::new(), [0; 2]);
    let graph = adding_three(&lease, &mut cells, heard.listener(EventMask::all(), 0));
    assert_eq!((cells, heard.take().len()), ([0, 0], 0));
    let (own, borrowed) = (lease.create_queue().unwrap(), lease.borrow_queue().unwrap());
    for (round, queue) in (1..).zip([&own, &borrowed, &own, &borrowed, &own]) {
        let is_heard = round == 2 || round == 3;
        // SAFETY: the graph has the cells' address too, so they are reached only through that.
        let cells = unsafe { &mut *std::ptr::with_exposed_provenance_mut::<[i64; 2]>(range_of(&mut cells).start()) };
        cells[0] = 10 * round;
        replay(&graph, queue, if is_heard { heard.listener(EventMask::all(), round as u64) } else { NOBODY }).unwrap();
        queue.synchronize(NOBODY).unwrap();
        assert_eq!(std::hint::black_box(cells)[1], 10 * round + 3);
        let lines = heard.take();
        let ended: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix(&format!("{round} end "))).collect();
        let all = ["Allocate", "Copy", "Fill", "Launch", "Launch", "Launch", "Copy", "Copy", "Release"];
        assert_eq!((&*ended, lines.len()), if is_heard { (&all[..], 2 * 9 + 7) } else { (&[][..], 0) });
    }
}

#[test]
fn replays_on_two_queues_take_turns_and_keep_their_memory() {
    let lease = lease();
    let [first, second] = [(); 2].map(|()| lease.create_queue().unwrap());
    let (recorder, kernel) = (lease.create_recorder(), load(&lease, &image()).unwrap().kernel("increment").unwrap());
    let cell = Buffer::zeroed(&first, 8, NOBODY).unwrap();
    (0..100).for_each(|_| launch(&recorder, &kernel, &[cell.address().0]).unwrap());
    let scratch = recorder.allocate(64, MemoryKind::Device, Label::NONE, NOBODY).unwrap();
    // SAFETY: nothing uses it.
    unsafe { recorder.release(scratch, NOBODY) }.unwrap();
    let graph = recorder.take_graph().unwrap();
    assert_ne!(Buffer::zeroed(&second, 64, NOBODY).unwrap().address(), scratch);

    let gate = stall(&first);
    [&first, &second].into_iter().for_each(|queue| replay(&graph, queue, NOBODY).unwrap());
    std::thread::sleep(std::time::Duration::from_millis(20));
    assert!(!second.record().is_complete());
    drop((gate, graph));
    // SAFETY: the buffer lives.
    assert_eq!(unsafe { read_device(&second, cell.address(), 8) }, 200_i64.to_ne_bytes());
}

#[test]
fn a_recorder_refuses_to_make_the_host_wait_and_stays_usable() {
    let ([lease, other], mut data) = (leases(), [1_i64]);
    let (recorder, queue) = (lease.create_recorder(), lease.create_queue().unwrap());
    let is_refused = |error: Option<Error>| error.is_some_and(|error| error.to_string().contains("while it records"));
    assert!(is_refused(recorder.synchronize(NOBODY).err()));
    assert!(is_refused(recorder.allocate(8, MemoryKind::Host, Label::NONE, NOBODY).err()));
    assert!(is_refused(Buffer::zeroed(&recorder, 8, NOBODY).err()));
    assert!(matches!(queue.take_graph(), Err(Error::NotRecording { .. })));

    let (mut items, kernel) =
        (batch([tofrom(range_of(&mut data))]), load(&lease, &image()).unwrap().kernel("increment"));
    // SAFETY: `data` outlives the graph.
    unsafe {
        lease.data().enter(&mut items, &recorder, NOBODY).unwrap();
        launch(&recorder, &kernel.unwrap(), &[items.translate(0, range_of(&mut data).start()).unwrap().0]).unwrap();
        lease.data().exit(&mut items, &recorder, NOBODY).unwrap();
    }
    let graph = recorder.take_graph().unwrap();
    assert!(is_refused(replay(&graph, &recorder, NOBODY).err()));
    assert!(matches!(replay(&graph, &other.create_queue().unwrap(), NOBODY), Err(Error::WrongDevice { .. })));
    (0..5).for_each(|_| replay(&graph, &queue, NOBODY).unwrap());
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(std::hint::black_box(data), [6]);
}
