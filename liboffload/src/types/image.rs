//! Descriptions of device code: image formats, imports, variables and launch geometry.

use crate::{DeviceKind, DevicePtr};
use object::elf;
use std::fmt;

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

/// In PTX, only comments come before the `.version` directive.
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

impl ImageId {
    /// One that no other load has. A front end can give it to host code that it launches as kernels.
    pub fn unique() -> Self {
        use std::sync::atomic::{AtomicU64, Ordering};
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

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
    /// Groups of threads (CUDA's blocks), in each dimension.
    pub groups: [u32; 3],
    /// Threads in a group, in each dimension.
    pub threads: [u32; 3],
    /// Bytes of memory that each group shares.
    pub shared_bytes: u32,
}

impl Geometry {
    /// What a device of that kind makes of it. On a CPU device, a size that is left open stays 0.
    pub fn as_launched_on(self, kind: DeviceKind) -> Self {
        let least = u32::from(matches!(kind, DeviceKind::Cuda | DeviceKind::Hip));
        let [groups, threads] = [self.groups, self.threads].map(|sizes| sizes.map(|size| size.max(least)));
        Self { groups, threads, ..self }
    }
}

/// A variable in a loaded image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global {
    /// Where it is.
    pub address: DevicePtr,
    /// How large it is.
    pub bytes: usize,
}
