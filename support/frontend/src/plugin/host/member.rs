//! One plugin's listener for one call.

use super::call::Call;
use super::in_flight::{Claim, Permit};
use super::names;
use super::operation::{self, Data};
use super::running::Running;
use crate::labels;
use liboffload::{
    Completion, DeviceId, Error, EventMask, Listen, ListenerRef, Operation as Core, OperationInfo, Token,
};
use offload_plugin::{Device, Mode, Operation, OperationKind};
use std::ffi::CString;

pub(super) struct Member<'a> {
    plugin: &'static Running,
    call: &'a Call,
    permit: Permit,
    device: &'static Device,
    device_id: Option<DeviceId>,
    /// What it hears for the device's sake, whatever the plugin wants.
    kept: EventMask,
    /// The bits of the kinds that the plugin wants, without those of [`Data`] that may have a completion in this call.
    untimed: u32,
}

impl<'a> Member<'a> {
    #[inline]
    pub(super) fn new(plugin: &'static Running, call: &'a Call, permit: Permit) -> Self {
        let (device, device_id) = (call.device.description(), call.device.id());
        let release = if call.mode == Mode::Async { OperationKind::Release as u32 } else { 0 };
        let timed = if plugin.wants_times() {
            OperationKind::Upload as u32 | OperationKind::Download as u32 | release
        } else {
            0
        };
        Self { plugin, call, permit, device, device_id, kept: EventMask::empty(), untimed: plugin.kinds & !timed }
    }

    /// Has it keep the device's list of images. That is for the first plugin, which hears an end last.
    #[inline]
    pub(super) fn keeping_images(self) -> Self {
        Self { kept: EventMask::IMAGE, ..self }
    }

    #[inline]
    pub(super) fn listener(&self) -> ListenerRef<'_> {
        ListenerRef::borrowing(self, self.plugin.wanted | self.kept)
    }

    /// What all the call's operations have in common.
    #[inline(always)]
    fn outline(&self, kind: OperationKind, info: &OperationInfo<'_>) -> Operation {
        let &Call { location, mode, async_value, construct_id, .. } = self.call;
        let mut out = Operation::new(kind, info.id.get(), self.device, location);
        (out.mode, out.async_value, out.construct_id) = (mode, async_value, construct_id);
        out.queue = info.queue.map_or(0, |queue| queue.get());
        out
    }

    /// `None` unless the plugin is to hear of it.
    #[inline(always)]
    fn describe(&self, info: &OperationInfo<'_>) -> Option<Operation> {
        let (kind, device) =
            (operation::kind(&info.operation).filter(|&kind| self.plugin.wants(kind))?, self.call.device);
        // Another language may have loaded it.
        if matches!(info.operation, Core::UnloadImage { image, .. } if !device.has_image(image)) {
            return None;
        }
        let mut out = self.outline(kind, info);
        let view = |id| if self.device_id == Some(id) { Some(self.device) } else { device.sibling(id) };
        operation::fill_in(&mut out, &info.operation, view);
        if kind == OperationKind::Launch && out.name.as_ptr().is_null() {
            out.name = self.call.kernel;
        }
        Some(out)
    }

    /// For the usual case, which describes an operation once for both its events: it is about a variable's data on the call's
    /// device, and has no completion. `between` may amend it. Gives false in any other case, without telling the plugin.
    #[inline(always)]
    fn tell_both(&self, data: Option<Data>, info: &OperationInfo<'_>, between: impl FnOnce(&mut Operation)) -> bool {
        let Some(Data { kind, bytes, host, address, label }) = data else { return false };
        if self.untimed & kind as u32 == 0 || labels::are_in_use() {
            return false;
        }
        let names = names::variable(label);
        let (mut out, mut token) = (self.outline(kind, info), 0);
        (out.bytes, out.host_address, out.device_address) = (bytes, host, address);
        [out.name, out.declared_at] = names;
        self.plugin.operation_begin(self.permit, &out, &mut token);
        between(&mut out);
        // The callback or another thread may have labelled the data.
        if labels::are_in_use() {
            std::hint::cold_path();
            self.end(info, Token(token), None);
        } else {
            self.plugin.operation_end(self.permit, &out, token, None);
        }
        true
    }
}

impl Listen for Member<'_> {
    fn begin(&self, info: &OperationInfo<'_>, Token(token): &mut Token) -> Option<Completion> {
        let (plugin, operation) = (self.plugin, self.describe(info)?);
        plugin.operation_begin(self.permit, &operation, token);
        let token = *token;
        let is_queued_release = operation.kind == OperationKind::Release && operation.mode == Mode::Async;
        (plugin.wants_times() && (operation.kind.is_device_work() || is_queued_release && plugin.times_releases)).then(
            || {
                Completion::new(move |timing| {
                    plugin.operation_complete(Claim::new().permit(), &operation, token, timing)
                })
            },
        )
    }

    #[inline(never)]
    fn end(&self, info: &OperationInfo<'_>, Token(token): Token, error: Option<&Error>) {
        if let Some(operation) = self.describe(info) {
            let error = error.map(|error| CString::new(error.to_string().replace('\0', " ")).unwrap_or_default());
            self.plugin.operation_end(self.permit, &operation, token, error.as_deref());
        }
        match info.operation {
            _ if self.kept.is_empty() => {}
            Core::LoadImage { image, .. } if error.is_none() => self.call.device.add_image(image),
            Core::UnloadImage { image, .. } => _ = self.call.device.remove_image(image),
            _ => {}
        }
    }

    fn times_releases(&self) -> bool {
        self.plugin.times_releases
    }

    fn around(&self, info: &OperationInfo<'_>, work: &mut dyn FnMut(Option<Completion>)) {
        if !self.tell_both(Data::of_transfer(&info.operation, self.device_id), info, |_| work(None)) {
            self.begin_and_end(info, info, work);
        }
    }

    fn instant(&self, begun: &OperationInfo<'_>, ended: &OperationInfo<'_>, time: &dyn Fn(Completion)) {
        let add_address = |out: &mut Operation| {
            if let Core::Allocate { address: Some(address), .. } = ended.operation {
                out.device_address = address.0;
            }
        };
        if !self.tell_both(Data::of_memory(&begun.operation), ended, add_address) {
            self.begin_and_end(begun, ended, &mut |completion| completion.map_or((), time));
        }
    }
}
