//! Listeners for the whole process, which each front end composes with its own for every call.
//!
//! Those of `offload-plugin.h` only observe, and [`host`] runs them. A [`Plugin`] of this module also sees the core's own
//! types, and may change how the program runs. The crate that links the shared library chooses those, through
//! [`SOURCES`]. No front end knows which plugins there are.

pub mod host;
mod interest;
mod interface;
mod program;

pub use interest::{are_idle, wake};
pub use interface::{
    CallInfo, DeclaredVariable, Language, MemoryModel, Plugin, Pointer, Routine, RoutineSupervisor, Step, Supervisor,
};
pub use program::{Entered, ProgramEvent, ProgramSupervisor, set_program_supervisor, with_program_supervisor};

use liboffload::{Completion, DeviceId, DevicePtr, Error, EventMask, Lease, Listen, ListenerRef, OperationInfo, Token};
use smallvec::SmallVec;
use std::fmt::Display;
use std::sync::OnceLock;

/// Functions that give the process's plugins. The linker fills it, since another library's constructor may offload
/// before this one's has run. Racing threads may each call a function.
#[linkme::distributed_slice]
pub static SOURCES: [fn() -> Vec<&'static dyn Plugin>];

fn all() -> &'static [&'static dyn Plugin] {
    static PLUGINS: OnceLock<Vec<&'static dyn Plugin>> = OnceLock::new();
    crate::sync::race_to_fill(&PLUGINS, || SOURCES.iter().flat_map(|source| source()).collect(), |_| {}).as_slice()
}

/// Whether any plugin wants the language's next call. It is exact once the language has initialised a device.
#[inline]
pub fn is_heard(language: Language) -> bool {
    let public = match language {
        Language::OpenMp => host::Language::OpenMp,
        Language::OpenAcc => host::Language::OpenAcc,
    };
    !are_idle(language) && (host::is_heard(public) || all().iter().any(|plugin| plugin.interest(language).is_some()))
}

/// The plugin that decides how the program runs, if there is one.
pub fn supervisor() -> Option<&'static dyn Supervisor> {
    all().iter().find_map(|plugin| plugin.as_supervisor())
}

/// Tells the supervisor, if there is one, of the error for which the program is about to be stopped.
pub fn refused(language: Language, construct: &str, site: impl Display, error: &Error) {
    if let Some(supervisor) = supervisor() {
        supervisor.refused(language, construct, &site, error);
    }
}

/// Tells the supervisor, if there is one, that work which is meant for a device runs on the host.
pub fn left_to_host(reason: impl Display) {
    if let Some(supervisor) = supervisor() {
        supervisor.left_to_host(&reason);
    }
}

/// Tells the supervisor, if there is one, of a variable whose device copy still has its initial value.
///
/// # Safety
/// Both copies must be valid until [`forget_variable`] is called.
pub unsafe fn declare_variable(lease: &Lease, variable: DeclaredVariable<'_>) {
    if let Some(supervisor) = supervisor() {
        // SAFETY: the caller's promise is the one needed.
        unsafe { supervisor.declare_variable(lease, variable) };
    }
}

/// Undoes [`declare_variable`] for the device's copy at `address`, before its image is unloaded.
pub fn forget_variable(device: DeviceId, address: DevicePtr) {
    if let Some(supervisor) = supervisor() {
        supervisor.forget_variable(device, address);
    }
}

/// The plugins that hear one call.
pub struct CallPlugins<'a> {
    call: &'a CallInfo<'a>,
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    plugin: &'a dyn Plugin,
    call: &'a CallInfo<'a>,
    wanted: EventMask,
}

impl<'a> CallPlugins<'a> {
    /// `None` if no plugin wants the call.
    #[inline]
    pub fn of(call: &'a CallInfo<'a>) -> Option<Self> {
        if are_idle(call.language) {
            return None;
        }
        let plugins = Self::among(all(), call);
        if plugins.is_none() {
            interest::set_idle(call.language);
        }
        plugins
    }

    fn among(plugins: &[&'a dyn Plugin], call: &'a CallInfo<'a>) -> Option<Self> {
        let member = |&plugin: &&'a dyn Plugin| Some(Member { plugin, call, wanted: plugin.interest(call.language)? });
        let members = Vec::from_iter(plugins.iter().filter_map(member));
        (!members.is_empty()).then_some(Self { call, members })
    }

    /// The call.
    pub fn call(&self) -> &CallInfo<'a> {
        self.call
    }

    /// Calls `work` with one listener made of the front end's `own`, which gets a begin first, and the plugins.
    pub fn compose<T>(&self, own: ListenerRef<'_>, work: impl FnOnce(ListenerRef<'_>) -> T) -> T {
        let plugins = self.members.iter().map(|member| ListenerRef::borrowing(member, member.wanted));
        let listeners = SmallVec::<[_; 3]>::from_iter([own].into_iter().chain(plugins));
        work(ListenerRef::all(&listeners))
    }

    /// Tells each plugin.
    pub fn step(&self, step: Step<'_>) {
        crate::sync::assert_unlocked("a plugin");
        for member in &self.members {
            member.plugin.step(self.call, step);
        }
    }

    /// The one of them that decides how the program runs, if there is one.
    pub fn supervisor(&self) -> Option<&'a dyn Supervisor> {
        self.members.iter().find_map(|member| member.plugin.as_supervisor())
    }
}

impl Listen for Member<'_> {
    fn begin(&self, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion> {
        self.plugin.begin(self.call, info, token)
    }

    fn end(&self, info: &OperationInfo<'_>, token: Token, error: Option<&Error>) {
        self.plugin.end(self.call, info, token, error);
    }
}

#[cfg(test)]
mod tests {
    use super::{CallInfo, CallPlugins, Language, Plugin};
    use liboffload::{Buffer, Completion, EventMask, Listener, OperationInfo, Platform, Token};
    use std::sync::mpsc::{Sender, channel};

    struct Echo(Language, EventMask, Sender<String>);

    impl Plugin for Echo {
        fn interest(&self, language: Language) -> Option<EventMask> {
            (language == self.0).then_some(self.1)
        }

        fn begin(&self, call: &CallInfo<'_>, info: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
            let (text, heard) = (format!("{:?} at {}", info.operation.kind(), call.site), self.2.clone());
            Some(Completion::new(move |_| heard.send(text).unwrap()))
        }
    }

    #[test]
    fn each_plugin_hears_its_own_language_and_operations() {
        let lease = Platform::global().unwrap().devices()[0].lease().unwrap();
        let queue = lease.create_queue().unwrap();
        let call = CallInfo { language: Language::OpenMp, construct: "", site: &"a.c:1", device_number: 0 };
        let (sender, heard) = channel();
        let fills = Echo(Language::OpenMp, EventMask::FILL, sender.clone());
        let copies = Echo(Language::OpenMp, EventMask::COPY, sender.clone());
        let other_language = Echo(Language::OpenAcc, EventMask::all(), sender);
        assert!(CallPlugins::among(&[&other_language], &call).is_none());

        CallPlugins::among(&[&copies, &other_language, &fills], &call).unwrap().compose(Listener::NONE, |listener| {
            Buffer::zeroed(&queue, 8, listener).unwrap().write(0, b"abc", listener).unwrap();
        });
        queue.synchronize(Listener::NONE).unwrap();
        assert_eq!(Vec::from_iter(heard.try_iter()), ["EventMask(FILL) at a.c:1", "EventMask(COPY) at a.c:1"]);
    }
}
