//! Starts teams and parallel regions through libomp, for device code that does not do that by itself.

use super::symbols::{self, HERE, Ident, Libomp, ThreadId};
use frontend::loader::Scope;
use host_process::arch;
use smallvec::SmallVec;
use std::ffi::{CStr, c_int, c_void};

/// What libomp calls on each thread: it gets the thread's global and local numbers, and one argument.
type Microtask = unsafe extern "C" fn(*mut ThreadId, *mut c_int, &&dyn Fn());
type Fork = unsafe extern "C" fn(*const Ident, c_int, Microtask, ...);
type BeginReduce =
    unsafe extern "C" fn(*const Ident, ThreadId, i32, usize, *mut c_void, *mut c_void, *mut c_void) -> i32;
type Query = extern "C" fn() -> c_int;

/// They start a loop with a static schedule, whose counter is an `i32`, `u32`, `i64` or `u64`.
pub(super) const STATIC_LOOPS: [&CStr; 4] = [
    c"__kmpc_for_static_init_4",
    c"__kmpc_for_static_init_4u",
    c"__kmpc_for_static_init_8",
    c"__kmpc_for_static_init_8u",
];

/// One of the two forms of reduction, with and without a barrier.
pub(crate) struct Reduce {
    pub(crate) begin: BeginReduce,
    pub(crate) end: unsafe extern "C" fn(*const Ident, ThreadId, *mut c_void),
}

impl Reduce {
    /// The answer to a thread that is to combine its result into the original, and then call `end`.
    pub(crate) const COMBINE: i32 = 1;
}

/// The queries are the OpenMP routines of the same names.
pub(crate) struct Functions {
    pub(super) fork_call: Fork,
    pub(super) fork_teams: Fork,
    pub(super) push_num_threads: extern "C" fn(&Ident, ThreadId, i32),
    pub(super) push_num_teams: extern "C" fn(&Ident, ThreadId, i32, i32),
    /// The addresses of [`STATIC_LOOPS`].
    pub(super) static_loops: [usize; 4],
    pub(super) has_unusual_settings: bool,
    pub(crate) barrier: unsafe extern "C" fn(*const Ident, ThreadId),
    pub(crate) ordered: unsafe extern "C" fn(*const Ident, ThreadId),
    pub(crate) end_ordered: unsafe extern "C" fn(*const Ident, ThreadId),
    pub(crate) cancel: unsafe extern "C" fn(*const Ident, ThreadId, i32) -> i32,
    reduce: Reduce,
    reduce_nowait: Reduce,
    pub(super) get_active_level: Query,
    pub(super) get_max_active_levels: Query,
    pub(super) get_dynamic: Query,
    pub(crate) get_cancellation: Query,
    pub(crate) get_max_threads: Query,
    pub(crate) get_num_procs: Query,
    pub(crate) get_thread_limit: Query,
    pub(crate) get_team_num: Query,
    pub(crate) get_num_teams: Query,
    pub(crate) get_max_teams: Query,
    pub(crate) get_teams_thread_limit: Query,
}

/// Whether the environment changes what static loops do, or has a setting for each level of nesting.
fn has_unusual_settings() -> bool {
    let is_set = |name| std::env::var_os(name).is_some();
    let is_list = |name| std::env::var(name).is_ok_and(|value| value.contains(','));
    is_set("KMP_SCHEDULE") || is_set("KMP_CONSISTENCY_CHECK") || is_list("OMP_NUM_THREADS") || is_list("OMP_PROC_BIND")
}

impl Functions {
    #[inline]
    pub(crate) fn reduction<const NOWAIT: bool>(&self) -> &Reduce {
        if NOWAIT { &self.reduce_nowait } else { &self.reduce }
    }

