//! Programs, their symbols, and launches.

use crate::call::Call;
use crate::devices::{Backend, Device};
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::queues;
use crate::registry::{self, Object};
use frontend::lock;
use frontend::plugin::Pointer;
use frontend::plugin::host::ConstructKind;
use frontend::sync::Mutex;
use liboffload::{DeviceKind, Geometry, Global, Image, Kernel};
use llvm_rpc::Connection;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// No GPU takes more.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 32 << 10;

pub(crate) struct Program {
    device: &'static Device,
    image: Image,
    /// By name and `ol_symbol_kind_t`.
    symbols: Mutex<FxHashMap<(String, u32), Handle>>,
}

impl Object for Program {
    const NOUN: &str = "program";
}

pub(crate) enum Symbol {
    Kernel(&'static Device, Kernel),
    Variable(Global),
}

impl Object for Symbol {
    const NOUN: &str = "symbol";
    const IS_REMEMBERED: bool = true;
}

/// `ol_kernel_launch_size_args_t`.
#[repr(C)]
pub(crate) struct LaunchSizes {
    dimensions: usize,
    groups: [u32; 3],
    threads: [u32; 3],
    shared_bytes: usize,
}

pub(crate) fn suits(device: &Device, image: &[u8]) -> bool {
    device.backend != Backend::Host && device.core.check_image(image).is_ok()
}

impl Program {
    /// # Safety
    /// The image's constructors and destructors must be sound to run.
    pub(crate) unsafe fn create(device: &'static Device, file: &[u8], call: Call<'_>) -> Result<Handle> {
        device.refuse_if_host("load a program")?;
        device.core.check_image(file)?;
        let lease = registry::lease(device)?;
        // SAFETY: the caller vouches for the image.
        let image = call.during(device, |listener| unsafe { lease.load_image(file, &[], listener) })?;
        // SAFETY: the caller vouches for the image, which keeps the connection for as long as its kernels can run.
        if let Some(connection) = unsafe { Connection::open(&lease, device.core.info(), &image, file, || {}) }? {
            image.keep_while_loaded(connection.serve_until_dropped())?;
        }
        Self { device, image, symbols: Mutex::default() }.register()
    }

    pub(crate) fn destroy(handle: Handle, call: Call<'_>) -> Result {
        let program = Self::remove(handle)?;
        let symbols = std::mem::take(&mut *lock(&program.symbols));
        for symbol in symbols.into_values() {
            _ = Symbol::remove(symbol);
        }
        if let Some(Self { device, image, .. }) = Arc::into_inner(program) {
            call.during(device, |listener| image.unload(listener));
        }
        Ok(())
    }

    pub(crate) fn symbol(&self, name: &str, kind: u32) -> Result<Handle> {
        let key = (name.to_owned(), kind);
        if let Some(&known) = lock(&self.symbols).get(&key) {
            return Ok(known);
        }
        let fresh = match kind {
            0 => Symbol::Kernel(self.device, self.image.kernel(name)?),
            1 => Symbol::Variable(self.image.global(name)?),
            _ => return Err(Code::InvalidEnumeration.because(format!("{kind} is not a kind of symbol"))),
        }
        .register()?;
        let kept = *lock(&self.symbols).entry(key).or_insert(fresh);
        if kept != fresh {
            Symbol::remove(fresh)?;
        }
        Ok(kept)
    }
}

impl Symbol {
    pub(crate) fn kernel_of(&self, device: &Device) -> Result<&Kernel> {
        match self {
            Self::Kernel(own, kernel) => device.expect_same(own, "kernel").map(|()| kernel),
            Self::Variable(_) => Err(Code::SymbolKind.because("the symbol is a variable, not a kernel")),
        }
    }

    /// The largest group that the kernel can have if each thread needs `shared_bytes`. That is one thread on a CPU device.
    pub(crate) fn best_group_size(&self, device: &Device, shared_bytes: usize) -> Result<usize> {
        let kernel = self.kernel_of(device)?;
        let Some(gpu) = &device.core.info().gpu else { return Ok(1) };
        let fitting = (gpu.group_shared_bytes as usize).checked_div(shared_bytes).unwrap_or(usize::MAX);
        Code::InvalidSize.unless(fitting > 0, "one thread needs more shared memory than a group has")?;
        let (threads, warp) = (fitting.min(kernel.max_threads() as usize), gpu.warp_size as usize);
        Ok(if threads < warp { threads } else { threads - threads % warp })
    }

    pub(crate) fn variable(&self) -> Result<Global> {
        match *self {
            Self::Variable(global) => Ok(global),
            Self::Kernel(..) => Err(Code::SymbolKind.because("the symbol is a kernel, not a variable")),
        }
    }

    /// # Safety
    /// The kernel must be sound to run with these arguments.
    pub(crate) unsafe fn launch(
        &self,
        queue: Handle,
        device: &'static Device,
        arguments: &[u8],
        sizes: &LaunchSizes,
        call: Call<'_>,
    ) -> Result {
        let (kernel, geometry) = (self.kernel_of(device)?, sizes.geometry()?);
        queues::submit(queue, device, call.as_construct(ConstructKind::Compute), |queue, listener| {
            let Some(supervisor) = device.supervisor.filter(|_| device.backend == Backend::Core(DeviceKind::Isolated))
            else {
                // SAFETY: the caller vouches for the kernel.
                return unsafe { queue.launch_packed(kernel, geometry, arguments, listener) };
            };
            // The arguments have no types, so any word may be a pointer.
            let words = liboffload::argument_words(arguments);
            let pointers = Vec::from_iter(words.iter().map(|&value| Pointer { name: None, value, section: None }));
            supervisor.watch(&call.routine(), device.core.id(), &pointers, &mut |watcher| {
                // SAFETY: as above.
                unsafe { queue.launch_watched(kernel, geometry, &words, watcher, listener) }
            })
        })
    }
}

impl LaunchSizes {
    fn geometry(&self) -> Result<Geometry> {
        Code::InvalidSize.unless((1..=3).contains(&self.dimensions), "a launch has one, two or three dimensions")?;
        let is_empty = [self.groups, self.threads].iter().any(|sizes| sizes[..self.dimensions].contains(&0));
        Code::InvalidSize.unless(!is_empty, "a launch needs at least one group and one thread in each dimension")?;
        let too_much = |_| Code::InvalidSize.because("no device has that much shared memory");
        let shared_bytes = self.shared_bytes.try_into().map_err(too_much)?;
        Ok(Geometry { groups: self.groups, threads: self.threads, shared_bytes })
    }
}
