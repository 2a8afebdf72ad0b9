//! Reads what a loader needs from a cubin, from PTX and from an AMD code object.

mod amdgpu;
mod contents;
mod cubin;
mod elf;
pub(crate) mod text;

pub(crate) use contents::{Global, Image, Kernel, Pointer};

use crate::settings::SETTINGS;
use crate::status::{INVALID_IMAGE, Result, require};
use std::ffi::CStr;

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
            text::read(unsafe { CStr::from_ptr(start.cast()) }.to_str().map_err(|_| INVALID_IMAGE)?, device)
        }
        (false, false) => Err(INVALID_IMAGE.into()),
    }
}
