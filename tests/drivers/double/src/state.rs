//! All that the driver knows, under one lock.

use crate::exit::Life;
use crate::objects::{Block, Context, Event, Function, Graph, Handle, Link, Module, Stream, Work};
use crate::status::{Result, broken};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

pub(crate) static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
/// Signalled when some work is done.
pub(crate) static PROGRESS: Condvar = Condvar::new();

pub(crate) type Locked = MutexGuard<'static, State>;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) is_initialised: bool,
    pub(crate) life: Life,
    last_handle: Handle,
    /// How often each injection's subject has occurred, by the injection's place in its setting.
    pub(crate) calls_seen: HashMap<usize, u64>,
    pub(crate) kernels_seen: HashMap<usize, u64>,

    pub(crate) contexts: Table<Context>,
    /// By device.
    pub(crate) primary_contexts: HashMap<usize, Handle>,
    /// The contexts under each thread's current one.
    pub(crate) context_stacks: HashMap<libc::pthread_t, Vec<Handle>>,
    pub(crate) streams: Table<Stream>,
    pub(crate) events: Table<Event>,
    pub(crate) modules: Table<Module>,
    pub(crate) functions: Table<Function>,
    /// The work that each capturing stream has been given.
    pub(crate) captures: HashMap<Handle, Vec<Work>>,
    pub(crate) graphs: Table<Graph>,
    pub(crate) executables: Table<Graph>,
    pub(crate) links: Table<Link>,
    /// By address.
    pub(crate) blocks: BTreeMap<usize, Block>,
    /// The bytes of those that are on a device, by device.
    pub(crate) used_memory: HashMap<usize, usize>,
    /// The name of the device function at each address.
    pub(crate) code: HashMap<usize, String>,
}

impl State {
    pub(crate) fn new_handle(&mut self) -> Handle {
        self.last_handle += 0x10;
        0x0d0b_0000_0000 + self.last_handle
    }
}

/// The live objects of one kind.
pub(crate) struct Table<T>(pub(crate) BTreeMap<Handle, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    pub(crate) fn remove(&mut self, handle: Handle) -> Result<T> {
        self.get(handle)?;
        Ok(self.0.remove(&handle).expect("it was just found"))
    }

    pub(crate) fn get(&mut self, handle: Handle) -> Result<&mut T> {
        let kind = || std::any::type_name::<T>().rsplit(':').next().unwrap_or_default().to_lowercase();
        self.0.get_mut(&handle).ok_or_else(|| broken!(INVALID_HANDLE, "{handle:#x} is not a live {}", kind()))
    }
}
