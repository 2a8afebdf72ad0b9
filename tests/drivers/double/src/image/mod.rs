//! Reads what a loader needs from a cubin, from PTX and from an AMD code object.

mod amdgpu;
mod cubin;
mod elf;
pub(crate) mod ptx;

use crate::settings::SETTINGS;
use crate::status::{INVALID_IMAGE, Result, require};
use std::ffi::CStr;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Image {
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) globals: Vec<Global>,
}

#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) name: String,
    /// Where each parameter is in the buffer of arguments.
    pub(crate) parameters: Vec<Range<usize>>,
    /// The largest buffer that it takes. On AMD that includes the arguments that the runtime fills in.
    pub(crate) buffer_capacity: usize,
    pub(crate) max_threads: u32,
    pub(crate) shared_memory: u32,
}

impl Kernel {
    pub(crate) fn parameter_size(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }
}

pub(crate) struct Global {
    pub(crate) name: String,
    pub(crate) size: usize,
    /// The rest is zero.
    pub(crate) initial: Vec<u8>,
    pub(crate) pointers: Vec<Pointer>,
    /// Whether the driver finds it by name.
    pub(crate) is_exported: bool,
}

/// A place in a global that the loader sets to the address of a symbol.
pub(crate) struct Pointer {
    pub(crate) offset: usize,
    pub(crate) symbol: String,
    pub(crate) addend: usize,
}

/// # Safety
/// `start` is null, or points to a whole ELF file or a C string: the entry points take no size.
pub(crate) unsafe fn read(start: *const u8, device: usize) -> Result<Image> {
    require!(!start.is_null(), INVALID_VALUE, "the image is null");
    // SAFETY: every image has this many bytes.
    let magic = unsafe { start.cast::<[u8; 4]>().read() };
    require!(magic != 0xba55_ed50_u32.to_le_bytes() && magic != *b"__CL", NOT_SUPPORTED, "the double loads no bundles");
    match (magic == *b"\x7fELF", SETTINGS.is_cuda()) {
        // SAFETY: by this function's contract.
        (true, true) => cubin::read(&unsafe { elf::open(start) }?, device),
        // SAFETY: likewise.
        (true, false) => amdgpu::read(&unsafe { elf::open(start) }?, device),
        (false, true) => {
            // SAFETY: likewise.
            ptx::read(unsafe { CStr::from_ptr(start.cast()) }.to_str().map_err(|_| INVALID_IMAGE)?, device)
        }
        (false, false) => Err(INVALID_IMAGE.into()),
    }
}
