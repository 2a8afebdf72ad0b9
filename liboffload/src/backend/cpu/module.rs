//! Loads a CPU image. Each load goes through an anonymous file of its own, so it gets its own variables.

use super::elf::{self, Symbols};
use super::image_file::{ImageFile, Keep};
use crate::backend::{FunctionInfo, Module};
use crate::{DeviceId, DevicePtr, Error, Global, Import, Result};
use std::ffi::{CStr, CString, c_int, c_void};
use std::io;
use std::ptr::NonNull;

pub(crate) struct SharedObject {
    _library: Library,
    base: DevicePtr,
    symbols: Symbols,
    _file: Option<ImageFile>,
}

impl SharedObject {
    /// # Safety
    /// As for [`Lease::load_image`](crate::Lease::load_image).
    pub(crate) unsafe fn load(device: DeviceId, image: &[u8], imports: &[Import<'_>], keep: Keep) -> Result<Self> {
        let symbols = elf::read(image, imports).map_err(|reason| Error::DamagedImage { device, reason })?;
        let (file, path) = anonymous_copy(image, &symbols, keep).map_err(|error| Error::ImageLoad {
            device,
            reason: format!("an anonymous file under /proc is needed for it: {error}"),
        })?;
        // SAFETY: the caller vouches for the constructors that this runs.
        let library = unsafe { Library::open(&path, libc::RTLD_NOW | libc::RTLD_LOCAL) };
        let library = library.ok_or_else(|| Error::ImageLoad { device, reason: loader_error() })?;
        Ok(Self { base: library.base(), _library: library, symbols, _file: file.after_loading() })
    }
}

impl Module for SharedObject {
    fn address(&self) -> DevicePtr {
        self.base
    }

    fn function(&self, name: &str) -> Result<Option<FunctionInfo>> {
        Ok(self.symbols.function(self.base, name))
    }

    fn global(&self, name: &str) -> Result<Option<Global>> {
        Ok(self.symbols.global(self.base, name))
    }
}

fn anonymous_copy(image: &[u8], symbols: &Symbols, keep: Keep) -> io::Result<(ImageFile, CString)> {
    let mut file = ImageFile::new(keep)?;
    file.write_all_at(image, 0)?;
    for (position, symbol) in &symbols.edits {
        file.write_all_at(object::bytes_of(symbol), *position)?;
    }
    // SAFETY: with `RTLD_NOLOAD`, no code runs.
    let path = file.path(|path| unsafe { Library::open(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_some())?;
    Ok((file, path))
}

fn loader_error() -> String {
    // SAFETY: `dlerror` gives null, or a C string that lasts until this thread's next call to the loader.
    let message = unsafe { NonNull::new(libc::dlerror()).map(|message| CStr::from_ptr(message.as_ptr())) };
    message.unwrap_or(c"the dynamic loader gave no reason").to_string_lossy().into_owned()
}

struct Library(NonNull<c_void>);

// SAFETY: the loader's handles can be used and closed on any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    unsafe fn open(path: &CStr, flags: c_int) -> Option<Self> {
        // SAFETY: the path is a C string, and the caller vouches for the code that runs.
        NonNull::new(unsafe { libc::dlopen(path.as_ptr(), flags) }).map(Self)
    }

    fn base(&self) -> DevicePtr {
        let mut link_map = std::ptr::null::<usize>();
        // SAFETY: the handle is live, so the request succeeds; a `link_map` starts with the load address.
        unsafe {
            libc::dlinfo(self.0.as_ptr(), libc::RTLD_DI_LINKMAP, (&raw mut link_map).cast());
            DevicePtr(*link_map)
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and every kernel that could still run holds this module.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}
