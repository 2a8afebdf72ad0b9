//! Shares one load of the PTX between all users of a GPU.

use super::error::LoadError;
use super::images::Images;
use super::openmp::{DeviceSettings, OpenMpDevice};
use super::symbols::Symbols;
use frontend::gate::{Gate, IfStuck};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::mapping::{Batch, Presence};
use liboffload::{Device, Label, Listener, ListenerRef, Queue};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// One user's handle on the code of a GPU.
///
/// The code is unloaded when the last handle closes, so that declared variables start afresh with the next. It stays if
/// a lease still has one of those variables mapped. Dropping a handle closes it with nobody listening.
pub struct DeviceCode {
    device: &'static SharedDevice,
    images: Arc<Images>,
    is_open: bool,
    has_finished: AtomicBool,
}

/// What the users of one GPU share.
struct SharedDevice {
    core: &'static Device,
    /// Keeps a new load from finding the variables of an earlier one still in the table.
    gate: Gate,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    users: usize,
    /// How many of them have seen the process exit.
    finished_users: usize,
    images: Option<Arc<Images>>,
}

impl DeviceCode {
    /// Loads nothing yet. `listener` hears of the unloading of code that had to outlast its last user.
    pub fn open(device: &'static Device, listener: ListenerRef<'_>) -> liboffload::Result<Self> {
        let device = SharedDevice::of(device);
        device.in_gate(|| {
            device.unload_if_unused(listener);
            Ok(Self { device, images: device.add_user()?, is_open: true, has_finished: AtomicBool::new(false) })
        })
    }

    /// Gives the images what OpenMP's kernels read, now and as they are loaded.
    pub fn use_for_openmp(&self, device: OpenMpDevice) -> liboffload::Result<()> {
        self.device.in_gate(|| self.images.use_for_openmp(device))
    }

    /// The settings that each image has started with, once OpenMP has given them.
    pub fn openmp_settings(&self) -> Option<DeviceSettings> {
        self.images.openmp.get().map(|device| device.settings)
    }

    /// Whether all registered PTX is loaded.
    #[inline]
    pub fn is_up_to_date(&self) -> bool {
        self.images.is_up_to_date()
    }

    /// Loads the PTX that no user of this GPU has loaded yet. A call from `listener` meanwhile does nothing.
    #[cold]
    pub fn load_new(&self, listener: ListenerRef<'_>) -> Result<(), LoadError> {
        self.device.gate.pass(IfStuck::Overtake, || self.images.load_new(listener)).unwrap_or(Ok(()))
    }

    /// What is loaded now. It takes no lock.
    #[inline]
    pub fn symbols(&self) -> impl Deref<Target = Arc<Symbols>> {
        self.images.symbols.load()
    }

    /// Sets the device's pointer to each `link` variable that `batch` has just created. `queue` must be one of this
    /// GPU.
    pub fn set_link_pointers(&self, batch: &Batch, queue: &Queue) -> liboffload::Result<()> {
        assert_eq!(queue.device(), self.device.core.id(), "the queue is another device's");
        let symbols = self.images.symbols.load();
        for (index, item) in batch.items().iter().enumerate() {
            if batch.presence(index) == Presence::Created
                && let Some(&(variable, pointer)) = symbols.links.at(item.range.start())
                && variable.contains(item.range)
                && let Some(address) = batch.translate(index, variable.start())
            {
                // SAFETY: the destination is a pointer variable in a loaded image.
                unsafe { queue.write(pointer, &address.0.to_ne_bytes(), Label::NONE, Listener::NONE) }?;
            }
        }
        Ok(())
    }

    /// Call it as the process exits, once this user's queued work is done and before the driver ends. The last user's call
    /// runs the images' destructors. They stay loaded, since a later exit handler may still offload.
    pub fn finish(&self) {
        if !self.has_finished.swap(true, Ordering::AcqRel) {
            let mut state = lock(&self.device.state);
            state.finished_users += 1;
            let is_last = state.finished_users == state.users;
            drop(state);
            if is_last {
                self.images.run_destructors();
            }
        }
    }

    /// Call it after giving back the user's own lease, whose mappings would otherwise keep the code loaded.
    pub fn close(mut self, listener: ListenerRef<'_>) {
        self.remove_user(listener);
    }

    fn remove_user(&mut self, listener: ListenerRef<'_>) {
        if std::mem::take(&mut self.is_open) {
            self.device.in_gate(|| {
                let mut state = lock(&self.device.state);
                state.users -= 1;
                state.finished_users -= usize::from(self.has_finished.load(Ordering::Acquire));
                drop(state);
                self.device.unload_if_unused(listener);
            });
        }
    }
}

impl Drop for DeviceCode {
    fn drop(&mut self) {
        self.remove_user(Listener::NONE);
    }
}

impl SharedDevice {
    fn of(core: &'static Device) -> &'static Self {
        static ALL: Mutex<Vec<&'static SharedDevice>> = Mutex::new(Vec::new());
        let mut all = lock(&ALL);
        if let Some(known) = all.iter().find(|known| std::ptr::eq(known.core, core)) {
            return known;
        }
        let new = Box::leak(Box::new(Self { core, gate: Gate::new(), state: Mutex::default() }));
        all.push(new);
        new
    }

    /// Also runs `work` on a thread that is inside already, as a listener's is.
    fn in_gate<T>(&self, work: impl Fn() -> T) -> T {
        self.gate.pass(IfStuck::Overtake, &work).unwrap_or_else(work)
    }

    fn add_user(&self) -> liboffload::Result<Arc<Images>> {
        let existing = lock(&self.state).images.clone();
        let images = match existing {
            Some(images) => images,
            None => Arc::new(Images::new(self.core)?),
        };
        // Taking a lease may call the dynamic loader, so another thread may have overtaken this one in the gate.
        let mut state = lock(&self.state);
        state.users += 1;
        Ok(Arc::clone(state.images.get_or_insert_with(|| Arc::clone(&images))))
    }

    fn unload_if_unused(&self, listener: ListenerRef<'_>) {
        let unused = {
            let state = lock(&self.state);
            state.images.clone().filter(|_| state.users == 0)
        };
        if let Some(images) = unused.filter(|images| !images.has_mapped_variable()) {
            lock(&self.state).images = None;
            images.unload(listener);
        }
    }
}
