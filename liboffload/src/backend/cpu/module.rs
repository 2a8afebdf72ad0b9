//! A CPU image that is loaded in this process.

use crate::backend::{FunctionInfo, Module};
use crate::{DeviceId, DevicePtr, Error, Global, Import, Result};
use host_process::shared_object::{KeepOpen, LoadError, SharedObject, Symbols};

/// An image's symbols, and the address at which it is loaded.
pub(crate) struct Exports {
    pub(crate) base: DevicePtr,
    pub(crate) symbols: Symbols,
}

impl Exports {
    pub(crate) fn function(&self, name: &str) -> Option<FunctionInfo> {
        let found = self.symbols.function(name)?;
        Some(FunctionInfo { handle: self.base.offset(found.offset).0, max_threads: u32::MAX })
    }

    pub(crate) fn global(&self, name: &str) -> Option<Global> {
        let found = self.symbols.variable(name)?;
        Some(Global { address: self.base.offset(found.offset), bytes: found.bytes })
    }
}

pub(super) struct LocalImage {
    _object: SharedObject,
    exports: Exports,
}

impl LocalImage {
    /// # Safety
    /// As for [`Lease::load_image`](crate::Lease::load_image).
    pub(super) unsafe fn load(device: DeviceId, image: &[u8], imports: &[Import<'_>]) -> Result<Self> {
        let symbols = Symbols::read(image).map_err(|reason| Error::DamagedImage { device, reason })?;
        let resolve = |name: &[u8]| Some(imports.iter().find(|import| import.name.as_bytes() == name)?.function);
        // SAFETY: the caller vouches for the image and the imports, and every kernel that could run holds this module.
        let object = unsafe { SharedObject::load(image, resolve, KeepOpen::IfCheap) }.map_err(|error| match error {
            LoadError::Damaged(reason) => Error::DamagedImage { device, reason },
            LoadError::Refused(reason) => Error::ImageLoad { device, reason },
        })?;
        Ok(Self { exports: Exports { base: DevicePtr(object.base()), symbols }, _object: object })
    }
}

impl Module for LocalImage {
    fn address(&self) -> DevicePtr {
        self.exports.base
    }

    fn function(&self, name: &str) -> Result<Option<FunctionInfo>> {
        Ok(self.exports.function(name))
    }

    fn global(&self, name: &str) -> Result<Option<Global>> {
        Ok(self.exports.global(name))
    }
}

#[cfg(test)]
mod fuzz {
    use host_process::shared_object::{Symbols, bind_imports};

    proptest::proptest! {
        #[test]
        fn edits_lie_inside_any_image_that_is_accepted(image in crate::fuzz::damaged_elf()) {
            let edits = bind_imports(&image, |name| (name == b"__cxa_finalize").then_some(1));
            assert!(edits.is_ok() || Symbols::read(&image).is_err());
            for edit in edits.unwrap_or_default() {
                assert!(edit.offset + size_of_val(&edit.symbol) <= image.len());
            }
        }
    }
}
