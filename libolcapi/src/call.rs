//! One call of the program's, and all who hear it: its own listener, the plugins and the supervisor.

use crate::devices::Device;
use crate::listener::Listener;
use frontend::abi::Caller;
use frontend::plugin::host::{self, ConstructKind, Language, Mode};
use frontend::plugin::{Routine, RoutineSupervisor};
use liboffload::{Completion, Error, EventMask, Listen, ListenerRef, OperationInfo, Token};

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    routine: &'static str,
    return_address: usize,
    listener: Listener<'a>,
    /// Set for a routine that does the job of a language's directive.
    construct: Option<ConstructKind>,
    mode: Mode,
}

impl<'a> Call<'a> {
    pub(crate) fn new(routine: &'static str, caller: Caller, listener: Listener<'a>) -> Self {
        Self { routine, return_address: caller.return_address(), listener, construct: None, mode: Mode::Blocking }
    }

    pub(crate) fn as_construct(self, kind: ConstructKind) -> Self {
        Self { construct: Some(kind), ..self }
    }

    pub(crate) fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// What the supervisor is told of it.
    pub(crate) fn routine(self) -> Routine<'static> {
        Routine::new(self.routine, host::location_of_call(self.return_address))
    }

    /// Runs `work` on `device` with the listener for the core.
    pub(crate) fn during<T>(self, device: &'static Device, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        self.listener.during(device, |own| {
            if host::is_heard(Language::Ol) || device.supervisor.is_some() {
                self.with_plugins(device, own, |listener| self.with_supervisor(device, listener, work))
            } else {
                work(own)
            }
        })
    }

    #[inline(never)]
    fn with_plugins<T>(
        self,
        device: &'static Device,
        own: ListenerRef<'_>,
        work: impl FnOnce(ListenerRef<'_>) -> T,
    ) -> T {
        // Another thread's last `olShutDown` may have finalised it after this thread's `olInit`.
        device.plugins.initialize();
        let Some(mut call) = host::Call::new(&device.plugins, || host::location_of_call(self.return_address)) else {
            return work(own);
        };
        call.mode = self.mode;
        call.run(self.construct.map(|kind| (kind, self.routine)), own, work)
    }

    fn with_supervisor<T>(
        self,
        device: &Device,
        others: ListenerRef<'_>,
        work: impl FnOnce(ListenerRef<'_>) -> T,
    ) -> T {
        let Some(supervisor) = device.supervisor else { return work(others) };
        let supervised = Supervised { supervisor, routine: self.routine(), mode: self.mode };
        work(ListenerRef::all(&[others, ListenerRef::borrowing(&supervised, EventMask::all())]))
    }
}

struct Supervised {
    supervisor: &'static dyn RoutineSupervisor,
    routine: Routine<'static>,
    mode: Mode,
}

impl Listen for Supervised {
    fn begin(&self, info: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
        match self.mode {
            Mode::Recorded => self.supervisor.recorded(info),
            _ => self.supervisor.begin(&self.routine, info),
        }
        None
    }

    fn end(&self, info: &OperationInfo<'_>, _: Token, error: Option<&Error>) {
        if self.mode != Mode::Recorded && error.is_none() {
            self.supervisor.done(&self.routine, info);
        }
    }
}
