//! The global variables of `declare` and `declare target` directives, on a CPU device.
//!
//! There a kernel is the function that gcc compiled for the host, and names these variables directly. To give a device
//! its own, their objects are loaded a second time, and its kernels run in that load. Where that could be wrong, the
//! device's copy is the host's own storage.
//!
//! From the bottom up:
//!
//! | Module | Job |
//! |---|---|
//! | `binary`, `relocations`, `functions` | One object's sections, symbols, pointers and instructions |
//! | `binaries` | Which object an address is in |
//! | `reach` | The variables that code can get to |
//! | `calls` | The calls to the runtime, which stand in for gcc's tables where it writes none |
//! | `survey` | The kernels and declared variables of new objects |
//! | `obstacles` | Whether a second load is right for them |
//! | `second_load` | Making it |
//! | `isolation`, `helper_load` | The same two for the helper process of an isolated device, where every kernel needs one |
//! | `watched` | Which objects have come and gone |
//! | `setting`, `doubt` | What the user asks for, and is warned of |
//! | `placement` | The outcome, for one device |
//! | `helper_kernels`, `mirror` | What an isolated device launches, and how it does without sharing |
//! | `pointees` | The data that must stay in place, since a shared variable leads to it |

mod binaries;
mod binary;
mod calls;
mod doubt;
mod functions;
mod helper_kernels;
mod helper_load;
mod isolation;
mod mirror;
mod obstacles;
mod placement;
mod pointees;
mod reach;
mod relocations;
mod second_load;
mod setting;
mod survey;
mod watched;

pub use doubt::Doubt;
pub use helper_kernels::HelperError;
pub use isolation::{isolated_or_cpu, why_mirrored, why_not_isolated};
pub use placement::Placement;
pub use pointees::Pointer;
pub use survey::InPlace;

use arc_swap::{ArcSwap, Guard};
use frontend::lock;
use frontend::sync::Mutex;
use host_process::{on_large_stack, without_cancellation};
use liboffload::{DeviceId, HostRange, Lease};
use setting::Wish;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The declared variables that one lease on a CPU device has made present. All leases on the device get the same
/// copies, which keep their values from one lease to the next.
#[derive(Default)]
pub struct DeclaredVariables {
    placement: ArcSwap<Placement>,
    is_in_use: AtomicBool,
}

/// How a program sees a device's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// As apart from the host's.
    Separate,
    /// As the host's own, which then goes for declared variables too.
    Unified,
}

impl DeclaredVariables {
    /// As of the last [`update`](Self::update). It takes no lock.
    #[inline]
    pub fn placement(&self) -> Guard<Arc<Placement>> {
        self.placement.load()
    }

    /// Whether there has been an update.
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.is_in_use.load(Ordering::Relaxed)
    }

    /// Makes the variables of all loaded objects present. `caller` is the code that has called the runtime.
    #[cold]
    pub fn update(&self, caller: usize, lease: &Lease, memory: Memory) -> liboffload::Result<Guard<Arc<Placement>>> {
        let wish = if memory == Memory::Unified { Wish::Shared } else { Wish::read()? };
        if let Some(warning) = self.change(lease, |placement| placement.update(caller, wish, lease)) {
            frontend::line(format_args!("warning: on device {}, {warning}", lease.device().index()));
        }
        Ok(self.placement())
    }

    /// For data that must be present and is not. Without gcc's table, a declared variable that no kernel names cannot be
    /// found. So if `range` may be one, this makes it present in the host's own storage, and returns `true`.
    #[cold]
    pub fn assume_declared(&self, range: HostRange, lease: &Lease) -> bool {
        self.change(lease, |placement| placement.assume_declared(range)) && lease.data().find(range).is_some()
    }

    /// Threads race to do it, since one that waited could be holding the dynamic loader's lock.
    fn change<T>(&self, lease: &Lease, change: impl Fn(&mut Placement) -> T) -> T {
        let device = of_device(lease.device());
        let attempt = || {
            let known = device.load_full();
            let mut next = Placement::clone(&known);
            let (outcome, next) = (change(&mut next), Arc::new(next));
            Arc::ptr_eq(&device.compare_and_swap(&known, Arc::clone(&next)), &known).then_some((outcome, known, next))
        };
        without_cancellation(|| {
            loop {
                if let Some((outcome, known, next)) = on_large_stack(attempt).unwrap_or_else(attempt) {
                    next.declare_after(&known, lease);
                    next.associate_after(&self.placement(), lease);
                    self.placement.store(next);
                    self.is_in_use.store(true, Ordering::Relaxed);
                    return outcome;
                }
            }
        })
    }
}

/// Whether `address` is in a declared variable of which `device` has a copy in a second load.
pub fn is_separate_on(device: DeviceId, address: usize) -> bool {
    of_device(device).load().is_separate(address)
}

fn of_device(device: DeviceId) -> &'static ArcSwap<Placement> {
    static ALL: Mutex<Vec<(DeviceId, &ArcSwap<Placement>)>> = Mutex::new(Vec::new());
    let mut all = lock(&ALL);
    all.iter().find(|&&(known, _)| known == device).map(|&(_, placement)| placement).unwrap_or_else(|| {
        all.push((device, Box::leak(Box::default())));
        all[all.len() - 1].1
    })
}
