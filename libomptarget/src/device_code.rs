//! Loads a library's image on a device, and pairs its kernels and variables with the host's.

use crate::call::Call;
use crate::catalogue::Lookup;
use crate::contents::{Contents, Entry};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::gpu::{self, Destructors, Profile, Symbols};
use crate::registry::Library;
use crate::roster::MAX_DEVICES;
use crate::{host, loader};
use liboffload::mapping::Lender;
use liboffload::{
    DeviceInfo, DeviceKind, DevicePtr, GpuInfo, HostRange, Image, ImageFormat, Import, Kernel, Label, Listener, Place,
    Variable,
};
use std::ffi::{CStr, c_int};
use std::sync::Arc;

const POINTER_BYTES: usize = size_of::<usize>();

/// The device's code for a `target` construct.
pub(crate) struct LoadedKernel {
    pub(crate) kernel: Kernel,
    pub(crate) gpu: Option<Profile>,
}

pub(crate) struct LoadedLibrary {
    image: Result<Image>,
    kernels: Vec<(usize, Lookup)>,
    indirect_functions: Vec<(usize, DevicePtr)>,
    /// The host addresses of the variables that this library put in the table.
    variables: Vec<usize>,
    destructors: Option<Destructors>,
}

impl LoadedLibrary {
    /// A failure is kept, and reported by the constructs that need the library.
    pub(crate) fn load(call: &Call, device: &liboffload::Device, library: &Library) -> Self {
        let contents = library.contents.as_ref();
        let chosen = contents.map_err(Error::clone).and_then(|contents| choose_image(device, contents));
        let image = chosen.clone().and_then(|bytes| {
            // SAFETY: the image is the program's own code, and the imports have the types of the routines they replace.
            Ok(unsafe { call.lease().load_image(bytes, &imports(call.device()), call.listener()) }?)
        });
        let gpu = device.info().gpu.as_ref().map(|gpu| (gpu, Symbols::read(chosen.unwrap_or_default())));
        let (kernels, indirect_functions, variables, destructors) = Default::default();
        let mut loaded = Self { image, kernels, indirect_functions, variables, destructors };
        let entries = contents.map_or(&[][..], |contents| &contents.entries);
        let paired = entries.iter().try_for_each(|entry| loaded.pair(call, entry));
        if let Err(error) =
            paired.and_then(|()| gpu.iter().try_for_each(|(gpu, symbols)| loaded.set_up(call, gpu, symbols)))
        {
            loaded.take_out(call, error);
        } else if call.device().shares_memory() && loaded.image.is_ok() {
            loaded.share_variables(call, library.address, entries);
        }
        let region = |image: &Image, name| {
            let kernel = image.kernel(name)?;
            let gpu = gpu.as_ref().map(|(gpu, symbols)| Profile::new(call.device(), gpu, symbols, &kernel));
            Ok(LoadedKernel { kernel, gpu })
        };
        for entry in entries {
            if let Entry::Kernel { id, name } = *entry {
                let found = loaded.image.as_ref().map_err(Error::clone).and_then(|image| region(image, name));
                loaded.kernels.push((id, Arc::new(found)));
            }
        }
        loaded
    }

    fn set_up(&mut self, call: &Call, gpu: &GpuInfo, symbols: &Symbols<'_>) -> Result<()> {
        let Ok(image) = &self.image else { return Ok(()) };
        // A GPU's kernels look host functions up for themselves.
        let indirect = std::mem::take(&mut self.indirect_functions);
        if self.destructors.insert(gpu::set_up_image(call, gpu, image, symbols, &indirect)?).has_kernel() {
            gpu::finish_at_exit();
        }
        Ok(())
    }

    pub(crate) fn take_destructors(&mut self) -> Option<Destructors> {
        self.destructors.as_mut()?.take_kernel()
    }

    pub(crate) fn kernels(&self) -> &[(usize, Lookup)] {
        &self.kernels
    }

    pub(crate) fn indirect_functions(&self) -> &[(usize, DevicePtr)] {
        &self.indirect_functions
    }

    pub(crate) fn failure(&self) -> Option<&Error> {
        self.image.as_ref().err()
    }

    pub(crate) fn unload(mut self, call: &Call) {
        self.take_out(call, Error::UnknownRegion);
    }

    fn take_out(&mut self, call: &Call, reason: Error) {
        for host in self.variables.drain(..) {
            _ = call.lease().data().disassociate(host, Lender::Image, Listener::NONE);
        }
        _ = self.destructors.take().map(|destructors| destructors.run(call.lease()));
        self.kernels.clear();
        self.indirect_functions.clear();
        if let Ok(image) = std::mem::replace(&mut self.image, Err(reason)) {
            image.unload(call.listener());
        }
    }

    /// This is part of loading, so no listener hears of it as an operation of its own.
    fn pair(&mut self, call: &Call, entry: &Entry) -> Result<()> {
        let Ok(image) = &self.image else { return Ok(()) };
        match *entry {
            Entry::Variable { host, bytes, name } => _ = self.pair_variable(call, host, bytes, name)?,
            Entry::Reference { host, name, .. } => {
                let address = self.pair_variable(call, host, POINTER_BYTES, name)?;
                if call.device().shares_memory() {
                    // SAFETY: both are pointer variables.
                    unsafe { copy_pointer(call, Place::Device(call.device().id(), address), Place::Host(host)) }?;
                }
            }
            Entry::IndirectFunction { host, name } => {
                let (holder, mut function) = (Place::Device(call.device().id(), image.global(name)?.address), 0usize);
                // SAFETY: both are pointer variables.
                unsafe { copy_pointer(call, Place::Host((&raw mut function).expose_provenance()), holder) }?;
                self.indirect_functions.push((host, DevicePtr(function)));
            }
            Entry::Kernel { .. } | Entry::RequiresSharedMemory => {}
        }
        Ok(())
    }

