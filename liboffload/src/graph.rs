//! Work that is recorded once and replayed many times.

use crate::backend::{Command, CommandList};
use crate::listener::Completion;
use crate::memory::Allocation;
use crate::recording::{HostKernel, Recording, Step, Work};
use crate::started::StartedDevice;
use crate::sync::{Mutex, lock};
use crate::{DeviceId, Error, Event, EventMask, ListenerRef, Operation, Queue, Result};
use std::sync::Arc;

/// What a queue from [`Lease::create_recorder`](crate::Lease::create_recorder) was given: allocations, copies, fills,
/// launches and releases.
///
/// Addresses and kernel arguments are fixed, but a copy reads its source anew at each replay. Memory that was released
/// while recording stays the graph's, so every replay finds it at the same address. Dropping a graph waits for its
/// replays, and gives that memory back. In a callback that they depend on, it leaves that to another thread.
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
    device: Arc<StartedDevice>,
}

enum Piece {
    Device(Arc<CommandList>),
    Host(Arc<[HostKernel]>),
}

impl Graph {
    fn new(device: Arc<StartedDevice>, recording: Recording) -> Self {
        let Recording { steps, awaited, released } = recording;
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
                    Work::Device(command) => commands.push(command.to_owned()),
                    Work::Host(kernel) => kernels.push(Arc::clone(kernel)),
                    Work::Nothing => {}
                }
            }
            if kernels.is_empty() {
                Piece::Device(Arc::new(CommandList::new(commands)))
            } else {
                Piece::Host(kernels.into())
            }
        };
        let pieces = works.chunk_by(belong_together).map(piece).collect();
        Self { steps, pieces, before: Mutex::new(awaited), held: released, device }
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
        self.device.expect_same(queue.started_device())?;
        queue.refuse_if_recording("replay a graph")?;
        let before = std::mem::take(&mut *lock(&self.before));
        if let Err(error) = before.iter().try_for_each(|event| queue.try_wait_for(event)) {
            lock(&self.before).extend(before);
            return Err(error);
        }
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

    /// Blocks until the replays so far are complete. Like [`Event::try_wait`], it fails in a callback that they depend on.
    pub fn wait(&self) -> Result<()> {
        let replays = lock(&self.before).clone();
        replays.iter().try_for_each(Event::try_wait)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let replays = std::mem::take(&mut *lock(&self.before));
        let (held, device) = (std::mem::take(&mut self.held), Arc::clone(&self.device));
        let work = (std::mem::take(&mut self.steps), std::mem::take(&mut self.pieces));
        Event::release_after(replays, move || {
            drop(work);
            device.memory.put(held);
        });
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
            // The next replay has the same memory, so a release that waited for the queue would make it count twice.
            listener.around(kind, Some(queue.id()), || operation, |done| done.map_or((), Completion::deliver_now));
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
            Self::Device(list) => return unsafe { queue.submit_list(list) },
            Self::Host(kernels) => {
                let kernels = Arc::clone(kernels);
                queue.then(move || kernels.iter().for_each(|kernel| kernel()));
            }
        }
        Ok(())
    }
}

impl Queue {
    /// What a recorder has been given since it was made, or since the last such call.
    pub fn take_graph(&self) -> Result<Graph> {
        let recorder = self.recorder().ok_or(Error::NotRecording { device: self.device() })?;
        Ok(Graph::new(Arc::clone(self.started_device()), recorder.take()))
    }
}
