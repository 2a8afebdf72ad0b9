//! The stream of a queue that records.

use super::{Graph, HostKernel, Step, Work};
use crate::backend::{Command, Stream};
use crate::device::Running;
use crate::listener::Completion;
use crate::memory::Allocation;
use crate::sync::{Mutex, lock};
use crate::{DevicePtr, Error, Event, Operation, Result};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Keeps work instead of running it.
pub(crate) struct Tape {
    device: Arc<Running>,
    content: Mutex<Content>,
}

#[derive(Default)]
struct Content {
    steps: Vec<Step>,
    /// The steps that allocated memory which has not been released.
    open: BTreeMap<DevicePtr, usize>,
    awaited: Vec<Event>,
    released: Vec<Allocation>,
}

impl Tape {
    pub(crate) fn new(device: Arc<Running>) -> Self {
        Self { device, content: Mutex::default() }
    }

    #[cold]
    pub(crate) fn add_command(&self, command: &Command<'_>, operation: Operation<'_>) {
        self.add(operation, Work::Device(command.detached()));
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
        lock(&self.content).steps.push(Step { operation, name: name.into(), work });
    }

    #[cold]
    pub(crate) fn add_allocation(&self, address: DevicePtr, operation: Operation<'static>) {
        let Content { steps, open, .. } = &mut *lock(&self.content);
        open.insert(address, steps.len());
        steps.push(Step { operation, name: "".into(), work: Work::Nothing });
    }

    #[cold]
    pub(crate) fn add_releases(&self, allocations: Vec<Allocation>) {
        let Content { steps, open, released, .. } = &mut *lock(&self.content);
        for address in allocations.iter().map(|allocation| allocation.address()) {
            if let Some(Operation::Allocate { device, bytes, host, label, .. }) =
                open.remove(&address).map(|index| steps[index].operation)
            {
                let operation = Operation::Release { device, bytes, host, address, label };
                steps.push(Step { operation, name: "".into(), work: Work::Nothing });
            }
        }
        released.extend(allocations);
    }

    pub(super) fn take_graph(&self) -> Graph {
        let Content { mut steps, open, awaited, released } = std::mem::take(&mut *lock(&self.content));
        // What outlives the recording is an ordinary allocation, which no replay makes again.
        let mut indices = 0..;
        steps.retain(|step| {
            let index = indices.next();
            !matches!(step.operation, Operation::Allocate { address: Some(at), .. } if open.get(&at).copied() == index)
        });
        Graph::new(Arc::clone(&self.device), steps, awaited, released)
    }
}

impl Stream for Arc<Tape> {
    unsafe fn submit(&self, _: &Command<'_>, _: Option<Completion>) -> Result<()> {
        unreachable!("a queue gives its tape each command together with the operation")
    }

    /// Its work is still to run, at each replay.
    fn is_idle(&self) -> bool {
        false
    }

    fn then(&self, step: Box<dyn FnOnce() + Send>) {
        step();
    }

    fn record(&self) -> Event {
        Event::default()
    }

    fn wait_for(&self, event: Event) {
        lock(&self.content).awaited.push(event);
    }

    fn synchronize(&self) -> Result<()> {
        Err(Error::Recording { device: self.device.id, what: "be waited for" })
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        drop(self.take_graph());
    }
}
