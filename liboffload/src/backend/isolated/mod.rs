//! The isolated device: the host's processors, in a helper process where the program's addresses mean nothing.
//!
//! Device memory is shared with the helper, so the program makes most copies itself.

mod arena;
mod device;
mod execute;
mod link;
mod module;
mod stream;

use super::inherited::InheritedFailures;
use super::worker::Worker;
use super::{Backend, Driver, ImageMismatch, Module, Pooling, Stream, StreamKind, cpu};
use crate::sync::lock;
use crate::{DeviceId, DeviceInfo, DeviceKind, DevicePtr, Error, Import, MemoryKind, Result};
use device::Isolated;
use offload_isolated::protocol::{HelperFunction, Region};
use std::alloc::Layout;
use std::sync::Arc;

/// There is one for each CPU device, with the same processors and as much memory.
pub(crate) fn discover(count: usize, memory_limit: Option<u64>) -> impl Iterator<Item = (DeviceInfo, Arc<dyn Driver>)> {
    cpu::discover(count, memory_limit).enumerate().map(|(index, (info, cpu))| {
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
    fn fit(&self, image: &[u8], architecture: &str) -> Result<u32, ImageMismatch> {
        self.cpu.fit(image, architecture)
    }

    fn start(&self, id: DeviceId) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Arc::new(Isolated::start(id, self.memory_bytes)?)))
    }
}

impl Backend for Arc<Isolated> {
    fn allocate(&self, layout: Layout, _: MemoryKind) -> Result<Option<DevicePtr>> {
        self.link.refuse_if_forked()?;
        Ok(lock(&self.arena).take(layout).map(DevicePtr))
    }

    unsafe fn free(&self, address: DevicePtr, _: MemoryKind) {
        if self.link.refuse_if_forked().is_ok() {
            lock(&self.arena).free(address.0);
        }
    }

    fn pooling(&self) -> Pooling {
        Pooling::HOST
    }

    fn create_stream(&self, kind: StreamKind) -> Result<Box<dyn Stream>> {
        let worker = (kind == StreamKind::Concurrent).then(|| Worker::spawn(self.link.device)).transpose()?;
        Ok(Box::new(stream::IsolatedStream {
            worker,
            device: Arc::clone(self),
            inherited: InheritedFailures::default(),
        }))
    }

    unsafe fn load(&self, parts: &[&[u8]], imports: &[Import<'_>]) -> Result<Arc<dyn Module>> {
        let [image] = parts else { return Err(Error::Unsupported { device: self.link.device, what: "join images" }) };
        Ok(Arc::new(module::RemoteImage::load(self, image, imports)?))
    }

    fn watch_variable(&self, address: DevicePtr, bytes: usize, accept: &mut dyn FnMut(usize)) -> Result<()> {
        self.share_variable(address.0..address.0 + bytes, accept)
    }

    fn locate(&self, function: usize) -> Option<Result<usize>> {
        Some(self.locate_in_helper(function))
    }

    unsafe fn call_in_helper(&self, function: HelperFunction, words: &[usize]) -> Option<Result<usize>> {
        Some(self.call(function, words))
    }
}
