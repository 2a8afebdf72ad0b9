//! Loads one library's image on one device, and finds its kernels.

use super::{imports, variables, virtual_tables};
use crate::call::Call;
use crate::device::{IndirectCalls, LoadedImage, LoadedKernel, LoadedLibrary};
use crate::error::{Error, Result};
use crate::flang::{self, FlangImage};
use crate::gpu::{self, KernelProperties, RemoteCalls, Symbols, code_object};
use crate::library::{Contents, Entry, Library, Translator};
use crate::ompt;
use crate::runtime::Runtime;
use liboffload::{DeviceKind, DevicePtr, ImageFormat};
use std::collections::BTreeSet;
use std::sync::{Arc, Once, OnceLock};

pub(super) fn load(call: &Call, library: &Library) -> LoadedLibrary {
    let failed = |error: Error, entries| LoadedLibrary {
        kernels: kernels(entries, |_| Err(error.clone())),
        indirect_functions: Vec::new(),
        image: Err(error),
    };
    match &library.contents {
        Ok(contents) => {
            try_load(call, library.address, contents).unwrap_or_else(|error| failed(error, &contents.entries))
        }
        Err(error) => failed(error.clone(), &[]),
    }
}

/// `library` is an address in it.
fn try_load(call: &Call, library: usize, contents: &Contents) -> Result<LoadedLibrary> {
    let device = call.device();
    let bytes = choose_image(device.core(), contents)?;
    let flangs = if device.gpu().is_none() { FlangImage::read(bytes) } else { None };
    let mut imports = if flangs.is_some() { flang::imports() } else { Vec::new() };
    // Of two with the same name, the first counts.
    imports.extend(imports::for_device(device, bytes));
    if let Some(gpu) = device.gpu().filter(|_| code_object::has_dynamic_stack(bytes)) {
        gpu.provide_dynamic_stack(call.lease());
    }
    let changed = code_object::without_automatic_kernels(bytes);
    // SAFETY: the image is the program's own code, and the imports have the types of the routines they replace.
    let image = unsafe { call.lease().load_image(&changed, &imports, call.listener()) }?;
    let mut loaded = LoadedImage {
        image,
        _bytes: changed,
        variables: Vec::new(),
        destructors: None,
        remote_calls: RemoteCalls::default(),
        indirect_calls: None,
    };
    let needs_symbols = device.gpu().is_some() || Symbols::may_have_virtual_tables(bytes);
    let symbols = if needs_symbols { Symbols::read(bytes) } else { Symbols::default() };
    let mut indirect_functions = match set_up(call, &mut loaded, &contents.entries, bytes, &symbols) {
        Ok(functions) => functions,
        Err(error) => {
            loaded.unload(call.lease(), call.listener());
            return Err(error);
        }
    };
    match (device.gpu(), contents.translator) {
        (None, Translator::Kernel) => keep_only_functions(&mut indirect_functions, &contents.entries),
        (Some(_), Translator::Kernel) => indirect_functions.clear(),
        (_, Translator::Runtime) => {
            indirect_functions.extend(virtual_tables::pair(library, &loaded.image, &symbols));
        }
    }
    if device.shares_memory() {
        variables::share(call, &mut loaded, library, &contents.entries);
    }
    let kernels = kernels(&contents.entries, |name| {
        let kernel = loaded.image.kernel(name)?;
        let gpu = device.gpu().map(|gpu| KernelProperties::new(gpu, &symbols, &kernel));
        let per_team =
            flangs.as_ref().map_or(Ok(None), |image| image.team_kernel(call.lease(), &loaded.image, &kernel))?;
        Ok(LoadedKernel { kernel, gpu, remote_calls: loaded.remote_calls.clone(), adapter: OnceLock::new(), per_team })
    });
    Ok(LoadedLibrary { image: Ok(loaded), kernels, indirect_functions })
}

/// A CPU kernel that looks up virtual tables still calls through a function pointer as it is.
fn keep_only_functions(pairs: &mut Vec<(usize, DevicePtr)>, entries: &[Entry]) {
    let functions = BTreeSet::from_iter(entries.iter().filter_map(|entry| match *entry {
        Entry::IndirectFunction { host, .. } => Some(host),
        _ => None,
    }));
    pairs.retain(|(host, _)| functions.contains(host));
}

/// Gives both addresses of each `indirect` function, and of each word of a registered virtual table.
fn set_up(
    call: &Call,
    loaded: &mut LoadedImage,
    entries: &[Entry],
    file: &[u8],
    symbols: &Symbols<'_>,
) -> Result<Vec<(usize, DevicePtr)>> {
    let indirect_functions = variables::pair(call, loaded, entries)?;
    let Some(gpu) = call.device().gpu() else {
        if !indirect_functions.is_empty() {
            let (device, image) = (call.device().number(), loaded.image.id());
            loaded.indirect_calls = Some(IndirectCalls::add(call.lease(), device, image, &indirect_functions)?);
        }
        return Ok(indirect_functions);
    };
    // SAFETY: the image is that file, and each kernel that is found in it is given the result.
    loaded.remote_calls = unsafe { RemoteCalls::connect(gpu, call.lease(), &loaded.image, file, ompt::close_devices) }?;
    let destructors = call.on_queue(|queue| {
        gpu::set_up_image(gpu, queue, &loaded.image, symbols, &indirect_functions, loaded.remote_calls.clone())
    })?;
    if destructors.has_kernel() {
        run_destructors_at_exit(call.device().id().kind());
    }
    loaded.destructors = Some(destructors);
    Ok(indirect_functions)
}

fn kernels(entries: &[Entry], find: impl Fn(&str) -> Result<LoadedKernel>) -> Vec<(usize, Arc<Result<LoadedKernel>>)> {
    let kernel = |entry: &Entry| match *entry {
        Entry::Kernel { id, name } => Some((id, Arc::new(find(name)))),
        _ => None,
    };
    entries.iter().filter_map(kernel).collect()
}

fn choose_image(device: &liboffload::Device, contents: &Contents) -> Result<&'static [u8]> {
    let is_bitcode = |image: &&[u8]| ImageFormat::of(image) == ImageFormat::Bitcode;
    device.choose_image(&contents.images).map_err(|error| match error {
        _ if contents.images.is_empty() => Error::NoImage,
        _ if contents.images.iter().all(is_bitcode) => Error::OnlyBitcode,
        _ => Error::no_image_fits(error, device.info()),
    })
}

/// For the images that are still loaded then.
fn run_destructors_at_exit(kind: DeviceKind) {
    let run = move || {
        for device in Runtime::get().devices().iter().filter(|device| device.id().kind() == kind) {
            let Some(lease) = device.lease() else { continue };
            for destructors in device.take_destructors() {
                // The program is past reporting a failure to.
                _ = destructors.run(lease);
            }
        }
    };
    static REGISTER: [Once; DeviceKind::ALL.len()] = [const { Once::new() }; _];
    REGISTER[kind as usize].call_once(|| frontend::driver_exit::before_driver_ends(kind, run));
}