    /// Under shared memory a declared variable is its own device copy, and is present from the start. clang does not pass
    /// its size, so in a library without symbols only its first byte is.
    fn share_variables(&mut self, call: &Call, library: usize, entries: &[Entry]) {
        let variable = |entry: &Entry| match *entry {
            // SAFETY: the entry is for a pointer variable.
            Entry::Reference { host, is_link: false, .. } => Some(unsafe { frontend::abi::read_pointer(host) }),
            _ => None,
        };
        let starts = Vec::from_iter(entries.iter().filter_map(variable));
        let Some(object) = starts.first().and_then(|_| loader::object_at(library)) else { return };
        let sizes = object.variable_sizes().unwrap_or_default();
        for range in starts.iter().filter_map(|start| HostRange::new(*start, sizes.get(start).copied().unwrap_or(1))) {
            let (data, address) = (call.lease().data(), DevicePtr(range.start()));
            // An earlier library may have the same variable.
            if data.find(range).is_some() {
                continue;
            }
            // SAFETY: the memory is the variable itself.
            if unsafe { data.associate(range, address, Lender::Image, Label::NONE, Listener::NONE) }.is_ok() {
                self.variables.push(range.start());
            }
        }
    }

    fn pair_variable(&mut self, call: &Call, host: usize, bytes: usize, symbol: &'static CStr) -> Result<DevicePtr> {
        let name = symbol.to_string_lossy();
        let global = self.image.as_ref().map_err(Error::clone)?.global(&name)?;
        let range = HostRange::new(host, bytes).filter(|_| global.bytes == bytes);
        let range =
            range.ok_or_else(|| Error::VariableSize { name: name.into(), host: bytes, device: global.bytes })?;
        let (data, label) = (call.lease().data(), symbol_label(symbol));
        // SAFETY: the device's variable has that size, and is disassociated before its image is unloaded.
        match unsafe { data.associate(range, global.address, Lender::Image, label, Listener::NONE) } {
            Ok(()) => self.variables.push(host),
            // An earlier library has the same variable, as happens with C++'s inline ones.
            Err(liboffload::Error::AlreadyMapped { .. }) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(global.address)
    }
}

/// The table forgets it when the name's library is unloaded.
fn symbol_label(name: &'static CStr) -> Label {
    Label::new(name.as_ptr().expose_provenance(), |name| {
        // SAFETY: a label passes only its own word, which is the C string above.
        let name = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(name)) };
        Some(Variable { name: name.to_string_lossy().into_owned(), declared_at: None })
    })
}

unsafe fn copy_pointer(call: &Call, to: Place, from: Place) -> Result<()> {
    // SAFETY: the caller vouches for both places, and the copy is waited for.
    call.on_queue(|queue| Ok(unsafe { queue.copy(to, from, POINTER_BYTES, Label::NONE, Listener::NONE) }?))
}

fn choose_image(device: &liboffload::Device, contents: &Contents) -> Result<&'static [u8]> {
    let is_bitcode = |image: &&[u8]| ImageFormat::of(image) == ImageFormat::Bitcode;
    device.choose_image(&contents.images).map_err(|error| match error {
        _ if contents.images.is_empty() => Error::NoImage,
        liboffload::Error::WrongArchitecture { .. } => error.into(),
        _ if contents.images.iter().all(is_bitcode) => Error::OnlyBitcode(Box::new(error)),
        _ => Error::NoImageFits { error: Box::new(error), flag: compiler_flag(device.info()) },
    })
}

fn compiler_flag(device: &DeviceInfo) -> String {
    match device.gpu {
        Some(_) => format!("--offload-arch={}", device.architecture.split(':').next().unwrap_or_default()),
        None => format!("-fopenmp-targets={}", host_process::arch::CLANG_TARGET),
    }
}

/// In a CPU image these would bind to the host runtime, which answers for the host.
fn imports(device: &Device) -> Vec<Import<'static>> {
    extern "C" fn constant<const VALUE: c_int>() -> c_int {
        VALUE
    }
    macro_rules! constants {
        ($($eights:literal)*) => { [$(constants!($eights: 0 1 2 3 4 5 6 7)),*] };
        ($eights:literal: $($ones:literal)*) => { [$(constant::<{ 8 * $eights + $ones }>),*] };
    }
    const CONSTANTS: [[extern "C" fn() -> c_int; 8]; MAX_DEVICES / 8] =
        constants!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    let constant = |value: usize| CONSTANTS.as_flattened()[value] as usize;
    let mut imports = vec![
        Import { name: "omp_is_initial_device", function: constant(0) },
        Import { name: "omp_get_device_num", function: constant(device.number() as usize) },
    ];
    if device.id().kind() == DeviceKind::Cpu
        && let Some(host) = host::get()
    {
        imports.extend(host.kernel_imports());
    }
    imports
}
