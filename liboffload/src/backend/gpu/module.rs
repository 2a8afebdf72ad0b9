//! Loads a GPU image, linking its parts first if it has several.

use super::api::{Api, CallError, Vendor, output};
use super::context::Context;
use super::refusal;
use super::streams::Streams;
use super::table::{
    CUDA_FUNCTION_MAX_DYNAMIC_SHARED_BYTES, CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_BYTES, CUDA_JIT_INPUT_CUBIN,
    CUDA_JIT_INPUT_PTX, FUNCTION_MAX_THREADS, FUNCTION_REGISTERS, FUNCTION_STATIC_SHARED_BYTES, Handle, Status,
};
use crate::backend::{FunctionInfo, Kept, Module};
use crate::sync::{Mutex, lock};
use crate::{DevicePtr, Error, Global, ImageFormat, Result};
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ffi::{CString, c_uint};
use std::ptr;
use std::sync::Arc;

const LOG_BYTES: usize = 4096;

pub(super) struct GpuModule {
    context: Arc<Context>,
    streams: Arc<Streams>,
    handle: Handle,
    /// The dynamic shared memory that the driver allows each function which has been launched with some.
    shared_limits: Mutex<FxHashMap<usize, u32>>,
    kept: Kept,
}

impl GpuModule {
    /// # Safety
    /// As for [`Lease::load_image`](crate::Lease::load_image).
    pub(super) unsafe fn load(context: &Arc<Context>, streams: &Arc<Streams>, parts: &[&[u8]]) -> Result<Self> {
        let device = context.id;
        parts.iter().try_for_each(|part| check_whole(part)).map_err(|reason| Error::DamagedImage { device, reason })?;
        let (given, mut log): (Vec<_>, _) = (parts.iter().map(|part| terminated(part)).collect(), vec![0; LOG_BYTES]);
        // SAFETY: the caller vouches for the code, and no part leads the driver past its end.
        let loaded = context.call(|api| unsafe {
            match &given[..] {
                [image] if ImageFormat::of(image) != ImageFormat::Ptx => load(api, image.as_ptr()),
                _ => link(api, &given, &mut log),
            }
        });
        match loaded {
            Ok(handle) => Ok(Self {
                context: Arc::clone(context),
                streams: Arc::clone(streams),
                handle,
                shared_limits: Mutex::default(),
                kept: Kept::default(),
            }),
            Err(Error::Driver { cause, .. }) => {
                let log = String::from_utf8_lossy(log.split(|&byte| byte == 0).next().unwrap_or_default());
                // SAFETY: the call gets a place for its result.
                let version = context.call_on_handles(|api| output(|version| unsafe { api.driver_version(version) }));
                let driver = version.ok().map(|version| context.vendor().split_version(version));
                let advice = driver.and_then(|driver| refusal::explain(parts, driver, cause.code));
                let advice = advice.map_or(String::new(), |advice| format!("; {advice}"));
                Err(Error::ImageLoad { device, reason: format!("{cause}{advice}\n{log}").trim_end().to_owned() })
            }
            Err(error) => Err(error),
        }
    }
}

/// A driver is given no length, and follows the headers wherever they lead.
fn check_whole(image: &[u8]) -> Result<(), String> {
    match ImageFormat::of(image) {
        ImageFormat::Elf(_) => {}
        ImageFormat::Ptx => return Ok(()),
        _ => return Err("it is neither ELF nor PTX".to_owned()),
    }
    let read = || -> object::Result<()> {
        let header = FileHeader64::<LE>::parse(image)?;
        header.program_headers(LE, image)?;
        // A cubin has sections for memory that is not in the file, of types that are NVIDIA's own.
        let in_file =
            header.section_headers(LE, image)?.iter().filter(|section| section.sh_type(LE) < object::elf::SHT_LOOS);
        in_file.into_iter().try_for_each(|section| section.data(LE, image).map(drop))
    };
    read().map_err(|error| error.to_string())
}

