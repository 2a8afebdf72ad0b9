//! Work that is recorded once and replayed many times.

mod tape;

pub(crate) use tape::Tape;

use crate::backend::{Command, Run};
use crate::device::Running;
use crate::memory::Allocation;
use crate::sync::{Mutex, lock};
use crate::{DeviceId, Error, Event, EventMask, ListenerRef, Operation, Queue, Result};
use std::sync::Arc;

/// What a queue from [`Lease::create_recorder`](crate::Lease::create_recorder) was given: allocations, copies, fills,
/// launches and releases.
///
/// Addresses and kernel arguments are fixed, but a copy reads its source anew at each replay. Memory that was released
/// while recording stays the graph's, so every replay finds it at the same address. Dropping a graph waits for its
/// replays, and gives that memory back.
///
/// ```
/// use liboffload::{Label, Listener, MemoryKind, Place, Platform};
///
/// let lease = Platform::global()?.devices()[0].lease()?;
/// let (recorder, queue) = (lease.create_recorder(), lease.create_queue()?);
/// let mut bytes = [0_u8; 4];
/// let host = Place::Host(bytes.as_mut_ptr().expose_provenance());
///
/// let scratch = recorder.allocate(4, MemoryKind::Device, Label::NONE, Listener::NONE)?;
/// // SAFETY: both places have four bytes, and `bytes` outlives the replay.
/// unsafe {
///     recorder.fill(scratch, 7, 4, Listener::NONE)?;
///     recorder.copy(host, Place::Device(lease.device(), scratch), 4, Label::NONE, Listener::NONE)?;
///     recorder.release(scratch, Listener::NONE)?;
///     recorder.take_graph()?.replay(&queue, Listener::NONE)?;
/// }
/// queue.synchronize(Listener::NONE)?;
/// assert_eq!(bytes, [7; 4]);
/// # Ok::<(), liboffload::Error>(())
/// ```
pub struct Graph {
    steps: Vec<Step>,
    /// The same work in the fewest pieces, for when nobody listens.
    pieces: Vec<Piece>,
    /// What the next replay must wait for: the last one, which uses the same memory, or what the recorder waited for.
    before: Mutex<Vec<Event>>,
    held: Vec<Allocation>,
    device: Arc<Running>,
}

type HostKernel = Arc<dyn Fn() + Send + Sync>;

struct Step {
    /// A launch has its kernel's name beside it.
    operation: Operation<'static>,
    name: Box<str>,
    work: Work,
}

enum Work {
    /// An allocation or a release, of memory that the graph holds all along.
    Nothing,
    Device(Command<'static>),
    Host(HostKernel),
}

enum Piece {
    Device(Arc<Run>),
    Host(Arc<[HostKernel]>),
}

impl Graph {
    fn new(device: Arc<Running>, steps: Vec<Step>, before: Vec<Event>, held: Vec<Allocation>) -> Self {
        let works: Vec<_> = steps.iter().map(|step| &step.work).filter(|work| !matches!(work, Work::Nothing)).collect();
        let is_local = |command: &Command<'_>| device.id.kind().shares_addresses() || command.stays_on(device.id);
        let belong_together = |first: &&Work, second: &&Work| match (first, second) {
            (Work::Device(first), Work::Device(second)) => is_local(first) && is_local(second),
            pair => matches!(pair, (Work::Host(_), Work::Host(_))),
        };
        let piece = |works: &[&Work]| {
            let (mut commands, mut kernels) = (Vec::new(), Vec::new());
            for work in works {
                match work {
                    Work::Device(command) => commands.push(command.detached()),
                    Work::Host(kernel) => kernels.push(Arc::clone(kernel)),
                    Work::Nothing => {}
                }
            }
            if kernels.is_empty() { Piece::Device(Arc::new(Run::new(commands))) } else { Piece::Host(kernels.into()) }
        };
        let pieces = works.chunk_by(belong_together).map(piece).collect();
        Self { steps, pieces, before: Mutex::new(before), held, device }
    }

    /// The device that it was recorded for.
    pub fn device(&self) -> DeviceId {
        self.device.id
    }

    /// Puts the work on `queue`, after the replays that were submitted before, on whichever queue.
    ///
    /// `listener` hears of each operation, as if it had been submitted anew. A listener that wants none lets a GPU
    /// use its driver's graphs.
    ///
    /// # Safety
    /// What the recorded calls asked of their caller must hold for this replay. Two threads must not be submitting
    /// one graph at the same time.
    pub unsafe fn replay(&self, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        self.device.expect_same(queue.running())?;
        queue.refuse_if_recording("replay a graph")?;
        let before = std::mem::take(&mut *lock(&self.before));
        before.iter().for_each(|event| queue.wait_for(event));
        // SAFETY: the caller vouches for the commands.
        let outcome = unsafe {
            if listener.wants(EventMask::MEMORY | EventMask::COPY | EventMask::FILL | EventMask::LAUNCH) {
                self.steps.iter().try_for_each(|step| step.replay(queue, listener))
            } else {
                self.pieces.iter().try_for_each(|piece| piece.replay(queue))
            }
        };
        let end = queue.record();
        lock(&self.before).push(end);
        outcome
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let replays = std::mem::take(&mut *lock(&self.before));
        replays.iter().for_each(Event::wait);
        self.device.memory.put(self.held.drain(..));
    }
}

impl Step {
    unsafe fn replay(&self, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        let (kind, operation) = match self.operation {
            Operation::Launch { device, geometry, .. } => {
                if let Work::Host(kernel) = &self.work {
                    let kernel = Arc::clone(kernel);
                    return queue.launch_host(&self.name, geometry, move || kernel(), listener);
                }
                (EventMask::LAUNCH, Operation::Launch { device, kernel: &self.name, geometry })
            }
            copy @ Operation::Copy { .. } => (EventMask::COPY, copy),
            fill @ Operation::Fill { .. } => (EventMask::FILL, fill),
            ended @ Operation::Allocate { device, bytes, host, label, .. } => {
                let begun = Operation::Allocate { device, bytes, host, address: None, label };
                listener.announce_pair(EventMask::MEMORY, Some(queue.id()), || begun, || ended);
                return Ok(());
            }
            release => (EventMask::MEMORY, release),
        };
        let Work::Device(command) = &self.work else {
            listener.announce(kind, Some(queue.id()), || operation);
            return Ok(());
        };
        // SAFETY: the caller vouches for the command.
        unsafe { queue.submit(kind, command, || operation, &listener) }
    }
}

impl Piece {
    unsafe fn replay(&self, queue: &Queue) -> Result<()> {
        match self {
            // SAFETY: the caller vouches for the commands.
            Self::Device(run) => return unsafe { queue.submit_run(run) },
            Self::Host(kernels) => {
                let kernels = Arc::clone(kernels);
                queue.then(move || kernels.iter().for_each(|kernel| kernel()));
            }
        }
        Ok(())
    }
}

impl Queue {
    /// Whether it comes from [`Lease::create_recorder`](crate::Lease::create_recorder).
    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        self.tape().is_some()
    }

    /// What a recorder has been given since it was made, or since the last such call.
    pub fn take_graph(&self) -> Result<Graph> {
        self.tape().map(Tape::take_graph).ok_or(Error::NotRecording { device: self.device() })
    }

    #[inline(always)]
    pub(crate) fn refuse_if_recording(&self, what: &'static str) -> Result<()> {
        if self.is_recording() { Err(Error::Recording { device: self.device(), what }) } else { Ok(()) }
    }
}
