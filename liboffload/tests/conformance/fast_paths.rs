//! Runs the same operations through each fast path of the table and through the plain path, and compares all results.

use crate::mapping::{enter, exit, on_device};
use crate::support::{self, NOBODY, batch, range_of, tofrom};
use liboffload::mapping::{Batch, Counter, Item, Presence, Release, Transfer};
use liboffload::{
    Completion, DeviceKind, EventMask, HostRange, Lease, Listen, ListenerRef, Operation, OperationInfo, Place, Queue,
    Token,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use std::sync::Mutex;

const ARRAYS: usize = 3;
const ARRAY_BYTES: usize = 16;
/// Each has a lease of its own.
const REGIONS: usize = 2;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct FastPaths: u8 {
        /// A queue that works on the caller's thread copies without building a command.
        const INLINE_COPY = 1;
        /// A region's exit reuses what its `enter` found.
        const REUSED_LOOKUPS = 2;
        /// `enter_briefly` holds ranges in the batch's present cache. It needs the two above.
        const PRESENT_CACHE = 4 | 2 | 1;
        /// New ranges take their blocks from the pool together.
        const POOL = 8;
        /// With no listener, new ranges that have their blocks are not visited again.
        const NO_LISTENER = 16;
        /// With no listener for copies either, a small batch needs no plan.
        const DIRECT = 32 | 16 | 8 | 1;
    }
}

#[derive(Clone, Copy, Debug)]
struct Clause {
    array: usize,
    counter: Counter,
    upload: Transfer,
    download: Transfer,
    release: Release,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Enter(usize, Clause),
    Exit(usize, Clause),
    /// Enters the region and writes to its first array on the device, or exits it if it is open.
    Toggle(usize),
}

/// All that can be seen after a step.
#[derive(Debug, PartialEq)]
struct Snapshot {
    host: Vec<u8>,
    device: Vec<Option<Vec<u8>>>,
    presence: Vec<Presence>,
    /// Left out while a region is open, since its hold need not show.
    counts: Vec<[u32; 2]>,
    events: Vec<String>,
}

/// Logs operations without their device addresses, which differ from run to run.
#[derive(Default)]
struct Log(Mutex<Vec<String>>);

impl Listen for Log {
    fn begin(&self, info: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
        self.0.lock().unwrap().push(match info.operation {
            Operation::Allocate { bytes, host, .. } => format!("allocate {bytes} for {host:?}"),
            Operation::Release { bytes, host, .. } => format!("release {bytes} for {host:?}"),
            Operation::Copy { from: Place::Host(host), bytes, .. } => format!("upload {bytes} from {host}"),
            Operation::Copy { to: Place::Host(host), bytes, .. } => format!("download {bytes} to {host}"),
            Operation::Map { range, .. } => format!("map {range}"),
            Operation::Unmap { range, .. } => format!("unmap {range}"),
            other => panic!("{other:?} was not expected"),
        });
        None
    }
}

struct Run {
    paths: FastPaths,
    /// All work goes to it, unless copies are to be inline.
    async_queue: Option<Queue>,
    leases: [Lease; REGIONS],
    arrays: [HostRange; ARRAYS],
    regions: [Batch; REGIONS],
    is_open: [bool; REGIONS],
}

fn item(arrays: &[HostRange], clause: &Clause) -> Item {
    let mut item = tofrom(arrays[clause.array]);
    (item.counter, item.release) = (Some(clause.counter), clause.release);
    (item.upload, item.download) = (clause.upload, clause.download);
    item
}

impl Run {
    /// Returns what the step found, if it entered a region.
    fn step(&mut self, step: Step, value: u8, listener: ListenerRef<'_>) -> Vec<Presence> {
        let (Step::Enter(index, _) | Step::Exit(index, _) | Step::Toggle(index)) = step;
        let (lease, region) = (&self.leases[index], &mut self.regions[index]);
        let queue: &Queue = match &self.async_queue {
            Some(queue) => queue,
            None => &lease.borrow_queue().unwrap(),
        };
        let mut presence = Vec::new();
        match step {
            Step::Enter(_, clause) => enter(lease, queue, &[item(&self.arrays, &clause)], listener).unwrap(),
            Step::Exit(_, clause) => exit(lease, queue, &[item(&self.arrays, &clause)], listener),
            Step::Toggle(_) if !self.is_open[index] => {
                let first = region.items()[0].range;
                // SAFETY: the arrays outlive the queue's work, and the region holds the one that is filled.
                unsafe {
                    if self.paths.contains(FastPaths::PRESENT_CACHE) {
                        lease.data().enter_briefly(region, queue, listener).unwrap();
                    } else {
                        lease.data().enter(region, queue, listener).unwrap();
                    }
                    queue.fill(region.translate(0, first.start() + 4).unwrap(), value, 8, NOBODY).unwrap();
                }
                presence.extend((0..region.items().len()).map(|index| region.presence(index)));
            }
            Step::Toggle(_) if self.paths.contains(FastPaths::REUSED_LOOKUPS) => {
                // SAFETY: the arrays outlive the queue's work.
                unsafe { lease.data().exit(region, queue, listener) }.unwrap();
            }
            Step::Toggle(_) => exit(lease, queue, region.items(), listener),
        }
        self.is_open[index] ^= matches!(step, Step::Toggle(_));
        queue.synchronize(NOBODY).unwrap();
        presence
    }

