//! Device images, and the kernels and variables in them.

use crate::backend::{Function, FunctionInfo, Module};
use crate::device::Running;
use crate::{DeviceKind, DevicePtr, Error, EventMask, HostRange, ListenerRef, Operation, Result};
use object::elf;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// What an image's first bytes say that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageFormat {
    /// An ELF file, with its `e_machine`.
    Elf(u16),
    /// LLVM bitcode.
    Bitcode,
    /// NVIDIA's assembly language.
    Ptx,
    /// None of these.
    Unknown,
}

impl ImageFormat {
    /// Looks at the start of `image`.
    pub fn of(image: &[u8]) -> Self {
        match (image, image.get(18..20)) {
            ([0x7f, b'E', b'L', b'F', _, elf::ELFDATA2MSB, ..], Some(&[high, low]))
            | ([0x7f, b'E', b'L', b'F', ..], Some(&[low, high])) => Self::Elf(u16::from_le_bytes([low, high])),
            ([b'B', b'C', 0xc0, 0xde, ..], _) => Self::Bitcode,
            _ if is_ptx(image) => Self::Ptx,
            _ => Self::Unknown,
        }
    }

    /// The kind of device that runs such images.
    pub fn device_kind(self) -> Option<DeviceKind> {
        match self {
            Self::Elf(host_process::arch::ELF_MACHINE) => Some(DeviceKind::Cpu),
            Self::Elf(elf::EM_CUDA) | Self::Ptx => Some(DeviceKind::Cuda),
            Self::Elf(elf::EM_AMDGPU) => Some(DeviceKind::Hip),
            _ => None,
        }
    }
}

/// Only comments come before its version.
fn is_ptx(image: &[u8]) -> bool {
    let mut lines = image.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
    lines.find(|line| !line.is_empty() && !line.starts_with(b"//")).is_some_and(|line| line.starts_with(b".version"))
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Elf(elf::EM_X86_64) => f.write_str("an image for x86_64"),
            Self::Elf(elf::EM_AARCH64) => f.write_str("an image for aarch64"),
            Self::Elf(elf::EM_PPC64) => f.write_str("an image for ppc64"),
            Self::Elf(elf::EM_CUDA) => f.write_str("an image for NVIDIA GPUs"),
            Self::Elf(elf::EM_AMDGPU) => f.write_str("an image for AMD GPUs"),
            Self::Elf(machine) => write!(f, "an image for ELF machine {machine}"),
            Self::Bitcode => f.write_str("an image of LLVM bitcode"),
            Self::Ptx => f.write_str("an image of PTX for NVIDIA GPUs"),
            Self::Unknown => f.write_str("an image of unknown format"),
        }
    }
}

/// Names one load of one image; unique in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageId(pub u64);

/// A host function that a CPU image is to call in place of one that it imports. A GPU ignores it.
///
/// An isolated device calls its helper's copy of the function, which must therefore be in a shared library.
#[derive(Clone, Copy, Debug)]
pub struct Import<'a> {
    /// The imported symbol.
    pub name: &'a str,
    /// The address of its replacement.
    pub function: usize,
}

/// How many groups and threads a launch asks for; 0 leaves the choice open.
///
/// A CPU device calls its kernel once, whatever the geometry: such a kernel starts its own threads. A GPU takes 0
/// as 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Geometry {
    /// Groups of threads, in each dimension.
    pub groups: [u32; 3],
    /// Threads in a group, in each dimension.
    pub threads: [u32; 3],
    /// Bytes of memory that each group shares.
    pub shared_bytes: u32,
}

/// A variable in a loaded image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global {
    /// Where it is.
    pub address: DevicePtr,
    /// How large it is.
    pub bytes: usize,
}

/// An image loaded on a device, with its own copy of the image's variables.
pub struct Image {
    id: ImageId,
    module: Arc<dyn Module>,
    device: Arc<Running>,
}

impl Image {
    pub(crate) unsafe fn load(
        device: &Arc<Running>,
        parts: &[&[u8]],
        imports: &[Import<'_>],
        listener: ListenerRef<'_>,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = ImageId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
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

    /// Finds a kernel by its symbol.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let FunctionInfo { handle, max_threads } = self.module.function(name)?.ok_or_else(|| self.missing(name))?;
        let function = Function { handle, padding: 0, _module: Arc::clone(&self.module) };
        Ok(Kernel { name: name.into(), function, max_threads, device: Arc::clone(&self.device) })
    }

    /// Finds a variable by its symbol.
    pub fn global(&self, name: &str) -> Result<Global> {
        self.module.global(name)?.ok_or_else(|| self.missing(name))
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
    name: Arc<str>,
    function: Function,
    max_threads: u32,
    device: Arc<Running>,
}

impl Kernel {
    /// The kernel's symbol.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The most threads that a group can have when it runs this kernel.
    pub fn max_threads(&self) -> u32 {
        self.max_threads
    }

    /// The same kernel, for arguments that take `bytes` bytes.
    pub(crate) fn taking(&self, bytes: usize) -> Self {
        let mut kernel = self.clone();
        kernel.function.padding = (bytes.next_multiple_of(size_of::<usize>()) - bytes) as u8;
        kernel
    }

    #[inline]
    pub(crate) fn function(&self) -> &Function {
        &self.function
    }

    #[inline]
    pub(crate) fn running(&self) -> &Running {
        &self.device
    }
}
