//! One construct or routine on one device, and the listener that routes the core's events for it.

use crate::abi::clauses::Mode;
use crate::device::{Device, ReadyDevice};
use crate::error::Result;
use crate::ompt::{self, Audience};
use crate::runtime::Runtime;
use crate::source::Site;
use frontend::plugin::{self, CallInfo, CallPlugins, Language, Step};
use liboffload::{Error, Lease, Listener, ListenerRef, Operation, Queue, Sink, Timing, Token};

/// Which device construct a call is for. `target data` is an `EnterData` and an `ExitData`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Target,
    EnterData,
    ExitData,
    Update,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::EnterData => "target data entry",
            Self::ExitData => "target data exit",
            Self::Update => "target update",
        }
    }
}

/// What is known about a call before it starts.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) site: Site,
    pub(crate) on: ReadyDevice,
    /// `None` for a routine.
    pub(crate) construct: Option<Kind>,
    pub(crate) mode: Mode,
}

impl Request {
    /// Runs `work` between the begin and end events of the construct, if it is one.
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce(&Call) -> T) -> T {
        Runtime::get().shake(self.mode);
        match self.unobserved() {
            Some(call) => work(&call),
            None => self.run_observed(work),
        }
    }

    /// The call, unless anybody wants to hear of it.
    #[inline(always)]
    pub(crate) fn unobserved(self) -> Option<Call<'static>> {
        let call = Call { request: self, audience: None, plugins: None, listener: Listener::NONE };
        (plugin::are_idle(Language::OpenMp) && !ompt::has_tools()).then_some(call)
    }

    #[inline(never)]
    fn run_observed<T>(self, work: impl FnOnce(&Call) -> T) -> T {
        // A tool's callback may well print.
        let _postponed = frontend::cancel::postpone();
        let info = CallInfo {
            language: Language::OpenMp,
            construct: self.construct.map_or("a device memory routine", Kind::name),
            site: &self.site,
            device_number: self.on.device.number(),
        };
        let plugins = CallPlugins::of(&info);
        let mut audience = Audience::new(self);
        audience.gather();
        audience.attend(|| {
            // Asked only now, since a tool may start tracing when it hears of the construct.
            let own =
                Listener::new(&Router, audience.wanted(), std::ptr::from_ref(&audience).expose_provenance() as u64);
            let call = Call { request: self, audience: Some(&audience), plugins: plugins.as_ref(), listener: own };
            match &plugins {
                Some(plugins) => plugins.compose(own, |listener| work(&Call { listener, ..call })),
                None => work(&call),
            }
        })
    }
}

/// A running call.
pub(crate) struct Call<'a> {
    pub(crate) request: Request,
    pub(crate) audience: Option<&'a Audience>,
    pub(crate) plugins: Option<&'a CallPlugins<'a>>,
    listener: ListenerRef<'a>,
}

impl Call<'_> {
    pub(crate) fn routine(site: Site, on: ReadyDevice) -> Request {
        Request { site, on, construct: None, mode: Mode::Blocking }
    }

    #[inline]
    pub(crate) fn device(&self) -> &'static Device {
        self.request.on.device
    }

    #[inline]
    pub(crate) fn lease(&self) -> &'static Lease {
        self.request.on.lease
    }

    #[inline]
    pub(crate) fn tell_plugins(&self, step: Step<'_>) {
        if let Some(plugins) = self.plugins {
            plugins.step(step);
        }
    }

    /// Queued work may carry it only inside [`Self::on_queue`], which outlasts that work.
    #[inline]
    pub(crate) fn listener(&self) -> ListenerRef<'_> {
        self.listener
    }

    /// Lends `work` a queue, and waits for whatever it submitted, even if it fails.
    #[inline(always)]
    pub(crate) fn on_queue<T>(&self, work: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
        let queue = self.lease().borrow_queue()?;
        let outcome = work(&queue);
        queue.synchronize(self.listener())?;
        outcome.map_err(|error| error.with_largest(self.lease()))
    }
}

struct Router;

impl Router {
    fn audience<'a>(context: u64) -> &'a Audience {
        // SAFETY: the context is the address of an audience, which outlasts all work that carries its listener.
        unsafe { &*std::ptr::with_exposed_provenance(context as usize) }
    }
}

impl Sink for Router {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        Self::audience(context).begin(operation, token);
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        Self::audience(context).end(operation, *token, error);
    }

    fn completed(&self, context: u64, token: Token, timing: Timing) {
        Self::audience(context).completed(token, timing);
    }
}
