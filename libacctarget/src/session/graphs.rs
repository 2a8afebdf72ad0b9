//! What a device's async queues are recording, and the graphs that they have recorded.

use crate::async_value::{Async, Waits};
use crate::diagnostics::{Error, Result};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::mapping::{Batch, Counter, IfAbsent, Item};
use liboffload::{DevicePtr, HostRange, Lease, ListenerRef, Queue};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// `accx_graph_t`. No number is used twice, so a stale one is refused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct GraphHandle(usize);

#[derive(Default)]
pub(crate) struct Graphs {
    /// Lets a program that records nothing skip the lock.
    is_used: AtomicBool,
    recordings: Mutex<FxHashMap<Async, Arc<Recording>>>,
    finished: Mutex<FxHashMap<GraphHandle, Arc<Graph>>>,
}

pub(crate) struct Recording {
    pub(crate) queue: Arc<Queue>,
    used: Mutex<UsedMemory>,
}

/// The memory that the recorded work uses and the graph does not own.
#[derive(Default)]
struct UsedMemory {
    /// By host address.
    mapped: BTreeMap<usize, (HostRange, DevicePtr)>,
    downloads: FxHashSet<HostRange>,
}

pub(crate) struct Graph {
    core: liboffload::Graph,
    used: UsedMemory,
}

impl Graphs {
    /// The recording of a resolved number.
    #[inline]
    pub(crate) fn recording(&self, number: Async) -> Option<Arc<Recording>> {
        if !self.is_used.load(Ordering::Relaxed) {
            return None;
        }
        lock(&self.recordings).get(&number).cloned()
    }

    pub(crate) fn begin(&self, lease: &Lease, number: Async) -> Result<()> {
        self.is_used.store(true, Ordering::Relaxed);
        let fresh = Arc::new(Recording { queue: Arc::new(lease.create_recorder()), used: Mutex::default() });
        let is_first = Arc::ptr_eq(lock(&self.recordings).entry(number).or_insert_with(|| Arc::clone(&fresh)), &fresh);
        if is_first { Ok(()) } else { Err(Error::AlreadyRecording(number.0)) }
    }

    pub(crate) fn end(&self, number: Async) -> Result<GraphHandle> {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let recording = lock(&self.recordings).remove(&number).ok_or(Error::NotRecording(number.0))?;
        let used = std::mem::take(&mut *lock(&recording.used));
        let graph = Arc::new(Graph { core: recording.queue.take_graph()?, used });
        let handle = GraphHandle(NEXT.fetch_add(1, Ordering::Relaxed));
        lock(&self.finished).insert(handle, graph);
        Ok(handle)
    }

    pub(crate) fn get(&self, handle: GraphHandle) -> Result<Arc<Graph>> {
        lock(&self.finished).get(&handle).cloned().ok_or(Error::NoSuchGraph)
    }

    /// Waits for the graph's replays.
    pub(crate) fn destroy(&self, handle: GraphHandle) -> Result<()> {
        let graph = lock(&self.finished).remove(&handle);
        graph.map(drop).ok_or(Error::NoSuchGraph)
    }

    pub(crate) fn destroy_all(&self) {
        let recordings = std::mem::take(&mut *lock(&self.recordings));
        let finished = std::mem::take(&mut *lock(&self.finished));
        drop((recordings, finished));
    }

    /// Warns of each recording queue in `waits`, which runs nothing and so is not waited for. `waiter` is the queue
    /// that waits, and needs no wait for itself.
    #[inline]
    pub(crate) fn warn_of_waits(&self, waits: Waits<'_>, waiter: Async) {
        if !self.is_used.load(Ordering::Relaxed) {
            return;
        }
        let names = |named: Async, number: Async| named.resolve().is_ok_and(|named| named == Some(number));
        let recording: Vec<_> = lock(&self.recordings).keys().copied().collect();
        for number in recording.into_iter().filter(|&number| !names(waiter, number)) {
            let is_awaited = match waits {
                Waits::All => true,
                Waits::These(numbers) => numbers.iter().any(|&named| names(named, number)),
            };
            if is_awaited {
                frontend::line(format_args!("warning: {}", Error::WaitForRecording(number.0)));
            }
        }
    }
}

impl Recording {
    /// Notes what a directive with these items has left mapped. What it has released is the graph's own.
    #[cold]
    pub(crate) fn add_items(&self, lease: &Lease, items: &[Item]) {
        for item in items {
            let found = lease.data().find(item.range);
            let mapped = &mut lock(&self.used).mapped;
            if let Some(found) = found {
                mapped.entry(found.range.start()).or_insert((found.range, found.address));
            } else if let Some((&start, (range, _))) = mapped.range(..=item.range.start()).next_back()
                && item.counter.is_some()
                && range.contains(item.range)
            {
                mapped.remove(&start);
            }
        }
    }

    #[cold]
    pub(crate) fn add_downloads(&self, ranges: impl Iterator<Item = HostRange>) {
        let ranges: Vec<_> = ranges.collect();
        lock(&self.used).downloads.extend(ranges);
    }
}

impl Graph {
    pub(crate) fn downloads(&self) -> impl Iterator<Item = HostRange> {
        self.used.downloads.iter().copied()
    }

    /// Holds the mapped data as a construct would, so that the replay waits for it to arrive and it outlasts the
    /// replay.
    ///
    /// # Safety
    /// The host memory that the recorded work copies must be valid until the replay has finished.
    pub(crate) unsafe fn replay(&self, lease: &Lease, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        let (mut batch, mapped) = (Batch::new(), &self.used.mapped);
        for &(range, _) in mapped.values() {
            let mut item = Item::new(range);
            item.counter = Some(Counter::Structured);
            item.if_absent = IfAbsent::Skip;
            batch.push(item);
        }
        // SAFETY: the items copy nothing, the caller vouches for the host's memory, and the device's is checked.
        unsafe {
            lease.data().enter(&mut batch, queue, listener)?;
            let has_moved = |(index, (range, address)): &(usize, &(HostRange, DevicePtr))| {
                batch.translate(*index, range.start()) != Some(*address)
            };
            let outcome = match mapped.values().enumerate().find(has_moved) {
                Some((_, (range, _))) => Err(Error::GraphDataGone { address: range.start(), bytes: range.len() }),
                None => self.core.replay(queue, listener).map_err(Error::from),
            };
            lease.data().exit(&mut batch, queue, listener)?;
            outcome
        }
    }
}
