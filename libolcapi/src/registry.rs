//! What exists between `olInit` and `olShutDown`. Its lock is never held while the core is called.

use crate::devices::Device;
use crate::error::{Code, Result};
use crate::memory::Allocation;
use crate::queues::Queue;
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::{Event, Lease};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

static REGISTRY: Mutex<Option<Registry>> = Mutex::new(None);

/// One of the interface's opaque pointers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

impl Handle {
    pub(crate) const NULL: Self = Self(0);

    pub(crate) fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x01_0000_0000);
        Self(NEXT.fetch_add(16, Ordering::Relaxed))
    }

    pub(crate) const fn to_bytes(self) -> [u8; 8] {
        self.0.to_ne_bytes()
    }

    pub(crate) fn given(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    /// What `search` found for it, or the reason why it found nothing.
    pub(crate) fn resolve<T>(self, noun: &str, stale: Code, search: impl FnOnce() -> Option<T>) -> Result<T> {
        self.given().ok_or_else(|| Code::NullHandle.because(format!("the {noun} handle is null")))?;
        search().ok_or_else(|| stale.because(format!("the handle is not that of a live {noun}")))
    }
}

/// Something that a program has a handle for.
pub(crate) trait Object: Any + Send + Sync + Sized {
    const NOUN: &str;
    const STALE: Code = Code::InvalidArgument;

    fn register(self) -> Result<Handle> {
        let (handle, object) = (Handle::fresh(), Arc::new(self));
        with(|registry| _ = registry.objects.insert(handle, Arc::clone(&object) as _))?;
        Ok(handle)
    }

    fn get(handle: Handle) -> Result<Arc<Self>> {
        let found = with(|registry| registry.objects.get(&handle).cloned())?;
        handle.resolve(Self::NOUN, Self::STALE, || found?.downcast().ok())
    }

    fn remove(handle: Handle) -> Result<Arc<Self>> {
        let found = with(|registry| {
            registry.objects.get(&handle).filter(|object| object.is::<Self>())?;
            registry.objects.remove(&handle)
        })?;
        handle.resolve(Self::NOUN, Self::STALE, || found?.downcast().ok())
    }
}

/// At shutdown the fields go in this order, so that work ends before its memory does.
#[derive(Default)]
pub(crate) struct Registry {
    users: usize,
    /// Destroyed, but with work to finish.
    pub(crate) retired: VecDeque<Arc<Queue>>,
    /// The ends of destroyed queues whose failures nobody had been told of.
    pub(crate) failed: Vec<Event>,
    objects: FxHashMap<Handle, Arc<dyn Any + Send + Sync>>,
    /// By address.
    pub(crate) allocations: BTreeMap<usize, Allocation>,
    /// By device and address.
    pub(crate) pins: BTreeMap<(Handle, usize), crate::memory::Pin>,
    leases: FxHashMap<Handle, Arc<Lease>>,
}

impl Registry {
    fn queues(&self) -> Vec<Arc<Queue>> {
        let live = self.objects.values().filter_map(|object| Arc::clone(object).downcast().ok());
        self.retired.iter().cloned().chain(live).collect()
    }
}

pub(crate) fn with<T>(work: impl FnOnce(&mut Registry) -> T) -> Result<T> {
    let outcome = lock(&REGISTRY).as_mut().map(work);
    outcome.ok_or_else(|| Code::Uninitialized.because("olInit has not been called, or olShutDown has undone it"))
}

pub(crate) fn initialise() {
    lock(&REGISTRY).get_or_insert_default().users += 1;
}

/// The last call ends everything, and gives a failure of queued work that nobody has been told of.
pub(crate) fn shut_down() -> Result {
    // Before anything is undone, since a callback cannot wait for the work behind it.
    let queues = with(|registry| if registry.users == 1 { registry.queues() } else { Vec::new() })?;
    queues.into_iter().try_for_each(|queue| queue.core.record().try_wait())?;

    let last = lock(&REGISTRY).take_if(|registry| {
        registry.users -= 1;
        registry.users == 0
    });
    let Some(mut last) = last else { return Ok(()) };
    let mut ends = std::mem::take(&mut last.failed);
    ends.extend(last.queues().iter().map(|queue| queue.core.record()));
    drop(last);
    Ok(ends.iter().find(|end| end.has_unreported_failure()).map_or(Ok(()), Event::outcome)?)
}

/// The lease for all work on `device` but mapping, taken at first use.
pub(crate) fn lease(device: &Device) -> Result<Arc<Lease>> {
    if let Some(lease) = with(|registry| registry.leases.get(&device.handle).cloned())? {
        return Ok(lease);
    }
    let fresh = Arc::new(device.core.lease()?);
    with(|registry| Arc::clone(registry.leases.entry(device.handle).or_insert_with(|| Arc::clone(&fresh))))
}
