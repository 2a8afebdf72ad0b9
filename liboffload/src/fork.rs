//! Keeps the shared CPU devices usable in a child that is forked while other threads use them.

use crate::Platform;
use crate::memory::MemoryForkGuard;
use crate::started::StartedDevice;
use crate::sync::MutexGuard;
use crate::table::TableForkGuard;
use host_process::fork::{self, Generation};
use std::sync::{Arc, Weak};

/// Differs between a process and its child. State from another generation was inherited, and has lost its threads.
#[inline]
pub fn generation() -> u32 {
    Generation::current().into()
}

/// Holds every lock of the shared CPU devices, so that no other thread is in the middle of a change.
///
/// Take it just before `fork`, as from a `pthread_atfork` handler. The parent then drops it.
pub struct Pause {
    devices: Vec<PausedDevice>,
    parent: Generation,
}

struct PausedDevice {
    started: Option<DeviceLocks>,
    _slot: MutexGuard<'static, Weak<StartedDevice>>,
}

/// The guards borrow from the device, and so are declared before it.
struct DeviceLocks {
    table: TableForkGuard<'static>,
    _memory: MemoryForkGuard<'static>,
    _device: Arc<StartedDevice>,
}

impl Pause {
    /// Waits for other threads to release the locks. The caller must hold none of them, which is true of any listener.
    #[must_use]
    pub fn begin() -> Self {
        let pause = |device: &'static crate::Device| {
            let slot = device.lock_started();
            let locks = slot.upgrade().map(|started| {
                // SAFETY: the reference is kept only beside the `Arc`, and dropped before it.
                let device: &'static StartedDevice = unsafe { &*Arc::as_ptr(&started) };
                DeviceLocks {
                    table: device.table.lock_for_fork(),
                    _memory: device.memory.lock_for_fork(),
                    _device: started,
                }
            });
            PausedDevice { started: locks, _slot: slot }
        };
        let devices = Platform::known_cpu_devices();
        let devices = host_process::lock_order::unchecked(|| devices.map(pause).collect());
        fork::check_process_id();
        Self { devices, parent: Generation::current() }
    }

    /// For the child. Ranges that other threads were mapping or unmapping are dropped, work that queues had not finished
    /// is never done, and those queues work on the submitting thread from now on.
    ///
    /// In the process that began the pause, where those threads still run, this is the same as dropping it.
    pub fn end_in_child(mut self) {
        fork::check_process_id();
        if self.parent.is_current() {
            return;
        }
        for locks in self.devices.iter_mut().flat_map(|paused| &mut paused.started) {
            locks.table.forget_other_threads();
        }
    }
}

#[cfg(all(test, not(shuttle)))]
mod tests {
    use super::*;
    use crate::{Buffer, Listener};

    #[test]
    fn ending_a_pause_as_a_child_without_a_fork_leaves_queues_their_threads() {
        let queue = Platform::global().unwrap().devices()[0].lease().unwrap().create_queue().unwrap();
        let mut buffer = Buffer::zeroed(&queue, 1, Listener::NONE).unwrap();
        buffer.write(0, &[7], Listener::NONE).unwrap();
        let before = generation();
        Pause::begin().end_in_child();
        assert_eq!(generation(), before);
        let mut byte = [0];
        buffer.read(0, &mut byte, Listener::NONE).unwrap();
        assert_eq!(byte, [7]);
    }
}
