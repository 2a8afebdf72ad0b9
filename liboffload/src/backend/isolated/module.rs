//! An image that is loaded in the helper. Its symbols are read here, so finding one takes no request.

use super::device::{Code, Isolated};
use crate::backend::cpu::{self, Exports};
use crate::backend::{FunctionInfo, Module};
use crate::sync::lock;
use crate::{DevicePtr, Error, Global, Import, Result};
use host_process::shared_object::Symbols;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment};
use offload_isolated::protocol::{Message, PAYLOAD_BYTES, dependencies};
use std::alloc::Layout;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

pub(super) struct RemoteImage {
    device: Arc<Isolated>,
    handle: usize,
    exports: Exports,
}

impl RemoteImage {
    pub(super) fn load(device: &Arc<Isolated>, image: &[u8], imports: &[Import<'_>]) -> Result<Self> {
        let id = device.link.device;
        let load_error = |reason: &str| Error::ImageLoad { device: id, reason: reason.to_owned() };
        let symbols = Symbols::read(image).map_err(|reason| Error::DamagedImage { device: id, reason })?;
        if dependencies::is_sanitized(image) {
            return Err(load_error("it is built with a sanitizer, which cannot run in the helper; build it without"));
        }
        let resolve = |name: &[u8]| Some(imports.iter().find(|import| import.name.as_bytes() == name)?.function);
        let libraries = dependencies::encode(&dependencies::of(image, resolve));
        if libraries.len() > PAYLOAD_BYTES {
            return Err(load_error("the list of its libraries is too long for the helper"));
        }
        device.link.refuse_if_forked()?;
        let copy = lock(&device.arena).take(Layout::for_value(image));
        let copy = copy.ok_or_else(|| load_error("the device's memory has no room for it"))?;
        // SAFETY: the block was just taken, with that size.
        unsafe { cpu::copy_bytes(copy, image.as_ptr().expose_provenance(), image.len()) };
        let loaded = device.link.with_slot(|helper| {
            match helper
                .ask(Message::Load { image: copy, image_bytes: image.len(), bytes: libraries.len() }, &libraries)?
            {
                Message::Loaded { handle, base, bytes } => {
                    Ok((handle, base, Path::new(OsStr::from_bytes(helper.payload(bytes))).into()))
                }
                Message::Failed { bytes } => Err(load_error(&String::from_utf8_lossy(helper.payload(bytes)))),
                _ => unreachable!("a load has no other answer"),
            }
        });
        lock(&device.arena).free(copy);
        let (handle, base, path) = loaded?;
        let file = ElfFile64::<LittleEndian>::parse(image);
        let end = file.iter().flat_map(|file| file.segments()).map(|segment| segment.address() + segment.size()).max();
        lock(&device.code).push(Code { extent: base..base + end.unwrap_or(0) as usize, path });
        Ok(Self { device: Arc::clone(device), handle, exports: Exports { base: DevicePtr(base), symbols } })
    }
}

impl Module for RemoteImage {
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

impl Drop for RemoteImage {
    fn drop(&mut self) {
        // If the helper is gone, so is the image.
        _ = self.device.link.with_slot(|helper| {
            lock(&self.device.code).retain(|code| code.extent.start != self.exports.base.0);
            helper.ask(Message::Unload { handle: self.handle }, &[])
        });
    }
}
