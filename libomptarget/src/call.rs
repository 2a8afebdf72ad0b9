//! One construct or routine on one device, and the listener that routes the core's events for it.

use crate::abi::clauses::Mode;
use crate::device::{Device, ReadyDevice};
use crate::error::Result;
use crate::info::{self, Topics};
use crate::ompt::{self, Audience};
use crate::runtime::Runtime;
use crate::source::Site;
use checker::Checker;
use liboffload::{Error, EventMask, Lease, Listener, Operation, Queue, Sink, Timing, Token};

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
            None => self.run_observed(Runtime::get().info(), work),
        }
    }

    /// The call, unless anybody wants to hear of it.
    #[inline(always)]
    pub(crate) fn unobserved(self) -> Option<Call<'static>> {
        let topics = Runtime::get().info();
        (topics.is_empty() && !ompt::has_tools()).then_some(Call {
            request: self,
            topics,
            audience: None,
            wanted: EventMask::empty(),
        })
    }

    #[inline(never)]
    fn run_observed<T>(self, topics: Topics, work: impl FnOnce(&Call) -> T) -> T {
        // A tool's callback may well print.
        let _postponed = frontend::cancel::postpone();
        let mut audience = Audience::new(self);
        audience.gather();
        audience.attend(|| {
            // Asked only now, since a tool may start tracing when it hears of the construct.
            let wanted = audience.wanted() | topics.events();
            work(&Call { request: self, topics, audience: Some(&audience), wanted })
        })
    }
}

/// A running call. Its address is the context of its listener.
pub(crate) struct Call<'a> {
    pub(crate) request: Request,
    pub(crate) topics: Topics,
    pub(crate) audience: Option<&'a Audience>,
    wanted: EventMask,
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

    #[inline(always)]
    pub(crate) fn checker(&self) -> Option<&'static Checker> {
        self.topics.contains(Topics::CHECKS).then(Checker::get).flatten()
    }

    /// Queued work may carry it only inside [`Self::on_queue`], which outlasts that work.
    #[inline]
    pub(crate) fn listener(&self) -> Listener {
        Listener::new(&Router, self.wanted, std::ptr::from_ref(self).expose_provenance() as u64)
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
    fn call<'a>(context: u64) -> &'a Call<'a> {
        // SAFETY: the context is the address of a call, which outlasts all work that carries its listener.
        unsafe { &*std::ptr::with_exposed_provenance(context as usize) }
    }
}

impl Sink for Router {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        let call = Self::call(context);
        if !call.topics.is_empty() {
            info::operation(call, operation);
        }
        if let Some(audience) = call.audience {
            audience.begin(operation, token);
        }
        // SAFETY: the core announces the operation, and a call's queue on a checked device works at once.
        call.checker().inspect(|checker| unsafe { checker.begin(call.caller(), operation) });
    }

    fn end(&self, context: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        let call = Self::call(context);
        if let Some(checker) = call.checker().filter(|_| error.is_none()) {
            // SAFETY: as in `begin`.
            unsafe { checker.end(call.caller(), operation) };
        }
        if let Some(audience) = call.audience {
            audience.end(operation, *token, error);
        }
    }

    fn completed(&self, context: u64, token: Token, timing: Timing) {
        Self::call(context).audience.inspect(|audience| audience.completed(token, timing));
    }
}
