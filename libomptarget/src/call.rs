//! A running construct or routine, and the listener that it passes to the core.

use crate::device::Device;
use crate::error::Result;
use crate::invocation::{Construct, Invocation, Mode};
use crate::ompt::{self, CallTools};
use crate::plugin_events;
use crate::runtime::Runtime;
use frontend::plugin::{self, CallInfo, CallPlugins, Language, ProgramEvent, Step};
use liboffload::{Lease, ListenerRef, Queue};

pub(crate) struct Call<'a> {
    pub(crate) invocation: &'a Invocation,
    /// `None` if neither a tool nor a plugin listens.
    pub(crate) tools: Option<&'a CallTools<'a>>,
    pub(crate) plugins: Option<&'a CallPlugins<'a>>,
    listener: ListenerRef<'a>,
    /// Set if the call's work goes there, and is not waited for.
    lasting_queue: Option<&'a Queue>,
}

#[inline(always)]
fn nobody_listens() -> bool {
    plugin::are_idle(Language::OpenMp) && !ompt::has_tools()
}

impl<'a> Call<'a> {
    /// Runs `work` between the begin and end events of the construct, if the invocation is one.
    #[inline(always)]
    pub(crate) fn run<T>(invocation: &'a Invocation, work: impl FnOnce(&Call) -> T) -> T {
        if invocation.mode == Mode::Deferred {
            Runtime::get().shake();
        }
        if nobody_listens() { work(&Self::unobserved(invocation)) } else { Self::run_observed(invocation, work) }
    }

    /// For a deferred construct that is starting. `None` if a tool or plugin may listen.
    pub(crate) fn if_unobserved(invocation: &'a Invocation) -> Option<Self> {
        nobody_listens().then(|| Self::unobserved(invocation)).inspect(|_| Runtime::get().shake())
    }

    #[inline(always)]
    pub(crate) fn unobserved(invocation: &'a Invocation) -> Self {
        Self { invocation, tools: None, plugins: None, listener: ListenerRef::NONE, lasting_queue: None }
    }

    /// The same call, but [`Self::on_queue`] uses `queue` and does not wait.
    pub(crate) fn leaving_work_on(&self, queue: &'a Queue) -> Self {
        Self { lasting_queue: Some(queue), ..*self }
    }

    #[inline(never)]
    fn run_observed<T>(invocation: &Invocation, work: impl FnOnce(&Call) -> T) -> T {
        // A callback may print, which is a cancellation point.
        let _postponed = frontend::cancel::postpone();
        // A deferred task of gcc's does not come through an entry point.
        let _entered = plugin::Entered::now();
        let info = CallInfo {
            language: Language::OpenMp,
            construct: invocation.construct.map_or("a device memory routine", Construct::name),
            site: &invocation.site,
            device_number: invocation.on.device.number(),
        };
        let plugins = CallPlugins::of(&info);
        match (invocation.construct, invocation.mode) {
            (Some(_), Mode::Deferred) => ProgramEvent::DeferredTask.tell(),
            (_, Mode::Blocking) => ProgramEvent::BlockingTask.tell(),
            // The task of an `_async` routine does not show its dependences, so it counts as waiting for all others.
            (None, Mode::Deferred) => {
                [ProgramEvent::Dependences, ProgramEvent::BlockingTask].into_iter().for_each(ProgramEvent::tell)
            }
        }
        CallTools::run(invocation, |tools| {
            plugin_events::around(invocation, tools.listener(), |listener| {
                let call =
                    Call { invocation, tools: Some(tools), plugins: plugins.as_ref(), listener, lasting_queue: None };
                match &plugins {
                    Some(plugins) => plugins.compose(listener, |listener| work(&Call { listener, ..call })),
                    None => work(&call),
                }
            })
        })
    }

    #[inline]
    pub(crate) fn device(&self) -> &'static Device {
        self.invocation.on.device
    }

    #[inline]
    pub(crate) fn lease(&self) -> &'static Lease {
        self.invocation.on.lease
    }

    #[inline]
    pub(crate) fn listener(&self) -> ListenerRef<'_> {
        self.listener
    }

    #[inline]
    pub(crate) fn tell_plugins(&self, step: Step<'_>) {
        if let Some(plugins) = self.plugins {
            plugins.step(step);
        }
    }

    /// Runs `work` with a queue, and waits for whatever it submitted, even if it fails.
    #[inline(always)]
    pub(crate) fn on_queue<T>(&self, work: impl FnOnce(&Queue) -> Result<T>) -> Result<T> {
        if let Some(queue) = self.lasting_queue {
            return work(queue).map_err(|error| error.with_largest(self.lease()));
        }
        let queue = self.lease().borrow_queue()?;
        let outcome = work(&queue);
        queue.synchronize(self.listener())?;
        outcome.map_err(|error| error.with_largest(self.lease()))
    }
}
