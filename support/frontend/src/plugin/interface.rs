//! What a plugin implements, and what it is told.

use liboffload::isolated::Watcher;
use liboffload::mapping::Batch;
use liboffload::{
    Completion, DeviceId, DeviceKind, DevicePtr, Error, EventMask, HostRange, Lease, OperationInfo, Token,
};
use std::ffi::c_int;
use std::fmt::Display;

/// The front end that a call came through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// OpenMP, from any compiler.
    OpenMp,
    /// OpenACC.
    OpenAcc,
}

/// One construct or routine on one device.
#[derive(Clone, Copy)]
pub struct CallInfo<'a> {
    /// Whose it is.
    pub language: Language,
    /// What messages call it.
    pub construct: &'static str,
    /// Where it is in the program. Formatting it may read debug information, so do that under no lock.
    pub site: &'a (dyn Display + Sync),
    /// The device, as the language numbers it.
    pub device_number: c_int,
}

/// A step of a construct that is not an operation of the core. Only OpenMP reports these.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// It begins. The function describes each of its list items in the language's words.
    Begin(&'a dyn Fn() -> Vec<String>),
    /// These items have been mapped, unmapped or updated under the language's lease.
    Items(&'a Lease, &'a Batch),
    /// All its work has been submitted under the language's lease.
    End(&'a Lease),
}

/// Hears the calls of any language. Every method runs on the calling thread, under no lock.
pub trait Plugin: Sync {
    /// The operations that it wants of the language's next call, or `None` to hear nothing of that call. A plugin whose
    /// answer changes from `None` must call [`wake`](super::wake).
    fn interest(&self, language: Language) -> Option<EventMask>;

    /// As [`Listen::begin`](liboffload::Listen::begin).
    fn begin(&self, call: &CallInfo<'_>, info: &OperationInfo<'_>, token: &mut Token) -> Option<Completion>;

    /// As [`Listen::end`](liboffload::Listen::end).
    fn end(&self, _call: &CallInfo<'_>, _info: &OperationInfo<'_>, _token: Token, _error: Option<&Error>) {}

    /// A construct has reached `step`.
    fn step(&self, _call: &CallInfo<'_>, _step: Step<'_>) {}

    /// Itself, if it also decides how the program runs.
    fn as_supervisor(&self) -> Option<&dyn Supervisor> {
        None
    }
}

/// A plugin that looks at device memory as the program runs. While there is one, front ends finish each operation
/// before its end event, and OpenMP does not reuse released memory.
pub trait Supervisor: Sync {
    /// What messages call it.
    fn name(&self) -> &'static str;

    /// The kind of device that OpenMP is to use, in place of the user's choice. It is that of the C interface's CPU devices too.
    fn device_kind(&self, memory: MemoryModel) -> DeviceKind;

    /// Calls `launch` once, with the watcher for a kernel on an isolated device that gets these pointers.
    fn watch(
        &self,
        call: &CallInfo<'_>,
        device: DeviceId,
        pointers: &[Pointer],
        launch: &mut dyn FnMut(&mut Watcher<'_>) -> liboffload::Result<()>,
    ) -> liboffload::Result<()>;

    /// Work that is meant for a device runs on the host, for this reason.
    fn left_to_host(&self, reason: &dyn Display);

    /// The program is about to be stopped, since the core has refused what this construct asks for.
    fn refused(&self, _language: Language, _construct: &str, _site: &dyn Display, _error: &Error) {}

    /// See [`declare_variable`](super::declare_variable).
    ///
    /// # Safety
    /// As for that function.
    unsafe fn declare_variable(&self, _lease: &Lease, _variable: DeclaredVariable<'_>) {}

    /// See [`forget_variable`](super::forget_variable).
    fn forget_variable(&self, _device: DeviceId, _address: DevicePtr) {}

    /// Itself, if it also supervises the C interface.
    fn of_routines(&self) -> Option<&dyn RoutineSupervisor> {
        None
    }
}

/// A variable that has a copy in an image for as long as that is loaded.
#[derive(Clone, Copy)]
pub struct DeclaredVariable<'a> {
    /// Whose directive declares it.
    pub language: Language,
    /// The host's copy.
    pub host: HostRange,
    /// The address at which kernels use the device's copy.
    pub address: DevicePtr,
    /// What messages call it.
    pub name: &'a str,
}

/// A call of the C interface.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Routine<'a> {
    /// The function's name.
    pub name: &'static str,
    /// Where it is in the program.
    pub site: &'a (dyn Display + Sync),
}

impl<'a> Routine<'a> {
    /// The call of `name` at `site`.
    pub fn new(name: &'static str, site: &'a (dyn Display + Sync)) -> Self {
        Self { name, site }
    }
}

/// A [`Supervisor`] of the C interface, whose calls belong to no [`Language`].
pub trait RoutineSupervisor: Sync {
    /// An operation is about to be done.
    fn begin(&self, routine: &Routine<'_>, info: &OperationInfo<'_>);

    /// It has been done, without an error.
    fn done(&self, routine: &Routine<'_>, info: &OperationInfo<'_>);

    /// An operation is being put in a graph. Only those that a device does come again, at each replay.
    fn recorded(&self, info: &OperationInfo<'_>);

    /// As [`Supervisor::watch`].
    fn watch(
        &self,
        routine: &Routine<'_>,
        device: DeviceId,
        pointers: &[Pointer],
        launch: &mut dyn FnMut(&mut Watcher<'_>) -> liboffload::Result<()>,
    ) -> liboffload::Result<()>;
}

/// What a program requires of its devices' memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryModel {
    /// Kernels use only what is mapped or allocated for them.
    Separate,
    /// Kernels may use any host address.
    Unified,
}

/// An argument of a kernel that is an address.
pub struct Pointer {
    /// The variable's name.
    pub name: Option<String>,
    /// What the kernel gets.
    pub value: usize,
    /// The mapped section that it leads to; `None` if it still has its host value.
    pub section: Option<DevicePtr>,
}
