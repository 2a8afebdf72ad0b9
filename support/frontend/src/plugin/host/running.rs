//! The plugins that have started, and the only calls of their callbacks.

use super::discovery::{self, BUILT_IN, Found};
use super::in_flight::{self, Permit};
use super::operation;
use crate::cancel::postpone;
use crate::gate::{Gate, IfStuck};
use crate::plugin::{interest, interface};
use crate::sync::assert_unlocked;
use liboffload::{EventMask, Timing};
use offload_plugin::{Construct, Context, Device, Language, Operation, OperationKind, Setup, Table};
use std::ffi::CStr;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

static RUNNING: OnceLock<Vec<Running>> = OnceLock::new();
/// The bits of the languages that any of them hears.
static HEARD: AtomicU32 = AtomicU32::new(0);

/// Whether any plugin hears the language. It is exact once any language has initialised a device.
#[inline]
pub fn is_heard(language: Language) -> bool {
    HEARD.load(Ordering::Acquire) & language as u32 != 0
}

/// Those that hear `language`, in the order in which they started.
#[inline]
pub(super) fn hearing(language: Language) -> impl DoubleEndedIterator<Item = &'static Running> {
    RUNNING.get().map_or(&[][..], Vec::as_slice).iter().filter(move |plugin| plugin.setup.has_language(language))
}

/// Starts the plugins, once. Other threads wait for that; a `start` callback that comes back here does not.
///
/// `finish` is called before the destructors of each library that has one.
pub(super) fn start(first: Language, finish: extern "C" fn()) {
    static GATE: Gate = Gate::new();
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.load(Ordering::Acquire) {
        return;
    }
    GATE.pass(IfStuck::Overtake, || {
        if HAS_BEGUN.load(Ordering::Acquire) {
            return;
        }
        // A constructor's thread may overtake this one while it loads the libraries.
        let loaded = discovery::in_libraries(first, finish);
        if HAS_BEGUN.swap(true, Ordering::AcqRel) {
            return;
        }
        let built_in = BUILT_IN.iter().map(|table| Found { table, times_releases: false });
        let mut running = Vec::from_iter(built_in.filter_map(Running::start));
        for (table, plugin) in loaded.into_iter().filter_map(|found| Some((found.table, Running::start(found)?))) {
            crate::before_destructors(ptr::from_ref(table).addr(), move || finish());
            running.push(plugin);
        }
        if !running.is_empty() {
            in_flight::prepare();
        }
        _ = RUNNING.set(running);
        for &language in Language::ALL.iter().filter(|&&language| hearing(language).next().is_some()) {
            HEARD.fetch_or(language as u32, Ordering::Release);
            match language {
                Language::OpenMp => interest::wake(interface::Language::OpenMp),
                Language::OpenAcc => interest::wake(interface::Language::OpenAcc),
                _ => {}
            }
        }
        IS_DONE.store(true, Ordering::Release);
    });
}

/// Gives each plugin its last callback, once.
pub(super) fn finish() {
    HEARD.store(0, Ordering::Relaxed);
    let Some(running) = RUNNING.get().filter(|running| !running.is_empty() && in_flight::close()) else { return };
    for plugin in running.iter().rev() {
        if let Some(finish) = plugin.table.finish {
            let _postponed = postpone();
            // SAFETY: the context is this table's.
            unsafe { finish(plugin.setup.context()) };
        }
    }
}

pub(super) struct Running {
    table: Table,
    setup: Setup,
    /// The core's events that include the operations that it wants.
    pub(super) wanted: EventMask,
    /// The bits of those operations' kinds.
    pub(super) kinds: u32,
    pub(super) times_releases: bool,
}

impl Running {
    fn start(Found { table, times_releases }: Found) -> Option<Self> {
        let setup = table.start()?;
        let has_callback = table.operation_begin.is_some()
            || table.operation_end.is_some()
            || table.operation_complete.is_some() && setup.has_times();
        let kinds = OperationKind::ALL.iter().copied().filter(|&kind| has_callback && setup.has_operation(kind));
        let (wanted, kinds) = (kinds.clone().map(operation::mask).collect(), kinds.map(|kind| kind as u32).sum());
        Some(Self { table: *table, setup, wanted, kinds, times_releases })
    }

    #[inline]
    pub(super) fn wants(&self, kind: OperationKind) -> bool {
        self.setup.has_operation(kind)
    }

    #[inline]
    pub(super) fn wants_times(&self) -> bool {
        self.setup.has_times() && self.table.operation_complete.is_some()
    }

    /// Gives `call` the callback, if there is one, with the context that belongs to it.
    #[inline(always)]
    fn with<F>(&self, permit: Permit, callback: Option<F>, call: impl FnOnce(F, Context)) {
        if let Some(callback) = callback {
            assert_unlocked("a plugin's callback");
            permit.run(|| call(callback, self.setup.context()));
        }
    }
}

macro_rules! callbacks {
    ($($name:ident($($argument:ident: $type:ty),*) => ($($passed:expr),*);)*) => {
        impl Running {$(
            #[inline(always)]
            pub(super) fn $name(&self, permit: Permit, $($argument: $type),*) {
                // SAFETY: the context is this table's.
                self.with(permit, self.table.$name, |callback, context| unsafe { callback(context, $($passed),*) });
            }
        )*}
    };
}

callbacks! {
    device_initialize(device: &'static Device) => (device);
    device_finalize(device: &'static Device) => (device);
    construct_begin(construct: &Construct, token: &mut u64) => (construct, token);
    construct_end(construct: &Construct, token: u64) => (construct, token);
    operation_begin(operation: &Operation, token: &mut u64) => (operation, token);
    operation_end(operation: &Operation, token: u64, error: Option<&CStr>) =>
        (operation, token, error.map_or(ptr::null(), CStr::as_ptr));
    operation_complete(operation: &Operation, token: u64, timing: Timing) => (operation, token, timing.start, timing.end);
}
