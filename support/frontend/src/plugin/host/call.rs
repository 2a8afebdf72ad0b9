//! One construct or routine, as plugins hear it.

use super::device::Device;
use super::running::{Running, hearing, is_heard};
use super::{names, operation};
use liboffload::{
    Completion, Error, EventMask, Listen, ListenerRef, Operation as Core, OperationId, OperationInfo, Token,
};
use offload_plugin::{Construct, ConstructKind, Location, Mode, Operation, OperationKind, Text};
use smallvec::SmallVec;
use std::ffi::CString;

/// More plugins than this cost an allocation in each call.
const USUAL_PLUGINS: usize = 4;

/// What the events of one call have in common.
#[derive(Clone, Copy)]
pub struct Call {
    device: &'static Device,
    location: &'static Location,
    /// Whether the program waits for its work.
    pub mode: Mode,
    /// The argument of OpenACC's `async` clause.
    pub async_value: i32,
    /// That of the construct which its operations belong to, or 0.
    pub construct_id: u64,
    /// The name for a kernel that is launched without one.
    pub kernel: Text,
}

/// A construct that has begun.
#[must_use]
pub struct OpenConstruct {
    construct: Construct,
    tokens: SmallVec<[u64; USUAL_PLUGINS]>,
}

impl Call {
    /// A blocking call outside any construct. `None` if no plugin hears the device.
    #[inline]
    pub fn new(device: &'static Device, location: impl FnOnce() -> &'static Location) -> Option<Self> {
        (is_heard(device.language) && device.is_open()).then(|| Self {
            device,
            location: location(),
            mode: Mode::Blocking,
            async_value: 0,
            construct_id: 0,
            kernel: Text::NONE,
        })
    }

    /// Begins a construct, which the call's operations belong to from now on.
    pub fn begin_construct(&mut self, kind: ConstructKind, name: &str) -> OpenConstruct {
        self.construct_id = OperationId::next().get();
        let mut construct = Construct::new(kind, self.construct_id, self.device.description(), self.location);
        (construct.mode, construct.async_value, construct.name) = (self.mode, self.async_value, names::text(name));
        let mut tokens = SmallVec::new();
        for plugin in hearing(self.device.language) {
            let mut token = 0;
            plugin.construct_begin(&construct, &mut token);
            tokens.push(token);
        }
        OpenConstruct { construct, tokens }
    }

    /// Like [`Self::compose`], and between the events of the construct with that kind and name, if the call is one.
    #[inline]
    pub fn run<T>(
        mut self,
        construct: Option<(ConstructKind, &str)>,
        own: ListenerRef<'_>,
        work: impl FnOnce(ListenerRef<'_>) -> T,
    ) -> T {
        let open = construct.map(|(kind, name)| self.begin_construct(kind, name));
        let result = self.compose(own, work);
        if let Some(open) = open {
            open.end();
        }
        result
    }

    /// Calls `work` with one listener made of the front end's `own`, which gets a begin first, and the plugins.
    pub fn compose<T>(&self, own: ListenerRef<'_>, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        let members = hearing(self.device.language).map(|plugin| Member { plugin, call: self });
        let (members, images) = (SmallVec::<[_; USUAL_PLUGINS]>::from_iter(members), Images(self.device));
        let mut listeners = SmallVec::<[_; USUAL_PLUGINS + 2]>::new();
        listeners.extend([own, ListenerRef::borrowing(&images, EventMask::IMAGE)]);
        listeners.extend(members.iter().map(|member| ListenerRef::borrowing(member, member.plugin.wanted)));
        work(ListenerRef::all(&listeners))
    }
}

impl OpenConstruct {
    /// Tells the plugins, in reverse order.
    pub fn end(self) {
        for (plugin, &token) in hearing(self.construct.device.language).rev().zip(self.tokens.iter().rev()) {
            plugin.construct_end(&self.construct, token);
        }
    }
}

/// Keeps the device's list of images. It comes before the plugins, so it hears an end after them.
struct Images(&'static Device);

impl Listen for Images {
    fn begin(&self, _: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
        None
    }

    fn end(&self, info: &OperationInfo<'_>, _: Token, error: Option<&Error>) {
        match info.operation {
            Core::LoadImage { image, .. } if error.is_none() => self.0.add_image(image),
            Core::UnloadImage { image, .. } => _ = self.0.remove_image(image),
            _ => {}
        }
    }
}

struct Member<'a> {
    plugin: &'static Running,
    call: &'a Call,
}

impl Member<'_> {
    /// `None` unless the plugin is to hear of it.
    #[inline]
    fn describe(&self, info: &OperationInfo<'_>) -> Option<Operation> {
        let &Call { device, location, mode, async_value, construct_id, kernel } = self.call;
        let kind = operation::kind(&info.operation).filter(|&kind| self.plugin.wants(kind))?;
        // Another language may have loaded it.
        if matches!(info.operation, Core::UnloadImage { image, .. } if !device.has_image(image)) {
            return None;
        }
        let mut out = Operation::new(kind, info.id.get(), device.description(), location);
        (out.mode, out.async_value, out.construct_id) = (mode, async_value, construct_id);
        out.queue = info.queue.map_or(0, |queue| queue.get());
        operation::fill_in(&mut out, &info.operation, |id| device.sibling(id));
        if kind == OperationKind::Launch && out.name.as_ptr().is_null() {
            out.name = kernel;
        }
        Some(out)
    }
}

impl Listen for Member<'_> {
    fn begin(&self, info: &OperationInfo<'_>, Token(token): &mut Token) -> Option<Completion> {
        let (plugin, operation) = (self.plugin, self.describe(info)?);
        plugin.operation_begin(&operation, token);
        let token = *token;
        let is_queued_release = operation.kind == OperationKind::Release && operation.mode == Mode::Async;
        (plugin.wants_times() && (operation.kind.is_device_work() || is_queued_release && plugin.times_releases))
            .then(|| Completion::new(move |timing| plugin.operation_complete(&operation, token, timing)))
    }

    fn end(&self, info: &OperationInfo<'_>, Token(token): Token, error: Option<&Error>) {
        if let Some(operation) = self.describe(info) {
            let error = error.map(|error| CString::new(error.to_string().replace('\0', " ")).unwrap_or_default());
            self.plugin.operation_end(&operation, token, error.as_deref());
        }
    }

    fn times_releases(&self) -> bool {
        self.plugin.times_releases
    }
}
