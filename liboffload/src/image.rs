//! Device images, and the kernels and variables in them.

use crate::backend::{Function, FunctionInfo, Module};
use crate::fault::KernelName;
use crate::started::StartedDevice;
use crate::{DevicePtr, Error, EventMask, Global, HostRange, ImageId, Import, ListenerRef, Operation, Result};
use offload_isolated::protocol::{ArgumentForm, ArrayFunction};
use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

/// An image loaded on a device, with its own copy of the image's variables.
pub struct Image {
    id: ImageId,
    module: Arc<dyn Module>,
    device: Arc<StartedDevice>,
}

impl Image {
    pub(crate) unsafe fn load(
        device: &Arc<StartedDevice>,
        parts: &[&[u8]],
        imports: &[Import<'_>],
        listener: ListenerRef<'_>,
    ) -> Result<Self> {
        let id = ImageId::unique();
        let bytes = parts.first().copied().unwrap_or_default();
        let start = bytes.as_ptr().expose_provenance();
        let source = HostRange { start, end: start + bytes.len() };
        let describe = |loaded: Option<&Self>| {
            let address = loaded.map(|image| image.module.address());
            Operation::LoadImage { device: device.id, image: id, source, address }
        };
        listener.observe(EventMask::IMAGE, None, describe, |_| {
            // SAFETY: the caller vouches for the image and the imports.
            let module = unsafe { device.backend.load(parts, imports) }?;
            Ok(Self { id, module, device: Arc::clone(device) })
        })
    }

    /// This load's number.
    pub fn id(&self) -> ImageId {
        self.id
    }

    /// Where a CPU or isolated device has loaded it.
    pub fn address(&self) -> DevicePtr {
        self.module.address()
    }

    /// Finds a kernel by its symbol.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let FunctionInfo { handle, max_threads } = self.module.function(name)?.ok_or_else(|| self.missing(name))?;
        let function = Function {
            name: KernelName::new(name),
            handle,
            padding: 0,
            form: ArgumentForm::Separate,
            module: Some(Arc::clone(&self.module)),
        };
        Ok(Kernel { function, max_threads, device: Arc::clone(&self.device) })
    }

    /// Finds a variable by its symbol.
    pub fn global(&self, name: &str) -> Result<Global> {
        self.module.global(name)?.ok_or_else(|| self.missing(name))
    }

    /// Keeps `value` until a GPU's image is unloaded, which is after its last kernel has run. Other devices refuse.
    pub fn keep_while_loaded(&self, value: impl Send + 'static) -> Result<()> {
        let refusal = Error::Unsupported { device: self.device.id, what: "keep a value with an image" };
        crate::sync::lock(self.module.kept().ok_or(refusal)?).push(Box::new(value));
        Ok(())
    }

    /// Unloads the image, running its destructors, as soon as its last [`Kernel`] and queued launch are gone.
    pub fn unload(self, listener: ListenerRef<'_>) {
        let (device, image) = (self.device.id, self.id);
        listener.around(EventMask::IMAGE, None, || Operation::UnloadImage { device, image }, |_| drop(self));
    }

    fn missing(&self, name: &str) -> Error {
        Error::MissingSymbol { device: self.device.id, name: name.to_owned() }
    }
}

/// A function that a [`Queue`](crate::Queue) can launch. It keeps its image loaded.
#[derive(Clone)]
pub struct Kernel {
    function: Function,
    max_threads: u32,
    device: Arc<StartedDevice>,
}

impl Kernel {
    pub(crate) fn of_library(device: &Arc<StartedDevice>, name: &str, function: ArrayFunction) -> Result<Self> {
        let refusal = Error::Unsupported { device: device.id, what: "run a host library's function as a kernel" };
        let handle = device.backend.locate(function as usize).unwrap_or(Err(refusal))?;
        let function =
            Function { name: KernelName::new(name), handle, padding: 0, form: ArgumentForm::Array, module: None };
        Ok(Self { function, max_threads: u32::MAX, device: Arc::clone(device) })
    }

    /// The kernel's symbol.
    #[inline]
    pub fn name(&self) -> &str {
        &self.function.name.symbol
    }

    /// Has a fault's message call it "the `construct` at `place`", and not by its symbol. Only the first call has an
    /// effect, and later ones cost a load. `place` is formatted only for such a message, or by the caller of
    /// [`Lease::visit_running_kernels`](crate::Lease::visit_running_kernels).
    #[inline]
    pub fn set_origin<P: Display + Send + Sync + 'static>(&self, construct: &'static str, place: impl FnOnce() -> P) {
        let origin = &self.function.name.origin;
        if origin.get().is_none() {
            _ = origin.set((construct, Box::new(place())));
        }
    }

    /// How many registers each of its threads has on a GPU, and 0 elsewhere. It asks the driver each time.
    pub fn registers(&self) -> Result<u32> {
        self.function.module.as_ref().map_or(Ok(0), |module| module.registers(self.function.handle))
    }

    /// The most threads that a group can have when it runs this kernel.
    pub fn max_threads(&self) -> u32 {
        self.max_threads
    }

    /// How much of a group's shared memory it takes for its own variables. It asks the driver each time.
    pub fn static_shared_bytes(&self) -> Result<u32> {
        self.function.module.as_ref().map_or(Ok(0), |module| module.static_shared_bytes(self.function.handle))
    }

    /// Where other code on a CPU or isolated device can call it. On a GPU it is the driver's handle.
    #[inline]
    pub fn address(&self) -> DevicePtr {
        DevicePtr(self.function.handle)
    }

    /// The same kernel, for arguments that take `bytes` bytes.
    #[inline]
    pub(crate) fn taking(&self, bytes: usize) -> Cow<'_, Self> {
        let (mut kernel, padding) = (Cow::Borrowed(self), bytes.next_multiple_of(size_of::<usize>()) - bytes);
        // A CPU device passes whole words.
        if padding != 0 && !self.device.id.kind().shares_addresses() {
            kernel.to_mut().function.padding = padding as u8;
        }
        kernel
    }

    #[inline]
    pub(crate) fn function(&self) -> &Function {
        &self.function
    }

    #[inline]
    pub(crate) fn started_device(&self) -> &StartedDevice {
        &self.device
    }
}

/// A kernel's packed arguments as the words that a CPU device passes. The last is filled up with zeros.
pub fn argument_words(packed: &[u8]) -> Vec<usize> {
    let mut words = Vec::new();
    unpack_arguments(packed, &mut words);
    words
}

/// Like [`argument_words`], into memory of the caller's.
#[inline]
pub(crate) fn unpack_arguments(packed: &[u8], words: &mut impl Extend<usize>) {
    let (whole, rest) = packed.as_chunks();
    words.extend(whole.iter().copied().map(usize::from_ne_bytes));
    if !rest.is_empty() {
        words.extend([usize::from_ne_bytes(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)))]);
    }
}
