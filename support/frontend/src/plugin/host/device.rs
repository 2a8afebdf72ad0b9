//! One language's use of one device, from its initialisation until it or the process ends.

use super::discovery;
use super::in_flight::Claim;
use super::locations::NOWHERE;
use super::running::{self, hearing, is_heard};
use crate::gate::{Gate, IfStuck};
use crate::intern::intern;
use crate::sync::{Mutex, lock};
use liboffload::{DeviceId, HostRange, ImageId, OperationId};
use offload_plugin::{Language, Operation, OperationKind, Text};
use std::collections::BTreeSet;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

/// All that plugins have ever been told of, oldest first.
static KNOWN: Mutex<Vec<&'static Device>> = Mutex::new(Vec::new());
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// The language does not use the device.
const UNUSED: u8 = 0;
/// It does, and plugins have yet to hear so.
const UNANNOUNCED: u8 = 1;
/// Plugins hear its calls.
const OPEN: u8 = 2;

/// A device, as one language shows it to plugins.
pub struct Device {
    pub(super) language: Language,
    number: i32,
    /// `None` for the host.
    core: Option<&'static liboffload::Device>,
    description: OnceLock<offload_plugin::Device>,
    state: AtomicU8,
    /// Passed to tell plugins of its initialisation or finalisation.
    gate: Gate,
    /// Those whose loads plugins have heard.
    images: Mutex<BTreeSet<u64>>,
    before_exit: fn(),
}

impl Device {
    /// `core` is `None` for the host.
    pub fn new(language: Language, number: i32, core: Option<&'static liboffload::Device>) -> Self {
        let (description, state, images) = (OnceLock::new(), AtomicU8::new(UNUSED), Mutex::default());
        Self { language, number, core, description, state, gate: Gate::new(), images, before_exit: || {} }
    }

    /// Has `work` run when the process ends, while plugins still hear the device.
    pub fn before_exit(self, work: fn()) -> Self {
        Self { before_exit: work, ..self }
    }

    /// The language begins to use it, unless it already does. Plugins must have been [started](start).
    pub fn initialize(&'static self) {
        if self.state.load(Ordering::Acquire) != OPEN {
            _ = self.state.compare_exchange(UNUSED, UNANNOUNCED, Ordering::AcqRel, Ordering::Acquire);
            self.announce();
        }
    }

    /// Whether plugins hear its calls. They do not hear what their own callbacks for its initialisation do.
    #[inline]
    pub(super) fn is_open(&'static self) -> bool {
        self.state.load(Ordering::Acquire) == OPEN || self.announce()
    }

    /// A device that a plugin's `start` has used is announced only here, at its next call.
    #[cold]
    fn announce(&'static self) -> bool {
        if !is_heard(self.language) {
            return false;
        }
        self.gate.pass(IfStuck::GoWithout, || {
            if self.state.load(Ordering::Acquire) != UNANNOUNCED || !self.register() {
                return;
            }
            let claim = Claim::new();
            hearing(self.language).for_each(|plugin| plugin.device_initialize(claim.permit(), self.description()));
            self.state.store(OPEN, Ordering::Release);
        });
        self.state.load(Ordering::Acquire) == OPEN
    }

    /// Fails once the process is ending, since nothing would finalise the device.
    fn register(&'static self) -> bool {
        let mut known = lock(&KNOWN);
        if !known.iter().any(|&other| ptr::eq(other, self)) {
            known.push(self);
        }
        !IS_ENDING.load(Ordering::Relaxed)
    }

    /// The language stops using it. Plugins first hear an unload for the code that is still there.
    pub fn finalize(&'static self) {
        self.gate.pass(IfStuck::GoWithout, || {
            if self.state.swap(UNUSED, Ordering::AcqRel) != OPEN {
                return;
            }
            let images = std::mem::take(&mut *lock(&self.images));
            for image in images.into_iter().rev() {
                self.tell_of_image(OperationKind::Unload, ImageId(image), None);
            }
            let claim = Claim::new();
            hearing(self.language).rev().for_each(|plugin| plugin.device_finalize(claim.permit(), self.description()));
        });
    }

