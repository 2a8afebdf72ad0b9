//! The checker as a plugin, which is how the front ends reach it.

use crate::caller::{Caller, Fix};
use crate::checker::Checker;
use crate::fixes;
use crate::host::Launch;
use frontend::plugin::{
    CallInfo, DeclaredVariable, Language, MemoryModel, Plugin, Pointer, Routine, RoutineSupervisor, Step, Supervisor,
};
use liboffload::isolated::Watcher;
use liboffload::mapping::{Item, Presence};
use liboffload::{
    Completion, DeviceId, DeviceKind, DevicePtr, Error, EventMask, Lease, Operation, OperationInfo, Token,
};
use std::fmt::Display;

struct CheckerPlugin(&'static Checker);

impl Checker {
    /// The plugin that feeds it.
    ///
    /// # Safety
    /// The result must be used only as one of [`frontend::plugin::SOURCES`], since it reads the memory that it is told of.
    pub unsafe fn plugin(&'static self) -> &'static dyn Plugin {
        Box::leak(Box::new(CheckerPlugin(self)))
    }
}

impl CheckerPlugin {
    fn launch(
        &self,
        caller: Caller<'_>,
        device: DeviceId,
        pointers: &[Pointer],
        launch: &mut dyn FnMut(&mut Watcher<'_>) -> liboffload::Result<()>,
    ) -> liboffload::Result<()> {
        let (mut for_host, mut watch) = (Launch::new(self.0, caller), self.0.watch(caller, device, pointers));
        launch(&mut |access, place| for_host.review(access, place, watch.judge(access, place)))
    }
}

fn fixes_of(language: Language) -> Fix {
    match language {
        Language::OpenMp => fixes::openmp,
        Language::OpenAcc => fixes::openacc,
    }
}

fn caller<'a>(call: &CallInfo<'a>) -> Caller<'a> {
    Caller { construct: call.construct, site: call.site, fix: fixes_of(call.language) }
}

impl Plugin for CheckerPlugin {
    fn interest(&self, _: Language) -> Option<EventMask> {
        Some(Checker::EVENTS)
    }

    fn begin(&self, call: &CallInfo<'_>, info: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
        // SAFETY: the core announces the operation, and under a supervisor all work is done at once.
        unsafe { self.0.begin(caller(call), &info.operation) };
        None
    }

    fn end(&self, call: &CallInfo<'_>, info: &OperationInfo<'_>, _: Token, error: Option<&Error>) {
        if error.is_none() {
            // SAFETY: as in `begin`.
            unsafe { self.0.end(caller(call), &info.operation) };
        }
    }

    /// clang gives the range that spans a struct's members no name, or the struct's, so it takes theirs.
    fn step(&self, _: &CallInfo<'_>, step: Step<'_>) {
        let Step::Items(_, batch) = step else { return };
        let created = batch.items().iter().enumerate().filter(|&(index, _)| batch.presence(index) == Presence::Created);
        let named = |(index, item): (usize, &Item)| {
            let start = batch.translate(index, item.range.start())?.0;
            Some((start..start + item.range.len(), item.label.variable()?.name))
        };
        let parts = Vec::from_iter(created.filter_map(named));
        frontend::lock(&self.0.memory).name_spans(&parts);
        self.0.name_parts(&Vec::from_iter(parts.into_iter().map(|(range, name)| (DevicePtr(range.start), name))));
    }

    fn as_supervisor(&self) -> Option<&dyn Supervisor> {
        Some(self)
    }
}

impl Supervisor for CheckerPlugin {
    fn name(&self) -> &'static str {
        "`offload check`"
    }

    fn device_kind(&self, memory: MemoryModel) -> DeviceKind {
        self.0.device_kind(memory)
    }

    fn watch(
        &self,
        call: &CallInfo<'_>,
        device: DeviceId,
        pointers: &[Pointer],
        launch: &mut dyn FnMut(&mut Watcher<'_>) -> liboffload::Result<()>,
    ) -> liboffload::Result<()> {
        self.launch(caller(call), device, pointers, launch)
    }

    fn left_to_host(&self, reason: &dyn Display) {
        self.0.note_left_to_host(reason);
    }

    fn refused(&self, language: Language, construct: &str, site: &dyn Display, error: &Error) {
        self.0.report_absent(Caller { construct: "", site, fix: fixes_of(language) }, construct, error);
    }

    unsafe fn declare_variable(&self, lease: &Lease, variable: DeclaredVariable<'_>) {
        let call = CallInfo { language: variable.language, construct: "declare", site: &"", device_number: 0 };
        // SAFETY: the caller's promise is the one needed.
        unsafe { self.0.declare_variable(caller(&call), lease, variable) };
    }

    fn forget_variable(&self, device: DeviceId, address: DevicePtr) {
        self.0.forget_variable(device, address);
    }

    fn of_routines(&self) -> Option<&dyn RoutineSupervisor> {
        Some(self)
    }
}

fn routine_caller<'a>(routine: &Routine<'a>) -> Caller<'a> {
    Caller { construct: routine.name, site: routine.site, fix: fixes::c_interface }
}

impl RoutineSupervisor for CheckerPlugin {
    fn begin(&self, routine: &Routine<'_>, info: &OperationInfo<'_>) {
        // SAFETY: the core announces the operation, and under a supervisor all work is done at once.
        unsafe { self.0.begin(routine_caller(routine), &info.operation) };
    }

    fn done(&self, routine: &Routine<'_>, info: &OperationInfo<'_>) {
        // SAFETY: as in `begin`.
        unsafe { self.0.end(routine_caller(routine), &info.operation) };
    }

    /// The graph now owns the memory, and frees it unannounced.
    fn recorded(&self, info: &OperationInfo<'_>) {
        if let Operation::Release { address, .. } = info.operation {
            frontend::lock(&self.0.memory).blocks.remove(&address.0);
        }
    }

    fn watch(
        &self,
        routine: &Routine<'_>,
        device: DeviceId,
        pointers: &[Pointer],
        launch: &mut dyn FnMut(&mut Watcher<'_>) -> liboffload::Result<()>,
    ) -> liboffload::Result<()> {
        self.launch(routine_caller(routine), device, pointers, launch)
    }
}
