//! The stream of a queue that records work for a graph.

use crate::backend::{Command, Stream, Task};
use crate::listener::Completion;
use crate::memory::Allocation;
use crate::started::StartedDevice;
use crate::sync::{Mutex, lock};
use crate::{DevicePtr, Error, Event, Operation, Result};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) type HostKernel = Arc<dyn Fn() + Send + Sync>;

/// One recorded operation.
pub(crate) struct Step {
    /// A launch has its kernel's name in `name`.
    pub(crate) operation: Operation<'static>,
    pub(crate) name: Box<str>,
    pub(crate) work: Work,
}

pub(crate) enum Work {
    /// An allocation or a release, of memory that the graph holds all along.
    Nothing,
    Device(Command<'static>),
    Host(HostKernel),
}

/// What was recorded.
#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) steps: Vec<Step>,
    /// The events that the queue was told to wait for.
    pub(crate) awaited: Vec<Event>,
    /// The memory that was released, which the steps still use.
    pub(crate) released: Vec<Allocation>,
}

/// Keeps work instead of running it.
pub(crate) struct Recorder {
    device: Arc<StartedDevice>,
    content: Mutex<Content>,
}

#[derive(Default)]
struct Content {
    recording: Recording,
    /// The steps that allocated memory which has not been released.
    unreleased: BTreeMap<DevicePtr, usize>,
}

impl Recorder {
    pub(crate) fn new(device: Arc<StartedDevice>) -> Self {
        Self { device, content: Mutex::default() }
    }

    #[cold]
    pub(crate) fn add_command(&self, command: &Command<'_>, operation: Operation<'_>) {
        self.add(operation, Work::Device(command.to_owned()));
    }

    pub(crate) fn add_host_kernel(&self, kernel: HostKernel, operation: Operation<'_>) {
        self.add(operation, Work::Host(kernel));
    }

    fn add(&self, operation: Operation<'_>, work: Work) {
        let (operation, name) = match operation {
            Operation::Launch { device, kernel, geometry } => {
                (Operation::Launch { device, kernel: "", geometry }, kernel)
            }
            Operation::Copy { device, to, from, bytes, label } => {
                (Operation::Copy { device, to, from, bytes, label }, "")
            }
            Operation::Fill { device, to, value, bytes } => (Operation::Fill { device, to, value, bytes }, ""),
            _ => unreachable!("only launches, copies and fills are work"),
        };
        lock(&self.content).recording.steps.push(Step { operation, name: name.into(), work });
    }

    #[cold]
    pub(crate) fn add_allocation(&self, address: DevicePtr, operation: Operation<'static>) {
        let Content { recording: Recording { steps, .. }, unreleased } = &mut *lock(&self.content);
        unreleased.insert(address, steps.len());
        steps.push(Step { operation, name: "".into(), work: Work::Nothing });
    }

    #[cold]
    pub(crate) fn add_releases(&self, allocations: Vec<Allocation>) {
        let Content { recording: Recording { steps, released, .. }, unreleased } = &mut *lock(&self.content);
        for address in allocations.iter().map(|allocation| allocation.address()) {
            if let Some(Operation::Allocate { device, bytes, host, label, .. }) =
                unreleased.remove(&address).map(|index| steps[index].operation)
            {
                let operation = Operation::Release { device, bytes, host, address, label };
                steps.push(Step { operation, name: "".into(), work: Work::Nothing });
            }
        }
        released.extend(allocations);
    }

    /// What has been recorded since the last such call.
    pub(crate) fn take(&self) -> Recording {
        let Content { mut recording, unreleased } = std::mem::take(&mut *lock(&self.content));
        // What outlives the recording is an ordinary allocation, which no replay makes again.
        let mut indices = 0..;
        recording.steps.retain(|step| {
            let index = indices.next();
            !matches!(step.operation, Operation::Allocate { address: Some(at), .. } if unreleased.get(&at).copied() == index)
        });
        recording
    }
}

impl Stream for Arc<Recorder> {
    unsafe fn submit(&self, _: &Command<'_>, _: Option<Completion>) -> Result<()> {
        unreachable!("a queue gives its recorder each command together with the operation")
    }

    /// Its work is still to run, at each replay.
    fn is_idle(&self) -> bool {
        false
    }

    fn then(&self, step: Task) {
        step();
    }

    fn record(&self) -> Event {
        Event::default()
    }

    fn blocks_submitter(&self, _: &Event) -> bool {
        false
    }

    fn wait_for(&self, event: Event) {
        lock(&self.content).recording.awaited.push(event);
    }

    fn synchronize(&self) -> Result<()> {
        Err(Error::Recording { device: self.device.id, what: "be waited for" })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let Recording { awaited, released, .. } = self.take();
        let device = Arc::clone(&self.device);
        Event::release_after(awaited, move || device.memory.put(released));
    }
}