    /// Reports a load of code that the device runs where it is, and that the core therefore never loads.
    pub fn announce_load(&'static self, image: ImageId, code: HostRange) {
        if self.is_open() {
            self.tell_of_image(OperationKind::Load, image, Some(code));
            self.add_image(image);
        }
    }

    /// Reports that such code has gone.
    pub fn announce_unload(&'static self, image: ImageId) {
        if self.remove_image(image) {
            self.tell_of_image(OperationKind::Unload, image, None);
        }
    }

    fn tell_of_image(&'static self, kind: OperationKind, image: ImageId, code: Option<HostRange>) {
        let mut operation = Operation::new(kind, OperationId::next().get(), self.description(), &NOWHERE);
        operation.image = image.0;
        if let Some(code) = code {
            (operation.host_address, operation.device_address, operation.bytes) =
                (code.start(), code.start(), code.len());
        }
        let claim = Claim::new();
        for plugin in hearing(self.language).filter(|plugin| plugin.wants(kind)) {
            let mut token = 0;
            plugin.operation_begin(claim.permit(), &operation, &mut token);
            plugin.operation_end(claim.permit(), &operation, token, None);
        }
    }

    pub(super) fn add_image(&self, image: ImageId) {
        lock(&self.images).insert(image.0);
    }

    pub(super) fn has_image(&self, image: ImageId) -> bool {
        lock(&self.images).contains(&image.0)
    }

    pub(super) fn remove_image(&self, image: ImageId) -> bool {
        lock(&self.images).remove(&image.0)
    }

    #[inline]
    pub(super) fn description(&'static self) -> &'static offload_plugin::Device {
        let describe = || {
            let Some(core) = self.core else {
                let mut host = offload_plugin::Device::new(self.language, self.number, Text::new(c"host"));
                host.name = host.kind;
                return host;
            };
            let kind = Text::new(intern(core.id().kind().name()));
            let mut device = offload_plugin::Device::new(self.language, self.number, kind);
            (device.name, device.index) = (Text::new(intern(&core.info().name)), core.id().index() as u32);
            device
        };
        crate::sync::race_to_fill(&self.description, describe, |_| {})
    }

    /// `None` for the host.
    #[inline]
    pub(super) fn id(&self) -> Option<DeviceId> {
        self.core.map(liboffload::Device::id)
    }

    /// The same language's view of the device `id`, if it is using that.
    #[cold]
    pub(super) fn sibling(&'static self, id: DeviceId) -> Option<&'static offload_plugin::Device> {
        let has_id = |device: &Self| device.id() == Some(id);
        if has_id(self) {
            return Some(self.description());
        }
        let is_sibling = |other: &&Self| other.language == self.language && other.state.load(Ordering::Acquire) == OPEN;
        let found = lock(&KNOWN).iter().rev().copied().filter(is_sibling).find(|other| has_id(other));
        found.map(Self::description)
    }
}

/// To be called when the shared library is loaded.
pub fn load_early() {
    discovery::load_early(finish);
}

/// Starts the plugins, if that is still to be done. It comes before a device's initialisation, and outside any gate of the
/// front end's, since a plugin may use any device as it starts.
pub fn start(language: Language) {
    running::start(language, finish);
}

/// To be called when the process ends. Finalises every device, and then the plugins.
pub extern "C" fn finish() {
    let _postponed = crate::cancel::postpone();
    let known = lock(&KNOWN).clone();
    for device in known.iter().filter(|device| device.state.load(Ordering::Acquire) == OPEN) {
        (device.before_exit)();
    }
    finish_after_error();
}

/// Like [`finish`], without waiting for queued work, which may be what has failed.
pub fn finish_after_error() {
    let known = {
        let known = lock(&KNOWN);
        IS_ENDING.store(true, Ordering::Relaxed);
        known.clone()
    };
    known.into_iter().rev().for_each(Device::finalize);
    running::finish();
}
