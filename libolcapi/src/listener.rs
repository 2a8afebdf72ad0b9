//! Passes the core's events to a C program's callbacks.

use crate::devices::Device;
use crate::handle::Handle;
use crate::published::{Outcome, publish};
use liboffload::{Completion, DevicePtr, EventMask, Label, Listen, ListenerRef, Operation, OperationInfo, Token};
use std::ffi::{CString, c_char};

bitflags::bitflags! {
    /// `olx_operation_kind_t`.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    struct Kinds: u32 {
        const ALLOCATE = 1 << 0;
        const RELEASE = 1 << 1;
        const COPY = 1 << 2;
        const FILL = 1 << 3;
        const LAUNCH = 1 << 4;
        const LOAD = 1 << 5;
        const UNLOAD = 1 << 6;
        const MAP = 1 << 7;
        const UNMAP = 1 << 8;
        const WAIT = 1 << 9;
    }
}

impl Kinds {
    /// The core's events that include these.
    fn mask(self) -> EventMask {
        let masks = [
            (Self::ALLOCATE | Self::RELEASE, EventMask::MEMORY),
            (Self::COPY, EventMask::COPY),
            (Self::FILL, EventMask::FILL),
            (Self::LAUNCH, EventMask::LAUNCH),
            (Self::LOAD | Self::UNLOAD, EventMask::IMAGE),
            (Self::MAP | Self::UNMAP, EventMask::MAPPING),
            (Self::WAIT, EventMask::WAIT),
        ];
        masks.into_iter().filter(|&(kinds, _)| self.intersects(kinds)).map(|(_, mask)| mask).collect()
    }
}

/// `olx_operation_t`.
#[repr(C)]
struct Description {
    kind: Kinds,
    device: Handle,
    source: usize,
    destination: usize,
    bytes: usize,
    name: *const c_char,
}

/// `olx_listener_t`. One comes only from an entry point's caller, who vouches for its functions and their context.
#[derive(Clone, Copy)]
#[repr(C)]
struct Callbacks {
    wanted: Kinds,
    context: usize,
    begin: Option<unsafe extern "C" fn(context: usize, operation: &Description, token: &mut u64)>,
    end: Option<unsafe extern "C" fn(context: usize, operation: &Description, token: u64, outcome: Outcome)>,
    completed: Option<unsafe extern "C" fn(context: usize, token: u64, start: u64, end: u64)>,
}

/// An entry point's `const olx_listener_t *`, which may be null. Queued work keeps no reference to it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Listener<'a>(Option<&'a Callbacks>);

impl Listener<'_> {
    pub(crate) const NONE: Self = Self(None);

    /// Runs `work` on `device` with the core's form of the listener.
    pub(crate) fn during<T>(self, device: &Device, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        let Some(&callbacks) = self.0 else { return work(ListenerRef::NONE) };
        work(ListenerRef::borrowing(&DeviceListener { callbacks, device: device.handle }, callbacks.wanted.mask()))
    }
}

struct DeviceListener {
    callbacks: Callbacks,
    device: Handle,
}

impl DeviceListener {
    /// Gives `call` the C form of the operation, if the program wants that kind.
    fn describe(&self, operation: &Operation<'_>, call: impl FnOnce(&Description)) {
        let or_null = |address: Option<DevicePtr>| address.unwrap_or_default().0;
        let (kind, source, destination, bytes, label) = match *operation {
            Operation::Allocate { bytes, host, address, label, .. } => {
                (Kinds::ALLOCATE, host.unwrap_or(0), or_null(address), bytes, label)
            }
            Operation::Release { bytes, host, address, label, .. } => {
                (Kinds::RELEASE, host.unwrap_or(0), address.0, bytes, label)
            }
            Operation::Copy { to, from, bytes, label, .. } => (Kinds::COPY, from.address(), to.address(), bytes, label),
            Operation::Fill { to, bytes, .. } => (Kinds::FILL, 0, to.0, bytes, Label::NONE),
            Operation::Launch { .. } => (Kinds::LAUNCH, 0, 0, 0, Label::NONE),
            Operation::LoadImage { source, address, .. } => {
                (Kinds::LOAD, source.start(), or_null(address), source.len(), Label::NONE)
            }
            Operation::UnloadImage { .. } => (Kinds::UNLOAD, 0, 0, 0, Label::NONE),
            Operation::Map { range, address, label, .. } => (Kinds::MAP, range.start(), address.0, range.len(), label),
            Operation::Unmap { range, address, label, .. } => {
                (Kinds::UNMAP, range.start(), address.0, range.len(), label)
            }
            Operation::Wait { .. } => (Kinds::WAIT, 0, 0, 0, Label::NONE),
            _ => return,
        };
        if self.callbacks.wanted.contains(kind) {
            let name = match *operation {
                Operation::Launch { kernel, .. } => CString::new(kernel).ok(),
                _ => label.variable().and_then(|variable| CString::new(variable.name).ok()),
            };
            let name = name.as_deref().map_or(std::ptr::null(), |name| name.as_ptr());
            let _postponed = frontend::cancel::postpone();
            call(&Description { kind, device: self.device, source, destination, bytes, name });
        }
    }
}

impl Listen for DeviceListener {
    fn begin(&self, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion> {
        let Callbacks { context, begin, completed, .. } = self.callbacks;
        if let Some(begin) = begin {
            // SAFETY: the program gave the function and its context for this.
            self.describe(&info.operation, |operation| unsafe { begin(context, operation, &mut token.0) });
        }
        let (completed, Token(token)) = (completed.filter(|_| info.operation.is_device_work())?, *token);
        Some(Completion::new(move |timing| {
            let _postponed = frontend::cancel::postpone();
            // SAFETY: the program keeps the function and its context valid until the work is complete.
            unsafe { completed(context, token, timing.start, timing.end) }
        }))
    }

    fn end(&self, info: &OperationInfo<'_>, token: Token, error: Option<&liboffload::Error>) {
        let Callbacks { context, end: Some(end), .. } = self.callbacks else { return };
        self.describe(&info.operation, |operation| {
            let outcome = error.map(|error| publish(error.clone().into()));
            // SAFETY: the program gave the function and its context for this.
            unsafe { end(context, operation, token.0, outcome) }
        });
    }
}
