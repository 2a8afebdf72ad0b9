//! What a supervisor needs in order to follow the program's own code: when that runs, and what it has waited for.

use liboffload::DevicePtr;
use std::ffi::c_int;
use std::sync::OnceLock;

/// Each method runs on the calling thread, under no lock.
pub trait ProgramSupervisor: Sync {
    /// An entry point has been called. Such calls can nest.
    fn enter(&self);

    /// It is about to return.
    fn leave(&self);

    /// Something has happened in between.
    fn hear(&self, event: ProgramEvent<'_>);
}

/// Under a supervisor all work is done at once. These say what the program itself has asked for.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are described with their variant")]
pub enum ProgramEvent<'a> {
    /// The call's work is for this queue of that device, or with `None` the host waits for it.
    Queue { device: c_int, queue: Option<c_int> },
    /// The `waiter`, or else the host, waits for these queues of the device, or else for all.
    Wait { device: c_int, queues: Option<&'a [c_int]>, waiter: Option<c_int> },
    /// The thread's next task has dependences.
    Dependences,
    /// The call's work is a task that the host waits for.
    BlockingTask,
    /// The call's work is a task that may run later.
    DeferredTask,
    /// The call copies to or from host memory that the program has given, and that is not mapped.
    ProgramsBuffer,
    /// The call's uploads cannot be told from those of private copies, whose originals the host is free to change.
    MayUploadPrivateCopies,
    /// The scalars that the call downloads are the compiler's temporaries, which it reads as soon as the call returns.
    ReturnsTemporaries,
    /// The program gets this address, to give to kernels and routines.
    DeviceAddress(DevicePtr),
    /// The program gets this address in a construct that is meant for calling a library with it.
    AddressForLibrary(DevicePtr),
}

static SUPERVISOR: OnceLock<&'static dyn ProgramSupervisor> = OnceLock::new();

/// Only the first call has an effect.
pub fn set_program_supervisor(supervisor: &'static dyn ProgramSupervisor) {
    _ = SUPERVISOR.set(supervisor);
}

/// Gives `tell` the supervisor, if there is one.
#[inline]
pub fn with_program_supervisor(tell: impl FnOnce(&dyn ProgramSupervisor)) {
    if let Some(supervisor) = SUPERVISOR.get() {
        std::hint::cold_path();
        tell(*supervisor);
    }
}

impl ProgramEvent<'_> {
    /// Tells the supervisor, if there is one.
    #[inline]
    pub fn tell(self) {
        with_program_supervisor(|supervisor| supervisor.hear(self));
    }
}

/// Lasts for the call of an entry point.
pub struct Entered(Option<&'static &'static dyn ProgramSupervisor>);

impl Entered {
    /// Tells the supervisor now, and again when it is dropped.
    #[inline(always)]
    pub fn now() -> Self {
        #[cold]
        #[inline(never)]
        fn enter(supervisor: &&dyn ProgramSupervisor) {
            supervisor.enter();
        }
        Self(SUPERVISOR.get().inspect(|supervisor| enter(supervisor)))
    }
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(supervisor) = self.0 {
            std::hint::cold_path();
            supervisor.leave();
        }
    }
}