    /// # Safety
    /// `scope` must be libomp's.
    pub(super) unsafe fn find(scope: Scope) -> Option<Self> {
        /// For the settings that older versions lack.
        extern "C" fn not_set() -> c_int {
            0
        }
        let [a, b, c, d] = STATIC_LOOPS.map(|name| scope.address(name));
        // SAFETY: these are the types that libomp gives the functions.
        unsafe {
            let reduce = |begin, end| Some(Reduce { begin: scope.function(begin)?, end: scope.function(end)? });
            Some(Self {
                fork_call: scope.function(c"__kmpc_fork_call")?,
                fork_teams: scope.function(c"__kmpc_fork_teams")?,
                push_num_threads: scope.function(c"__kmpc_push_num_threads")?,
                push_num_teams: scope.function(c"__kmpc_push_num_teams")?,
                static_loops: [a?, b?, c?, d?],
                has_unusual_settings: has_unusual_settings(),
                get_active_level: scope.function(c"omp_get_active_level")?,
                get_max_active_levels: scope.function(c"omp_get_max_active_levels")?,
                get_dynamic: scope.function(c"omp_get_dynamic")?,
                barrier: scope.function(c"__kmpc_barrier")?,
                ordered: scope.function(c"__kmpc_ordered")?,
                end_ordered: scope.function(c"__kmpc_end_ordered")?,
                cancel: scope.function(c"__kmpc_cancel")?,
                get_cancellation: scope.function(c"omp_get_cancellation")?,
                reduce: reduce(c"__kmpc_reduce", c"__kmpc_end_reduce")?,
                reduce_nowait: reduce(c"__kmpc_reduce_nowait", c"__kmpc_end_reduce_nowait")?,
                get_max_threads: scope.function(c"omp_get_max_threads")?,
                get_num_procs: scope.function(c"omp_get_num_procs")?,
                get_thread_limit: scope.function(c"omp_get_thread_limit")?,
                get_team_num: scope.function(c"omp_get_team_num")?,
                get_num_teams: scope.function(c"omp_get_num_teams")?,
                get_max_teams: scope.function(c"omp_get_max_teams").unwrap_or(not_set),
                get_teams_thread_limit: scope.function(c"omp_get_teams_thread_limit").unwrap_or(not_set),
            })
        }
    }
}

/// libomp as device code sees it. It dereferences to the functions that need no wrapping.
#[derive(Clone, Copy)]
pub(crate) struct Threads(&'static Libomp);

impl std::ops::Deref for Threads {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.0.threads
    }
}

impl Threads {
    /// Only for device code that needs libomp, and so has brought it into the process.
    #[inline]
    pub(crate) fn get() -> Self {
        Self(symbols::loaded())
    }

    pub(crate) fn level(self) -> c_int {
        (self.0.get_level)()
    }

    pub(crate) fn thread_num(self) -> u32 {
        (self.0.get_thread_num)() as u32
    }

    pub(crate) fn num_threads(self) -> u32 {
        (self.0.get_num_threads)() as u32
    }

    pub(crate) fn wait_for_team(self) {
        // SAFETY: these are a location and this thread's number.
        unsafe { (self.barrier)(&HERE, self.0.thread_id()) }
    }

    pub(crate) fn begin_serial_region(self) {
        (self.0.serialized_parallel)(&HERE, self.0.thread_id());
    }

    /// Runs `body` in a team that has only this thread.
    pub(crate) fn alone(self, body: &mut dyn FnMut()) {
        super::team::run_in_own(self.0, body);
    }

    /// Runs `body` as a parallel region.
    ///
    /// # Safety
    /// `location` must be an `ident_t`, and `body` must be sound to run on several threads at once.
    pub(crate) unsafe fn parallel(self, location: *const Ident, threads: Option<u32>, body: &dyn Fn()) {
        if let Some(threads) = threads {
            (self.push_num_threads)(&HERE, self.0.thread_id(), threads as i32);
        }
        // SAFETY: the microtask takes this one argument, and the caller vouches for the rest.
        unsafe { (self.fork_call)(location, 1, run_body, &body) }
    }

    /// Runs `body` as a parallel region of the runtime's own, with the default number of threads.
    ///
    /// # Safety
    /// `body` must be sound to run on several threads at once.
    pub(crate) unsafe fn default_parallel(self, body: &dyn Fn()) {
        // SAFETY: it is a location, and the caller vouches for the body.
        unsafe { self.parallel(&HERE, None, body) }
    }

    /// Runs `body` as a teams region.
    ///
    /// # Safety
    /// `body` must be sound to run on several threads at once.
    pub(crate) unsafe fn teams(self, teams: u32, threads: u32, body: &dyn Fn()) {
        (self.push_num_teams)(&HERE, self.0.thread_id(), teams as i32, threads as i32);
        // SAFETY: the microtask takes this one argument, and the caller vouches for it.
        unsafe { (self.fork_teams)(&HERE, 1, run_body, &body) }
    }

    /// Calls a compiler's function for a parallel region, as libomp would on this thread.
    ///
    /// # Safety
    /// `function` must take these `arguments` after the thread's two numbers.
    pub(crate) unsafe fn call_outlined(self, function: usize, arguments: &[usize]) {
        let mut numbers = [self.0.thread_id(), self.thread_num() as c_int];
        let pointers = numbers.each_mut().map(|number| std::ptr::from_mut(number).expose_provenance());
        let mut words = SmallVec::<[usize; 32]>::from_slice(&pointers);
        words.extend_from_slice(arguments);
        // SAFETY: the caller vouches for the function.
        unsafe { arch::call(function, words.as_ptr(), words.len()) }
    }
}

unsafe extern "C" fn run_body(_: *mut ThreadId, _: *mut c_int, body: &&dyn Fn()) {
    body();
}
