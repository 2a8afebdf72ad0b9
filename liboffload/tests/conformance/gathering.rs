//! Many small copies and small ranges, which a GPU's borrowed queue makes together.

use crate::support::{NOBODY, Recorder, batch, is_gpu, lease, range_of, read_device, tofrom};
use liboffload::mapping::Transfer;
use liboffload::{Buffer, DevicePtr, EventMask, Label, Lease, Place, Queue};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const AREA_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Upload,
    Write,
    Download,
    Within,
    Fill,
    Wait,
}

/// Planes of rows. Each pair is for the destination and the source. Rows may overlap, and wrap round their areas.
#[derive(Clone, Debug)]
struct Step {
    kind: Kind,
    areas: [usize; 2],
    starts: [usize; 2],
    width: usize,
    pitches: [usize; 2],
    counts: [usize; 2],
    /// Bytes between planes. With few rows and many planes, the rows are columns.
    plane_gaps: [usize; 2],
}

fn step() -> impl Strategy<Value = Step> {
    use Kind::*;
    let kind = prop::sample::select(&[Upload, Upload, Write, Download, Download, Within, Fill, Wait][..]);
    let start = || prop_oneof![0..64usize, 0..AREA_BYTES];
    let gap = || prop_oneof![Just(0), -8..16isize, 200..6000isize];
    let width = prop_oneof![4 => 1..40usize, 1 => 500..600usize, 2 => 20_000..40_000usize];
    let counts = prop_oneof![[1..4usize, 1..12], [8..14usize, 2..4]];
    (kind, [0..2usize, 0..2], [start(), start()], width, [gap(), gap()], counts, 0..4usize).prop_map(
        |(kind, areas, starts, width, gaps, counts, skipped_rows)| {
            let pitches = gaps.map(|gap| width.saturating_add_signed(gap));
            let plane_gaps = pitches.map(|pitch| if skipped_rows < 3 { skipped_rows * pitch } else { 1001 });
            Step { kind, areas, starts, width, pitches, counts, plane_gaps }
        },
    )
}

fn pattern(bytes: usize, seed: usize) -> Vec<u8> {
    let period = Vec::from_iter((0..251).map(|index| (index * (2 * seed + 1) + seed) as u8));
    let mut data = period.repeat(bytes.div_ceil(period.len()));
    data.truncate(bytes);
    data
}

/// The model has two areas of the host's and then two of the device's.
fn follow_steps(queue: &Queue, steps: &[Step]) {
    let mut model = [0, 1, 2, 3].map(|seed| pattern(AREA_BYTES, seed));
    let mut host = [0, 1].map(|area| model[area].clone());
    let mut buffers = [(); 2].map(|()| Buffer::zeroed(queue, AREA_BYTES, NOBODY).unwrap());
    buffers.iter_mut().zip(&model[2..]).for_each(|(buffer, data)| buffer.write(0, data, NOBODY).unwrap());
    let [first, second] = host.each_mut().map(|area| Place::Host(range_of(area).start()));
    let [third, fourth] = buffers.each_ref().map(|buffer| Place::Device(queue.device(), buffer.address()));
    let places = [first, second, third, fourth];
    let _gathering = queue.gather_copies(&NOBODY);
    for &Step { kind, areas, starts, width, pitches, counts: [planes, height], plane_gaps } in steps {
        let to_area = areas[0] + if matches!(kind, Kind::Download) { 0 } else { 2 };
        let from_area = areas[1] + if matches!(kind, Kind::Upload | Kind::Write) { 0 } else { 2 };
        for row in 0..planes * height {
            let offset = |end: usize| starts[end] + row * pitches[end] + row / height * plane_gaps[end];
            let [to, from] = [0, 1].map(|end| offset(end) % (AREA_BYTES - width));
            let (place, mut data) = (places[to_area].offset(to), model[from_area][from..][..width].to_vec());
            // SAFETY: the row is inside its areas, which outlive the queue's work.
            unsafe {
                match kind {
                    Kind::Write => queue.write(DevicePtr(place.address()), &data, Label::NONE, NOBODY),
                    Kind::Fill => queue.fill(DevicePtr(place.address()), 7, width, NOBODY).map(|()| data.fill(7)),
                    Kind::Wait => {
                        queue.record().wait();
                        assert!(host == model[..2]);
                        break;
                    }
                    _ => queue.copy(place, places[from_area].offset(from), width, Label::NONE, NOBODY),
                }
            }
            .unwrap();
            model[to_area][to..][..width].copy_from_slice(&data);
        }
    }
    // SAFETY: each buffer has that size.
    let device = buffers.each_ref().map(|buffer| unsafe { read_device(queue, buffer.address(), AREA_BYTES) });
    assert!(host == model[..2] && device == model[2..]);
}

/// An item's offset in its slot, its size, and whether it is uploaded and downloaded.
type Shape = (usize, usize, bool, bool);

fn shape() -> impl Strategy<Value = Shape> {
    (0..300usize, prop_oneof![6 => 1..300usize, 1 => 60_000..70_000usize], any::<bool>(), any::<bool>())
}

