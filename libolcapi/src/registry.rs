//! What exists between `olInit` and `olShutDown`. Its lock is never held while the core is called.

use crate::devices::Device;
use crate::error::{Code, Error, Result};
use crate::handle::Handle;
use crate::recent::{self, Epoch};
use crate::resources::{Allocation, Pin, Queue};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::{Event, Lease};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

static REGISTRY: Mutex<Option<Registry>> = Mutex::new(None);
/// Whether there is a registry. It changes only under the lock.
static IS_INITIALISED: AtomicBool = AtomicBool::new(false);

/// Something that a program has a handle for.
pub(crate) trait Object: Any + Send + Sync + Sized {
    const NOUN: &str;
    const STALE: Code = Code::InvalidArgument;
    /// Whether threads keep it among their [`recent`] objects. That suits one which is used often and removed seldom.
    const IS_REMEMBERED: bool = false;

    fn register(self) -> Result<Handle> {
        let (handle, object) = (Handle::next(), Arc::new(self));
        with(|registry| _ = registry.objects.insert(handle, Arc::clone(&object) as _))?;
        Ok(handle)
    }

    #[inline]
    fn get(handle: Handle) -> Result<Arc<Self>> {
        let remembered = if Self::IS_REMEMBERED { recent::find(handle) } else { None };
        remembered.and_then(|object| object.downcast().ok()).map_or_else(|| Self::look_up(handle), Ok)
    }

    #[inline(never)]
    fn look_up(handle: Handle) -> Result<Arc<Self>> {
        let (found, epoch) = with(|registry| (registry.objects.get(&handle).cloned(), Epoch::current()))?;
        if let Some(object) = found.as_ref().filter(|object| Self::IS_REMEMBERED && object.is::<Self>()) {
            recent::remember(handle, object, epoch);
        }
        handle.resolve(Self::NOUN, Self::STALE, || found?.downcast().ok())
    }

    fn remove(handle: Handle) -> Result<Arc<Self>> {
        let found = with(|registry| {
            registry.objects.get(&handle).filter(|object| object.is::<Self>())?;
            if Self::IS_REMEMBERED {
                recent::forget_all();
            }
            registry.objects.remove(&handle)
        })?;
        handle.resolve(Self::NOUN, Self::STALE, || found?.downcast().ok())
    }
}

/// At shutdown the fields go in this order, so that work ends before its memory does.
#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) users: usize,
    /// Destroyed, but with work to finish.
    pub(crate) destroyed: VecDeque<Arc<Queue>>,
    /// The ends of destroyed queues whose failures nobody had been told of.
    pub(crate) failed: Vec<Event>,
    objects: FxHashMap<Handle, Arc<dyn Any + Send + Sync>>,
    /// By address.
    pub(crate) allocations: BTreeMap<usize, Allocation>,
    /// By device and address.
    pub(crate) pins: BTreeMap<(Handle, usize), Pin>,
    leases: FxHashMap<Handle, Arc<Lease>>,
}

impl Registry {
    pub(crate) fn queues(&self) -> Vec<Arc<Queue>> {
        let live = self.objects.values().filter_map(|object| Arc::clone(object).downcast().ok());
        self.destroyed.iter().cloned().chain(live).collect()
    }

    /// Removes the objects of one type, and gives those that no call is using, oldest first.
    pub(crate) fn take_all<T: Object>(&mut self) -> Vec<T> {
        let taken = BTreeMap::from_iter(self.objects.extract_if(|_, object| object.is::<T>()));
        taken.into_values().filter_map(|object| Arc::into_inner(object.downcast().ok()?)).collect()
    }
}

pub(crate) fn with<T>(work: impl FnOnce(&mut Registry) -> T) -> Result<T> {
    let outcome = lock(&REGISTRY).as_mut().map(work);
    outcome.ok_or_else(uninitialised)
}

#[inline]
pub(crate) fn expect_initialised() -> Result {
    if IS_INITIALISED.load(Ordering::Relaxed) { Ok(()) } else { Err(uninitialised()) }
}

#[cold]
fn uninitialised() -> Error {
    Code::Uninitialized.because("olInit has not been called, or olShutDown has undone it")
}

pub(crate) fn initialise() {
    let mut registry = lock(&REGISTRY);
    registry.get_or_insert_default().users += 1;
    IS_INITIALISED.store(true, Ordering::Relaxed);
}

/// Undoes one [`initialise`]. The last call gets all that is left.
pub(crate) fn leave() -> Option<Registry> {
    let mut registry = lock(&REGISTRY);
    let last = registry.take_if(|registry| {
        registry.users -= 1;
        registry.users == 0
    })?;
    IS_INITIALISED.store(false, Ordering::Relaxed);
    recent::forget_all();
    Some(last)
}

/// The lease for all work on `device` but mapping, taken at first use.
pub(crate) fn lease(device: &'static Device) -> Result<Arc<Lease>> {
    if let Some(lease) = with(|registry| registry.leases.get(&device.handle).cloned())? {
        return Ok(lease);
    }
    let fresh = Arc::new(device.lease()?);
    with(|registry| Arc::clone(registry.leases.entry(device.handle).or_insert_with(|| Arc::clone(&fresh))))
}
