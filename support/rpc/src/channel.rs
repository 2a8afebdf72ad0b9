//! The ports of one image on one device, and the calls that are under way on them.

use crate::call::{self, Context};
use crate::port::Port;
use crate::ports::Ports;
use host_process::tsan;
use std::pin::Pin;
use std::sync::atomic::{AtomicU32, Ordering, fence};
use std::sync::{Mutex, PoisonError, RwLock};
use std::task::{self, Waker};
use std::time::Duration;

/// The program's host functions run under its locks. Only [`Channel::close`] waits for them, when none should be running.
pub(crate) struct Channel {
    /// `None` once closed.
    open: RwLock<Option<Open>>,
}

struct Open {
    ports: Ports,
    slots: Vec<Slot>,
    context: Context,
}

#[derive(Default)]
struct Slot {
    call: Mutex<Option<Pin<Box<dyn Future<Output = ()> + Send>>>>,
    finished_calls: AtomicU32,
}

impl Channel {
    /// The ports must last until [`Self::close`].
    pub(crate) fn new(ports: Ports, context: Context) -> Self {
        let slots = (0..ports.shape().ports).map(|_| Slot::default()).collect();
        Self { open: RwLock::new(Some(Open { ports, slots, context })) }
    }

    /// Drops the calls that a fault has cut short. Nothing touches the ports after this.
    pub(crate) fn close(&self) {
        let _open = self.open.write().unwrap_or_else(PoisonError::into_inner).take();
    }

    fn if_open<T: Default>(&self, work: impl FnOnce(&Open) -> T) -> T {
        self.open.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(work).unwrap_or_default()
    }

    /// Takes each call as far as it can go without the client, and gives whether any could.
    pub(crate) fn poll(&self) -> bool {
        self.if_open(|open| {
            // Listed first, or a fast warp's later calls could keep overtaking its `free` on an earlier port.
            let waiting = Vec::from_iter(open.ports.waiting());
            waiting.into_iter().filter(|&index| open.advance(index)).count() > 0
        })
    }

    /// Orders what the launcher has done so far before the calls of its kernel.
    pub(crate) fn announce_launch(&self) {
        self.if_open(|open| tsan::release(open.launch_tag()));
    }

    /// Waits for the calls that a finished kernel may have left behind, such as to `exit`. Those that end with a reply are
    /// another kernel's, and may be waiting for this thread.
    pub(crate) fn drain(&self) {
        self.if_open(|open| {
            for index in open.ports.waiting() {
                let finished = || open.slots[index].finished_calls.load(Ordering::Acquire);
                let before = finished();
                let is_left = || open.ports.is_waiting(index) && !open.ports.header(index).opcode().ends_with_reply();
                while is_left() && finished() == before {
                    std::thread::sleep(Duration::from_micros(50));
                }
            }
            fence(Ordering::Acquire);
            tsan::acquire(open.call_tag());
        });
    }
}

impl Open {
    fn advance(&self, index: usize) -> bool {
        let slot = &self.slots[index];
        // A host function that launches a kernel has a second thread serve meanwhile.
        let Ok(mut call) = slot.call.try_lock() else { return false };
        if !self.ports.is_waiting(index) {
            return false;
        }
        let start = || Box::pin(call::serve(Port::open(self.ports, index), self.context.clone())) as _;
        tsan::acquire(self.launch_tag());
        if call.get_or_insert_with(start).as_mut().poll(&mut task::Context::from_waker(Waker::noop())).is_ready() {
            *call = None;
            slot.finished_calls.fetch_add(1, Ordering::Release);
        }
        true
    }

    /// ThreadSanitizer cannot see through the GPU, so it is told of the order by these two addresses.
    fn launch_tag(&self) -> usize {
        self.ports.addresses().client_mailboxes
    }

    /// [`Ports::hand_back`] releases it.
    fn call_tag(&self) -> usize {
        self.ports.addresses().server_mailboxes
    }
}
