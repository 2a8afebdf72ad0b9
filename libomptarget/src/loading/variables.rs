//! Pairs an image's `declare target` variables and functions with the host's.
//!
//! This is part of loading the image, so listeners get no events for it.

use super::virtual_tables;
use crate::call::Call;
use crate::device::LoadedImage;
use crate::error::{Error, Result};
use crate::library::Entry;
use frontend::loader;
use frontend::plugin::{self, DeclaredVariable, Language};
use liboffload::mapping::Lender;
use liboffload::{DevicePtr, HostRange, Label, Listener, Place, Variable};
use std::ffi::CStr;

const POINTER_BYTES: usize = size_of::<usize>();

/// Enters the variables in the table of mapped ranges. Gives both addresses of each `indirect` function, and of each
/// place in a virtual table that an object may point at.
pub(super) fn pair(call: &Call, loaded: &mut LoadedImage, entries: &[Entry]) -> Result<Vec<(usize, DevicePtr)>> {
    let on_device = |address| Place::Device(call.device().id(), address);
    let read_pointer = |holder| -> Result<DevicePtr> {
        let mut value = 0usize;
        // SAFETY: both are pointer variables.
        unsafe { copy_pointer(call, Place::Host((&raw mut value).expose_provenance()), on_device(holder)) }?;
        Ok(DevicePtr(value))
    };
    let mut indirect_functions = Vec::new();
    for entry in entries {
        match *entry {
            Entry::Variable { host, bytes, name } => {
                let earlier = loaded.variables.len();
                let address = associate(call, loaded, host, bytes, name)?;
                if let Some(host) = HostRange::new(host, bytes).filter(|_| loaded.variables.len() > earlier) {
                    let name = &name.to_string_lossy();
                    let variable = DeclaredVariable { language: Language::OpenMp, host, address, name };
                    // SAFETY: it is forgotten before its library or its image is unloaded.
                    unsafe { plugin::declare_variable(call.lease(), variable) };
                }
            }
            Entry::Reference { host, name, .. } => {
                let address = associate(call, loaded, host, POINTER_BYTES, name)?;
                if call.device().shares_memory() {
                    // SAFETY: both are pointer variables.
                    unsafe { copy_pointer(call, on_device(address), Place::Host(host)) }?;
                }
            }
            Entry::IndirectFunction { host, name } => {
                indirect_functions.push((host, read_pointer(loaded.image.global(name)?.address)?));
            }
            Entry::VirtualTable { host, bytes, name } => {
                // Device code that never needs the table may lack it.
                let Ok(holder) = loaded.image.global(name) else { continue };
                let table = read_pointer(holder.address)?;
                // SAFETY: whoever registered the entry vouched that it is for a table of that size.
                let points = unsafe { virtual_tables::address_points(host, bytes) };
                indirect_functions.extend(points.map(|at| (host + at, table.offset(at))));
            }
            Entry::Kernel { .. } | Entry::RequiresSharedMemory => {}
        }
    }
    Ok(indirect_functions)
}

/// Under shared memory a declared variable is its own device copy, and is present from the start. Its entry has no size,
/// so in a library without symbols only its first byte is. `library` is an address in that library.
pub(super) fn share(call: &Call, loaded: &mut LoadedImage, library: usize, entries: &[Entry]) {
    let variable = |entry: &Entry| match *entry {
        // SAFETY: whoever registered the entry vouched that it is for a pointer variable.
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
            loaded.variables.push(range.start());
        }
    }
}

/// Gives the address of the device's variable.
fn associate(
    call: &Call,
    loaded: &mut LoadedImage,
    host: usize,
    bytes: usize,
    symbol: &'static CStr,
) -> Result<DevicePtr> {
    let name = symbol.to_string_lossy();
    let global = loaded.image.global(&name)?;
    let Some(range) = HostRange::new(host, bytes).filter(|_| global.bytes == bytes) else {
        return Err(Error::VariableSize { name: name.into(), host: bytes, device: global.bytes });
    };
    // SAFETY: the device's variable has that size, and is disassociated before its image is unloaded.
    match unsafe { call.lease().data().associate(range, global.address, Lender::Image, label(symbol), Listener::NONE) }
    {
        Ok(()) => loaded.variables.push(host),
        // An earlier library has the same variable, as happens with C++'s inline ones.
        Err(liboffload::Error::AlreadyMapped { .. }) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(global.address)
}

/// The table forgets it when the name's library is unloaded.
fn label(name: &'static CStr) -> Label {
    Label::new(name.as_ptr().expose_provenance(), |name| {
        // SAFETY: a label passes only its own word, which is the C string above.
        let name = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(name)) };
        Some(Variable { name: name.to_string_lossy().into_owned(), declared_at: None })
    })
}

/// # Safety
/// Both places must be pointer variables.
unsafe fn copy_pointer(call: &Call, to: Place, from: Place) -> Result<()> {
    // SAFETY: the caller vouches for both places, and the copy is waited for.
    call.on_queue(|queue| Ok(unsafe { queue.copy(to, from, POINTER_BYTES, Label::NONE, Listener::NONE) }?))
}