/// PTX is a C string.
fn terminated(image: &[u8]) -> Cow<'_, [u8]> {
    match ImageFormat::of(image) {
        ImageFormat::Ptx if image.last() != Some(&0) => [image, &[0]].concat().into(),
        _ => image.into(),
    }
}

unsafe fn load(api: &Api, image: *const u8) -> Result<Handle, CallError> {
    // SAFETY: the caller vouches for the image.
    output(|module| unsafe { api.load_module(module, image) })
}

/// The compiler's and the linker's complaints go to `log`.
unsafe fn link(api: &Api, parts: &[Cow<'_, [u8]>], log: &mut [u8]) -> Result<Handle, CallError> {
    let mut options = [CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_BYTES];
    let mut values = [log.as_mut_ptr().expose_provenance(), log.len()];
    // SAFETY: the caller vouches for the parts. The options outlive the link, and so does the result's use.
    unsafe {
        let link =
            output(|link| api.begin_link(options.len() as c_uint, options.as_mut_ptr(), values.as_mut_ptr(), link))?;
        let add = |part: &Cow<'_, [u8]>| {
            let kind =
                if ImageFormat::of(part) == ImageFormat::Ptx { CUDA_JIT_INPUT_PTX } else { CUDA_JIT_INPUT_CUBIN };
            api.add_to_link(link, kind, part.as_ptr(), part.len(), ptr::null(), 0, ptr::null_mut(), ptr::null_mut())
        };
        let (mut image, mut bytes) = (ptr::null(), 0);
        let linked =
            parts.iter().try_for_each(add).and_then(|()| api.complete_link(link, &raw mut image, &raw mut bytes));
        let module = linked.and_then(|()| load(api, image));
        _ = api.destroy_link(link);
        module
    }
}

