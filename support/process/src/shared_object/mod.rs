//! Loads a shared object from memory. Each load goes through an anonymous file of its own, so it gets its own variables.

mod elf;
mod file;
mod second_load;

pub use elf::{Definition, SymbolEdit, Symbols, bind_imports};
pub use file::KeepOpen;
pub use second_load::{Edit, SECOND_LOAD_MARK, prepare_second_load, prepare_unbound_load};

use file::ImageFile;
use std::ffi::{CStr, CString, c_int, c_void};
use std::io;
use std::ptr::NonNull;

/// Why an image could not be loaded.
#[derive(Debug)]
pub enum LoadError {
    /// It is not a whole shared object.
    Damaged(String),
    /// The system or the dynamic loader refused it.
    Refused(String),
}

/// A loaded image. Dropping it unloads it.
pub struct SharedObject {
    library: Library,
    _file: Option<ImageFile>,
}

impl SharedObject {
    /// Binds each import for which `resolve` gives an address to that, and leaves the others to the dynamic loader.
    ///
    /// # Safety
    /// The image's constructors and destructors must be sound to run, and each address must suit its import. None of
    /// its code may run after the result is dropped.
    pub unsafe fn load(
        image: &[u8],
        resolve: impl Fn(&[u8]) -> Option<usize>,
        keep: KeepOpen,
    ) -> Result<Self, LoadError> {
        let edits = bind_imports(image, resolve).map_err(LoadError::Damaged)?;
        let as_bytes = |edit: &SymbolEdit| Edit { offset: edit.offset, bytes: object::bytes_of(&edit.symbol).to_vec() };
        // SAFETY: the caller vouches for the image and the addresses.
        unsafe { Self::load_edited(image, &Vec::from_iter(edits.iter().map(as_bytes)), keep) }
    }

    /// Loads `image` as it is after the `edits`.
    ///
    /// # Safety
    /// The edited image must be a whole shared object, whose constructors and destructors are sound to run. None of its
    /// code may run after the result is dropped.
    pub unsafe fn load_edited(image: &[u8], edits: &[Edit], keep: KeepOpen) -> Result<Self, LoadError> {
        let (file, path) = anonymous_copy(image, edits, keep)
            .map_err(|error| LoadError::Refused(format!("an anonymous file under /proc is needed for it: {error}")))?;
        // SAFETY: the caller vouches for the constructors that this runs.
        let library = unsafe { Library::open(&path, libc::RTLD_NOW | libc::RTLD_LOCAL) };
        let library = library.ok_or_else(|| LoadError::Refused(loader_error()))?;
        Ok(Self { library, _file: file.after_loading() })
    }

    /// The address at which it is loaded.
    pub fn base(&self) -> usize {
        self.library.base()
    }
}

fn anonymous_copy(image: &[u8], edits: &[Edit], keep: KeepOpen) -> io::Result<(ImageFile, CString)> {
    let mut file = ImageFile::new(keep)?;
    file.write_all_at(image, 0)?;
    for edit in edits {
        file.write_all_at(&edit.bytes, edit.offset as u64)?;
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

    fn base(&self) -> usize {
        let mut link_map = std::ptr::null::<usize>();
        // SAFETY: the handle is live, so the request succeeds; a `link_map` starts with the load address.
        unsafe {
            libc::dlinfo(self.0.as_ptr(), libc::RTLD_DI_LINKMAP, (&raw mut link_map).cast());
            *link_map
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and the caller of `load` has promised that none of its code runs any more.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}