/// Each item's device copy gets its own number in its first byte.
fn map_and_unmap(lease: &Lease, queue: &Queue, shapes: &[Shape]) {
    let mut slots = Vec::from_iter(shapes.iter().map(|&(offset, bytes, ..)| pattern(offset + bytes + 9, bytes)));
    let (mut expected, when) = (slots.clone(), |does| if does { Transfer::OnChange } else { Transfer::Never });
    let items = Vec::from_iter(slots.iter_mut().zip(shapes).map(|(slot, &(offset, bytes, uploads, downloads))| {
        let mut item = tofrom(range_of(&mut slot[offset..][..bytes]));
        (item.upload, item.download, item.alignment) = (when(uploads), when(downloads), 64);
        item
    }));
    let mut all = batch(items.iter().copied());
    // SAFETY: the slots outlive the queue's work, and each fill and write stays in its own memory.
    unsafe {
        lease.data().enter_briefly(&mut all, queue, NOBODY).unwrap();
        let beside = queue.allocate_beside_uploads(64);
        beside.inspect(|&address| queue.write(address, &[9; 64], Label::NONE, NOBODY).unwrap());
        for (index, (item, &(offset, bytes, uploads, downloads))) in items.iter().zip(shapes).enumerate() {
            let (address, filled) =
                (all.translate(index, item.range.start()).unwrap(), if uploads { 1 } else { bytes });
            assert_eq!(address.0 % 64, item.range.start() % 64);
            queue.fill(address, index as u8, filled, NOBODY).unwrap();
            expected[index][offset..][..filled * usize::from(downloads)].fill(index as u8);
        }
        lease.data().exit(&mut all, queue, NOBODY).unwrap();
        if let Some(address) = beside {
            assert_eq!(read_device(queue, address, 64), [9; 64]);
            queue.release(address, NOBODY).unwrap();
        }
    }
    queue.synchronize(NOBODY).unwrap();
    assert!(slots == expected);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(0x00ff_10ad), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn copies_have_the_effect_of_their_order(steps in prop::collection::vec(step(), 1..16), is_ordered: bool) {
        let lease = lease();
        if is_ordered {
            lease.order_with_default_stream();
        }
        follow_steps(&lease.borrow_queue().unwrap(), &steps);
    }

    #[test]
    fn neighbouring_ranges_keep_their_own_bytes(
        batches in prop::collection::vec(prop::collection::vec(shape(), 1..30), 1..4),
    ) {
        let lease = lease();
        let queue = lease.borrow_queue().unwrap();
        batches.iter().for_each(|shapes| map_and_unmap(&lease, &queue, shapes));
    }
}

#[test]
fn a_range_that_stays_keeps_its_bytes_when_its_neighbours_have_gone() {
    let (lease, mut data) = (lease(), [1, 2, 3, 4, 5, 6u8].map(|byte| [byte; 64]));
    let (queue, items) = (lease.borrow_queue().unwrap(), data.each_mut().map(|each| tofrom(range_of(each))));
    let [mut all, mut later] = [&items[..3], &items[3..]].map(|items| batch(items.iter().copied()));
    // SAFETY: the data outlives the queue's work.
    unsafe {
        lease.data().enter_briefly(&mut all, &queue, NOBODY).unwrap();
        lease.data().enter(&mut batch([items[1]]), &queue, NOBODY).unwrap();
        lease.data().exit(&mut all, &queue, NOBODY).unwrap();
        queue.synchronize(NOBODY).unwrap();
        lease.data().enter_briefly(&mut later, &queue, NOBODY).unwrap();
        let address = lease.data().find(items[1].range).unwrap().address;
        assert_eq!(read_device(&queue, address, 64), [2; 64]);
    }
}

#[test]
fn each_item_has_its_events_and_its_times() {
    let (lease, recorder, mut data) = (lease(), Recorder::new(), [[5u8; 40]; 3]);
    let queue = lease.borrow_queue().unwrap();
    let mut all = batch(data.each_mut().map(|each| tofrom(range_of(each))));
    for (timing, times) in [(EventMask::empty(), 0), (EventMask::COMPLETION, 6)] {
        let listener = recorder.listener(EventMask::MEMORY | EventMask::COPY | timing, 0);
        // SAFETY: the data outlives the queue's work.
        unsafe {
            lease.data().enter_briefly(&mut all, &queue, listener).unwrap();
            let beside = queue.allocate_beside_uploads(16);
            assert_eq!(beside.inspect(|&address| queue.release(address, NOBODY).unwrap()).is_some(), is_gpu());
            lease.data().exit(&mut all, &queue, listener).unwrap();
        }
        queue.synchronize(NOBODY).unwrap();
        let expected = [&["Allocate", "Copy"].repeat(3)[..], &["Copy"; 3], &["Release"; 3]].concat();
        assert_eq!(recorder.take_ended(), expected);
        assert_eq!(recorder.timings.lock().unwrap().len(), times);
    }
}
