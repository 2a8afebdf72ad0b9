//! Translates the core's operations into the trace format's events.

use liboffload::{DeviceId, DevicePtr, Label, Operation, Place};
use offload_trace::{Activity, Event, HOST, Language, Name, Phase, UNKNOWN_DEVICE};

/// An event, with the devices and the name that the trace has yet to number.
pub(super) struct Described {
    pub(super) event: Event,
    pub(super) device: DeviceId,
    pub(super) peer: Option<DeviceId>,
    pub(super) name: Option<Name>,
}

impl Described {
    fn new(activity: Activity, device: DeviceId) -> Self {
        Self {
            event: Event::new(Phase::Begin, Language::Core, activity, UNKNOWN_DEVICE),
            device,
            peer: None,
            name: None,
        }
    }

    fn data(mut self, address: DevicePtr, host: usize, bytes: usize) -> Self {
        (self.event.address, self.event.host, self.event.bytes) = (address.0 as u64, host as u64, bytes as u64);
        self
    }

    fn labelled(self, label: Label) -> Self {
        let name = label.variable().map(|it| Name { text: it.name, declared_at: it.declared_at.unwrap_or_default() });
        Self { name, ..self }
    }

    fn instant(mut self, id: u64) -> Self {
        (self.event.phase, self.event.id) = (Phase::Instant, id);
        self
    }
}

pub(super) fn describe(operation: &Operation<'_>) -> Option<Described> {
    let new = Described::new;
    Some(match *operation {
        Operation::Allocate { device, bytes, host, label, .. } => {
            new(Activity::Allocate, device).data(DevicePtr(0), host.unwrap_or(0), bytes).labelled(label)
        }
        Operation::Release { device, bytes, host, address, label, .. } => {
            new(Activity::Free, device).data(address, host.unwrap_or(0), bytes).labelled(label)
        }
        Operation::Copy { device, to, from, bytes, label, .. } => copy(device, to, from, bytes).labelled(label),
        Operation::Fill { device, to, bytes, .. } => new(Activity::Fill, device).data(to, 0, bytes),
        Operation::Launch { device, kernel, geometry, .. } => {
            let mut launch = new(Activity::Kernel, device);
            launch.event.bytes = geometry.groups.into_iter().map(u64::from).fold(1, u64::saturating_mul);
            Described { name: Some(Name { text: kernel.to_owned(), ..Name::default() }), ..launch }
        }
        Operation::LoadImage { device, image, .. } => new(Activity::Load, device).instant(image.0),
        Operation::UnloadImage { device, image, .. } => new(Activity::Unload, device).instant(image.0),
        Operation::Map { device, range, address, label, .. } => {
            new(Activity::Associate, device).data(address, range.start(), range.len()).labelled(label)
        }
        Operation::Unmap { device, range, address, label, .. } => {
            new(Activity::Disassociate, device).data(address, range.start(), range.len()).labelled(label)
        }
        Operation::Associate { device, range, address, .. } => {
            new(Activity::Associate, device).data(address, range.start(), range.len())
        }
        Operation::Disassociate { device, range, address, .. } => {
            new(Activity::Disassociate, device).data(address, range.start(), range.len())
        }
        Operation::Wait { device, .. } => new(Activity::Wait, device),
        _ => return None,
    })
}

fn copy(queue_device: DeviceId, to: Place, from: Place, bytes: usize) -> Described {
    let new = Described::new;
    match (to, from) {
        (Place::Device(device, to), Place::Host(from)) => new(Activity::Upload, device).data(to, from, bytes),
        (Place::Host(to), Place::Device(device, from)) => new(Activity::Download, device).data(from, to, bytes),
        (Place::Device(peer, to), Place::Device(device, from)) => {
            Described { peer: Some(peer), ..new(Activity::PeerCopy, device).data(from, to.0, bytes) }
        }
        // The format has no copy within the host. The nearest is one to it, from no device memory.
        (Place::Host(to), Place::Host(_)) => {
            let mut copy = new(Activity::PeerCopy, queue_device).data(DevicePtr(0), to, bytes);
            copy.event.peer = HOST;
            copy
        }
    }
}
