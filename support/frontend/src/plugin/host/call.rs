//! One construct or routine, as plugins hear it.

use super::device::Device;
use super::in_flight::{Claim, Permit};
use super::member::Member;
use super::names;
use super::running::{hearing, is_heard};
use liboffload::{ListenerRef, OperationId};
use offload_plugin::{Construct, ConstructKind, Location, Mode, Text};
use smallvec::SmallVec;

/// More plugins than this cost an allocation in each call.
const USUAL_PLUGINS: usize = 4;

/// What the events of one call have in common.
#[derive(Clone, Copy)]
pub struct Call {
    pub(super) device: &'static Device,
    pub(super) location: &'static Location,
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
        self.begin_construct_with(Claim::new().permit(), kind, name)
    }

    #[inline]
    fn begin_construct_with(&mut self, permit: Permit, kind: ConstructKind, name: &str) -> OpenConstruct {
        self.construct_id = OperationId::next().get();
        let mut construct = Construct::new(kind, self.construct_id, self.device.description(), self.location);
        (construct.mode, construct.async_value, construct.name) = (self.mode, self.async_value, names::text(name));
        let mut tokens = SmallVec::new();
        for plugin in hearing(self.device.language) {
            let mut token = 0;
            plugin.construct_begin(permit, &construct, &mut token);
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
        let claim = Claim::new();
        let open = construct.map(|(kind, name)| self.begin_construct_with(claim.permit(), kind, name));
        let result = self.compose_with(claim.permit(), own, work);
        if let Some(open) = &open {
            open.end_with(claim.permit());
        }
        result
    }

    /// Calls `work` with one listener made of the front end's `own`, which gets a begin first, and the plugins.
    pub fn compose<T>(&self, own: ListenerRef<'_>, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        self.compose_with(Claim::new().permit(), own, work)
    }

    #[inline]
    fn compose_with<T>(&self, permit: Permit, own: ListenerRef<'_>, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        let mut plugins = hearing(self.device.language);
        let Some(first) = plugins.next() else { return work(own) };
        let first = Member::new(first, self, permit).keeping_images();
        let mut plugins = plugins.peekable();
        if plugins.peek().is_none() {
            return ListenerRef::all(&[own, first.listener()]).on_this_thread(work);
        }
        let others = SmallVec::<[_; USUAL_PLUGINS]>::from_iter(plugins.map(|plugin| Member::new(plugin, self, permit)));
        let mut listeners = SmallVec::<[_; USUAL_PLUGINS + 2]>::from_slice(&[own, first.listener()]);
        listeners.extend(others.iter().map(Member::listener));
        work(ListenerRef::all(&listeners))
    }
}

impl OpenConstruct {
    /// Tells the plugins, in reverse order.
    pub fn end(self) {
        self.end_with(Claim::new().permit());
    }

    #[inline]
    fn end_with(&self, permit: Permit) {
        for (plugin, &token) in hearing(self.construct.device.language).rev().zip(self.tokens.iter().rev()) {
            plugin.construct_end(permit, &self.construct, token);
        }
    }
}
