//! The core's operations in the terms of `offload-plugin.h`.

use super::names;
use liboffload::{DeviceId, EventMask, Geometry, Label, Operation as Core, Place};
use offload_plugin::{Device, Operation, OperationKind as Kind, Text};

/// The core's events that include `kind`.
pub(super) fn mask(kind: Kind) -> EventMask {
    match kind {
        Kind::Upload | Kind::Download | Kind::Copy => EventMask::COPY,
        Kind::Fill => EventMask::FILL,
        Kind::Launch => EventMask::LAUNCH,
        Kind::Allocate | Kind::Release => EventMask::MEMORY,
        Kind::Map | Kind::Unmap => EventMask::MAPPING,
        Kind::Associate | Kind::Disassociate => EventMask::ASSOCIATION,
        Kind::Load | Kind::Unload => EventMask::IMAGE,
        Kind::Wait => EventMask::WAIT,
        _ => EventMask::empty(),
    }
}

#[inline(always)]
pub(super) fn kind(operation: &Core<'_>) -> Option<Kind> {
    Some(match operation {
        Core::Copy { from: Place::Host(_), to: Place::Device(..), .. } => Kind::Upload,
        Core::Copy { from: Place::Device(..), to: Place::Host(_), .. } => Kind::Download,
        Core::Copy { .. } => Kind::Copy,
        Core::Fill { .. } => Kind::Fill,
        Core::Launch { .. } => Kind::Launch,
        Core::Allocate { .. } => Kind::Allocate,
        Core::Release { .. } => Kind::Release,
        Core::Map { .. } => Kind::Map,
        Core::Unmap { .. } => Kind::Unmap,
        Core::Associate { .. } => Kind::Associate,
        Core::Disassociate { .. } => Kind::Disassociate,
        Core::LoadImage { .. } => Kind::Load,
        Core::UnloadImage { .. } => Kind::Unload,
        Core::Wait { .. } => Kind::Wait,
        _ => return None,
    })
}

/// All that is particular to one of the operations that a construct has for each list item.
pub(super) struct Data {
    pub(super) kind: Kind,
    pub(super) bytes: usize,
    pub(super) host: usize,
    pub(super) address: usize,
    pub(super) label: Label,
}

impl Data {
    /// For an allocation, a release, a map or an unmap.
    #[inline(always)]
    pub(super) fn of_memory(operation: &Core<'_>) -> Option<Self> {
        let (kind, bytes, host, address, label) = match *operation {
            Core::Allocate { bytes, host, address, label, .. } => {
                (Kind::Allocate, bytes, host.unwrap_or(0), address.unwrap_or_default(), label)
            }
            Core::Release { bytes, host, address, label, .. } => {
                (Kind::Release, bytes, host.unwrap_or(0), address, label)
            }
            Core::Map { range, address, label, .. } => (Kind::Map, range.len(), range.start(), address, label),
            Core::Unmap { range, address, label, .. } => (Kind::Unmap, range.len(), range.start(), address, label),
            _ => return None,
        };
        Some(Self { kind, bytes, host, address: address.0, label })
    }

    /// For a copy between the host and `device`.
    #[inline(always)]
    pub(super) fn of_transfer(operation: &Core<'_>, device: Option<DeviceId>) -> Option<Self> {
        let Core::Copy { from, to, bytes, label, .. } = *operation else { return None };
        let (kind, host, id, address) = match (from, to) {
            (Place::Host(host), Place::Device(id, address)) => (Kind::Upload, host, id, address),
            (Place::Device(id, address), Place::Host(host)) => (Kind::Download, host, id, address),
            _ => return None,
        };
        (device == Some(id)).then_some(Self { kind, bytes, host, address: address.0, label })
    }
}

/// Adds what is particular to `operation` to what `out` has from its call. `device` gives the language's view of one.
#[inline(always)]
pub(super) fn fill_in(out: &mut Operation, operation: &Core<'_>, device: impl Fn(DeviceId) -> Option<&'static Device>) {
    let mut data = |bytes, host, address| (out.bytes, out.host_address, out.device_address) = (bytes, host, address);
    match *operation {
        Core::Allocate { bytes, host, address, .. } => data(bytes, host.unwrap_or(0), address.unwrap_or_default().0),
        Core::Release { bytes, host, address, .. } => data(bytes, host.unwrap_or(0), address.0),
        Core::Fill { to, bytes, .. } => data(bytes, 0, to.0),
        Core::Map { range, address, .. }
        | Core::Unmap { range, address, .. }
        | Core::Associate { range, address, .. }
        | Core::Disassociate { range, address, .. } => data(range.len(), range.start(), address.0),
        Core::Copy { from: Place::Host(host), to: Place::Device(id, address), bytes, .. }
        | Core::Copy { from: Place::Device(id, address), to: Place::Host(host), bytes, .. } => {
            data(bytes, host, address.0);
            out.device = device(id).unwrap_or(out.device);
        }
        Core::Copy { from, to, bytes, .. } => {
            data(bytes, 0, from.address());
            // Only the C interface's host device copies within the host.
            let own = out.device;
            let at = |place| if let Place::Device(id, _) = place { device(id) } else { Some(own) };
            (out.device, out.peer, out.peer_address) = (at(from).unwrap_or(own), at(to), to.address());
        }
        Core::LoadImage { image, source, address, .. } => {
            data(source.len(), source.start(), address.unwrap_or_default().0);
            out.image = image.0;
        }
        Core::UnloadImage { image, .. } => out.image = image.0,
        Core::Launch { kernel, geometry: Geometry { groups, threads, shared_bytes }, .. } => {
            (out.groups, out.threads, out.shared_bytes) = (groups, threads, shared_bytes);
            out.name = names::text(kernel);
        }
        _ => {}
    }
    if let Some(text) = crate::labels::of(operation) {
        out.name = Text::new(text);
    } else if let Some(label) = operation.label() {
        [out.name, out.declared_at] = names::variable(label);
    }
}