fn unless_missing<T>(outcome: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match outcome {
        Err(error) if error.status == Status::NOT_FOUND => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Module for GpuModule {
    // No driver says where it has put the code.
    fn address(&self) -> DevicePtr {
        DevicePtr(0)
    }

    fn kept(&self) -> Option<&Kept> {
        Some(&self.kept)
    }

    fn registers(&self, function: usize) -> Result<u32> {
        // SAFETY: the function is of this module, which is loaded, and the call gets a place for its result.
        let ask =
            |api: &Api| output(|value| unsafe { api.function_attribute(value, FUNCTION_REGISTERS, Handle(function)) });
        Ok(self.context.call(ask)?.cast_unsigned())
    }

    fn function(&self, name: &str) -> Result<Option<FunctionInfo>> {
        let Ok(name) = CString::new(name) else { return Ok(None) };
        // SAFETY: the module is loaded, and each call gets a place for its result.
        self.context.call(|api| unsafe {
            let found = unless_missing(output(|function| api.function(function, self.handle, name.as_ptr())))?;
            let Some(function) = found else { return Ok(None) };
            let max_threads = output(|value| api.function_attribute(value, FUNCTION_MAX_THREADS, function))?;
            Ok(Some(FunctionInfo { handle: function.0, max_threads: max_threads.cast_unsigned() }))
        })
    }

    fn static_shared_bytes(&self, function: usize) -> Result<u32> {
        // SAFETY: the function is of this module, which is loaded, and the call gets a place for its result.
        let bytes = self.context.call(|api| unsafe {
            output(|value| api.function_attribute(value, FUNCTION_STATIC_SHARED_BYTES, Handle(function)))
        });
        Ok(bytes?.cast_unsigned())
    }

    // Unasked, CUDA allows 48 KiB less the kernel's own variables. A limit only rises, since graphs and other threads'
    // launches rely on it.
    fn allow_shared_bytes(&self, function: usize, bytes: u32) -> Result<()> {
        if self.context.vendor() == Vendor::Amd {
            return Ok(());
        }
        let mut limits = lock(&self.shared_limits);
        if limits.get(&function).is_none_or(|&limit| limit < bytes) {
            let (handle, which) = (Handle(function), CUDA_FUNCTION_MAX_DYNAMIC_SHARED_BYTES);
            // SAFETY: the function is of this module, which is loaded, and the call gets a place for its result.
            let limit = self.context.call(|api| unsafe {
                match output(|limit| api.function_attribute(limit, which, handle))?.cast_unsigned() {
                    limit if limit >= bytes => Ok(limit),
                    _ => api.set_function_attribute(handle, which, bytes.cast_signed()).map(|()| bytes),
                }
            })?;
            limits.insert(function, limit);
        }
        Ok(())
    }

    fn global(&self, name: &str) -> Result<Option<Global>> {
        let (Ok(name), mut bytes) = (CString::new(name), 0) else { return Ok(None) };
        // SAFETY: as above.
        let find =
            |api: &Api| output(|address| unsafe { api.global(address, &raw mut bytes, self.handle, name.as_ptr()) });
        let address = self.context.call(|api| unless_missing({ find }(api)))?;
        Ok(address.map(|address| Global { address: DevicePtr(address), bytes }))
    }
}

impl Drop for GpuModule {
    fn drop(&mut self) {
        // Waiting here spares each launch from holding the module.
        self.streams.wait_for_device();
        // SAFETY: the module is loaded, and none of its kernels is running or can be launched.
        _ = self.context.call(|api| unsafe { api.unload_module(self.handle) });
    }
}

#[cfg(test)]
mod fuzz {
    use super::check_whole;
    use object::elf::{self, FileHeader64, SectionHeader64};
    use object::{LittleEndian as LE, U32, U64};
    use proptest::prelude::*;

    const HEADER_BYTES: usize = size_of::<FileHeader64<LE>>();
    const ENTRY_BYTES: usize = size_of::<SectionHeader64<LE>>();

    /// An ELF file whose section table follows its header, and whose sections have these sizes and come last.
    fn image_with(sizes: &[usize]) -> Vec<u8> {
        let mut image = vec![0; HEADER_BYTES + ENTRY_BYTES * sizes.len()];
        let mut offset = image.len();
        let (header, rest) = object::from_bytes_mut::<FileHeader64<LE>>(&mut image).unwrap();
        let ident = &mut header.e_ident;
        (ident.magic, ident.class, ident.data, ident.version) = (elf::ELFMAG, elf::ELFCLASS64, elf::ELFDATA2LSB, 1);
        header.e_shoff.set(LE, HEADER_BYTES as u64);
        header.e_shentsize.set(LE, ENTRY_BYTES as u16);
        header.e_shnum.set(LE, sizes.len() as u16);
        let sections = object::slice_from_all_bytes_mut::<SectionHeader64<LE>>(rest).unwrap();
        for (section, &size) in sections.iter_mut().zip(sizes) {
            section.sh_type = U32::new(LE, elf::SHT_PROGBITS);
            (section.sh_offset, section.sh_size) = (U64::new(LE, offset as u64), U64::new(LE, size as u64));
            offset += size;
        }
        image.resize(offset, 0);
        image
    }

    proptest! {
        #[test]
        fn an_image_is_accepted_whole_and_refused_cut_short(
            sizes in prop::collection::vec(1..200usize, 1..8),
            cut: prop::sample::Index,
        ) {
            let image = image_with(&sizes);
            prop_assert_eq!(check_whole(&image), Ok(()));
            prop_assert!(check_whole(&image[..cut.index(image.len())]).is_err());
        }

        #[test]
        fn an_accepted_image_holds_its_section_table(image in crate::fuzz::damaged_elf()) {
            if check_whole(&image).is_ok() {
                let (start, count) = (usize::from_le_bytes(image[40..48].try_into().unwrap()), u16::from_le_bytes([image[60], image[61]]));
                assert!(start == 0 || start + 64 * usize::from(count) <= image.len());
            }
        }
    }
}
