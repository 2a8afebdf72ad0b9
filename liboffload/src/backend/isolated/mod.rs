//! The isolated device: the host's processors, in a helper process where the program's addresses mean nothing.
//!
//! Device memory is shared with the helper, so the program makes most copies itself.

mod arena;
mod execute;
mod link;
mod module;
mod stream;

use super::worker::Worker;
use super::{Backend, Driver, Misfit, Module, Progress, Stream, cpu};
use crate::sync::{Mutex, Rank, lock};
use crate::{DeviceId, DeviceInfo, DeviceKind, DevicePtr, Error, Import, MemoryKind, Result};
use arena::Arena;
use link::Link;
use offload_isolated::protocol::Region;
use std::alloc::Layout;
use std::sync::Arc;

/// There is one for each CPU device, with the same processors and as much memory.
pub(crate) fn discover(count: usize, ration: Option<u64>) -> impl Iterator<Item = (DeviceInfo, Arc<dyn Driver>)> {
    cpu::discover(count, ration).enumerate().map(|(index, (info, cpu))| {
        let (kind, uid) = (DeviceKind::Isolated, format!("ISOLATED-{index}"));
        let memory_bytes = info.memory_bytes.min(Region::affordable_bytes() as u64 / 4 * 3);
        let driver = Arc::new(IsolatedDriver { cpu, memory_bytes: memory_bytes as usize });
        (DeviceInfo { kind, uid, memory_bytes, reaches_host_memory: false, ..info }, driver as _)
    })
}

struct IsolatedDriver {
    cpu: Arc<dyn Driver>,
    memory_bytes: usize,
}

impl Driver for IsolatedDriver {
    fn fit(&self, image: &[u8], architecture: &str) -> Result<u32, Misfit> {
        self.cpu.fit(image, architecture)
    }

    fn start(&self, id: DeviceId) -> Result<Arc<dyn Backend>> {
        let link = Link::start(id)?;
        let arena = Mutex::new(Arena::new(link.region(), self.memory_bytes));
        let watched_turn = Mutex::with_rank(Rank::WatchedKernel, ());
        Ok(Arc::new(Arc::new(Isolated { link, arena, code: Mutex::default(), watched_turn })))
    }
}

struct Isolated {
    link: Link,
    arena: Mutex<Arena>,
    code: Mutex<Vec<module::Code>>,
    /// Pages are open or closed for all of the helper's threads, so one kernel is watched at a time.
    watched_turn: Mutex<()>,
}

impl Backend for Arc<Isolated> {
    fn allocate(&self, layout: Layout, _: MemoryKind) -> Result<Option<DevicePtr>> {
        self.link.expect_own()?;
        Ok(lock(&self.arena).take(layout).map(DevicePtr))
    }

    unsafe fn free(&self, address: DevicePtr, _: MemoryKind) {
        if self.link.expect_own().is_ok() {
            lock(&self.arena).give_back(address.0);
        }
    }

    fn suits_slabs(&self) -> bool {
        true
    }

    fn create_stream(&self, progress: Progress) -> Result<Box<dyn Stream>> {
        let worker = (progress == Progress::Concurrent).then(|| Worker::spawn(self.link.device)).transpose()?;
        Ok(Box::new(stream::IsolatedStream { worker, device: Arc::clone(self), inherited: Default::default() }))
    }

    unsafe fn load(&self, parts: &[&[u8]], imports: &[Import<'_>]) -> Result<Arc<dyn Module>> {
        let [image] = parts else { return Err(Error::Unsupported { device: self.link.device, what: "join images" }) };
        Ok(Arc::new(module::RemoteImage::load(self, image, imports)?))
    }
}
