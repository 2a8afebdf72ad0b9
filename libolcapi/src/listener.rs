//! Passes the core's events to a C program's callbacks.

use crate::devices::Device;
use crate::error::{Error, Outcome};
use crate::registry::Handle;
use liboffload::{DevicePtr, EventMask, Label, Operation, Sink, Timing, Token};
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

/// `olx_operation_t`.
#[repr(C)]
struct Described {
    kind: Kinds,
    device: Handle,
    source: usize,
    destination: usize,
    bytes: usize,
    name: *const c_char,
}

/// `olx_listener_t`.
#[repr(C)]
struct Callbacks {
    wanted: Kinds,
    context: usize,
    begin: Option<unsafe extern "C" fn(context: usize, operation: &Described, token: &mut u64)>,
    end: Option<unsafe extern "C" fn(context: usize, operation: &Described, token: u64, outcome: Outcome)>,
    completed: Option<unsafe extern "C" fn(context: usize, token: u64, start: u64, end: u64)>,
}

/// A pointer to an `olx_listener_t`. One that is not null comes only from an entry point's caller, who keeps it valid.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Listener(usize);

impl Listener {
    pub(crate) const NONE: Self = Self(0);

    fn callbacks<'a>(self) -> Option<&'a Callbacks> {
        // SAFETY: the program keeps its listener as it is until the work has finished.
        unsafe { std::ptr::with_exposed_provenance::<Callbacks>(self.0).as_ref() }
    }

    pub(crate) fn on(self, device: &'static Device) -> liboffload::Listener {
        let Some(Callbacks { wanted, completed, .. }) = self.callbacks() else { return liboffload::Listener::NONE };
        let masks = [
            (Kinds::ALLOCATE | Kinds::RELEASE, EventMask::MEMORY),
            (Kinds::COPY, EventMask::COPY),
            (Kinds::FILL, EventMask::FILL),
            (Kinds::LAUNCH, EventMask::LAUNCH),
            (Kinds::LOAD | Kinds::UNLOAD, EventMask::IMAGE),
            (Kinds::MAP | Kinds::UNMAP, EventMask::MAPPING),
            (Kinds::WAIT, EventMask::WAIT),
        ];
        let mut mask: EventMask =
            masks.into_iter().filter(|(kinds, _)| wanted.intersects(*kinds)).map(|(_, mask)| mask).collect();
        mask.set(EventMask::COMPLETION, completed.is_some());
        liboffload::Listener::new(device, mask, self.0 as u64)
    }
}

impl Device {
    fn tell(&self, context: u64, operation: &Operation<'_>, call: impl FnOnce(&Callbacks, &Described)) {
        let callbacks = Listener(context as usize).callbacks().expect("nobody wants no event");
        let at = |address: Option<DevicePtr>| address.unwrap_or_default().0;
        let (kind, source, destination, bytes, label) = match *operation {
            Operation::Allocate { bytes, host, address, label, .. } => {
                (Kinds::ALLOCATE, host.unwrap_or(0), at(address), bytes, label)
            }
            Operation::Release { bytes, host, address, label, .. } => {
                (Kinds::RELEASE, host.unwrap_or(0), address.0, bytes, label)
            }
            Operation::Copy { to, from, bytes, label, .. } => (Kinds::COPY, from.address(), to.address(), bytes, label),
            Operation::Fill { to, bytes, .. } => (Kinds::FILL, 0, to.0, bytes, Label::NONE),
            Operation::Launch { .. } => (Kinds::LAUNCH, 0, 0, 0, Label::NONE),
            Operation::LoadImage { source, address, .. } => {
                (Kinds::LOAD, source.start(), at(address), source.len(), Label::NONE)
            }
            Operation::UnloadImage { .. } => (Kinds::UNLOAD, 0, 0, 0, Label::NONE),
            Operation::Map { range, address, label, .. } => (Kinds::MAP, range.start(), address.0, range.len(), label),
            Operation::Unmap { range, address, label, .. } => {
                (Kinds::UNMAP, range.start(), address.0, range.len(), label)
            }
            Operation::Wait { .. } => (Kinds::WAIT, 0, 0, 0, Label::NONE),
            _ => return,
        };
        if callbacks.wanted.contains(kind) {
            let name = match *operation {
                Operation::Launch { kernel, .. } => CString::new(kernel).ok(),
                _ => label.variable().and_then(|variable| CString::new(variable.name).ok()),
            };
            let name = name.as_deref().map_or(std::ptr::null(), |name| name.as_ptr());
            let _postponed = frontend::cancel::postpone();
            call(callbacks, &Described { kind, device: self.handle, source, destination, bytes, name });
        }
    }
}

// Each call below is sound since the program gave the function for it.
impl Sink for Device {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        self.tell(context, operation, |callbacks, described| {
            // SAFETY: see above.
            callbacks.begin.inspect(|begin| unsafe { begin(callbacks.context, described, &mut token.0) });
        });
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&liboffload::Error>) {
        self.tell(context, operation, |callbacks, described| {
            let outcome = error.map(|error| Error::from(error.clone()).publish());
            // SAFETY: see above.
            callbacks.end.inspect(|end| unsafe { end(callbacks.context, described, token.0, outcome) });
        });
    }

    fn completed(&self, context: u64, token: Token, timing: Timing) {
        if let Some(&Callbacks { context, completed: Some(completed), .. }) = Listener(context as usize).callbacks() {
            let _postponed = frontend::cancel::postpone();
            // SAFETY: see above.
            unsafe { completed(context, token.0, timing.start, timing.end) };
        }
    }
}
