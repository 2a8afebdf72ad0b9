//! The executables and shared libraries that have device code. Registering one loads nothing.

mod contents;
mod registry;
mod unregistration;

pub(crate) use contents::{Contents, Entry, IMAGE_SECTIONS, ImageSection, Translator};
pub(crate) use registry::{LIBRARIES, Library, register, require_shared_memory, requires_shared_memory};
pub(crate) use unregistration::{renew_exit_handler, unregister};