    fn device_bytes(&self) -> Vec<Option<Vec<u8>>> {
        let lease = &self.leases[0];
        self.arrays.iter().map(|&array| lease.data().find(array).map(|_| on_device(lease, array))).collect()
    }

    fn counts(&self) -> Vec<[u32; 2]> {
        if self.is_open.contains(&true) {
            return Vec::new();
        }
        let mappings = self.leases.iter().flat_map(|lease| lease.data().mappings());
        mappings.map(|mapping| [mapping.dynamic_count, mapping.structured_count]).collect()
    }
}

fn run(paths: FastPaths, host: &mut [u8], regions: &[Vec<Clause>; REGIONS], steps: &[Step]) -> Vec<Snapshot> {
    let leases = support::with_device(|device| [(); REGIONS].map(|()| device.lease().unwrap()));
    if !paths.contains(FastPaths::POOL) {
        leases[0].set_pool_threshold(0);
    }
    let start = range_of(host).start();
    let arrays = std::array::from_fn(|index| HostRange::new(start + index * ARRAY_BYTES, ARRAY_BYTES).unwrap());
    let regions = regions.each_ref().map(|clauses| batch(clauses.iter().map(|clause| item(&arrays, clause))));
    let async_queue = (!paths.contains(FastPaths::INLINE_COPY)).then(|| leases[0].create_queue().unwrap());
    let mut run = Run { paths, async_queue, leases, arrays, regions, is_open: [false; REGIONS] };
    let log = Log::default();
    let wanted = match paths {
        _ if paths.contains(FastPaths::DIRECT) => EventMask::empty(),
        _ if paths.contains(FastPaths::NO_LISTENER) => EventMask::COPY,
        _ => EventMask::all(),
    };

    let mut snapshots = Vec::new();
    for (round, &step) in (0u8..).zip(steps) {
        // New host values each round, so that a missing or a surplus copy shows.
        host.fill(round);
        let presence = run.step(step, !round, ListenerRef::borrowing(&log, wanted));
        let events = std::mem::take(&mut *log.0.lock().unwrap());
        snapshots.push(Snapshot {
            host: host.to_vec(),
            device: run.device_bytes(),
            presence,
            counts: run.counts(),
            events,
        });
    }
    snapshots
}

fn compare(regions: &[Vec<Clause>; REGIONS], steps: &[Step]) {
    let mut host = [0; ARRAYS * ARRAY_BYTES];
    let plain = run(FastPaths::empty(), &mut host, regions, steps);
    // All copy inline, so that only the plain run waits for a thread.
    let inline = FastPaths::INLINE_COPY;
    let each = [inline, inline | FastPaths::REUSED_LOOKUPS, FastPaths::PRESENT_CACHE, inline | FastPaths::POOL];
    let heard = FastPaths::PRESENT_CACHE | FastPaths::POOL;
    for paths in each.into_iter().chain([heard, heard | FastPaths::NO_LISTENER, FastPaths::all()]) {
        let fast = run(paths, &mut host, regions, steps);
        for (round, (mut fast, plain)) in fast.into_iter().zip(&plain).enumerate() {
            if paths.contains(FastPaths::NO_LISTENER) {
                fast.events.clone_from(&plain.events);
            }
            assert_eq!(&fast, plain, "round {round} with {paths:?}");
        }
    }
}

#[test]
fn an_exit_releases_a_cached_hold_of_its_own_lease_as_it_does_a_counted_one() {
    let (upload, download) = (Transfer::OnChange, Transfer::OnChange);
    let clause = Clause { array: 0, counter: Counter::Dynamic, upload, download, release: Release::One };
    let steps = [
        &[Step::Enter(1, clause); 2][..],
        &[Step::Toggle(0); 3],
        &[Step::Exit(0, clause)],
        &[Step::Exit(1, clause); 2],
    ];
    compare(&[vec![clause], vec![clause]], &steps.concat());
}

fn clause() -> impl Strategy<Value = Clause> {
    let transfer = || prop_oneof![9 => Just(Transfer::OnChange), 1 => Just(Transfer::Always)];
    let release = prop_oneof![9 => Just(Release::One), 1 => Just(Release::All)];
    (0..ARRAYS, select(&[Counter::Dynamic, Counter::Structured][..]), transfer(), transfer(), release)
        .prop_map(|(array, counter, upload, download, release)| Clause { array, counter, upload, download, release })
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        1 => (0..REGIONS, clause()).prop_map(|(lease, clause)| Step::Enter(lease, clause)),
        2 => (0..REGIONS, clause()).prop_map(|(lease, clause)| Step::Exit(lease, clause)),
        4 => (0..REGIONS).prop_map(Step::Toggle),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if support::kind() == DeviceKind::Cpu { 100 } else { 4 },
        rng_seed: RngSeed::Fixed(0x00ff_10ad),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_fast_path_gives_the_results_and_events_of_the_plain_one(
        regions in prop::array::uniform(prop::collection::vec(clause(), 1..4)),
        steps in prop::collection::vec(step(), 1..80),
    ) {
        compare(&regions, &steps);
    }
}
