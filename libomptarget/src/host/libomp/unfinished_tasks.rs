//! Lets a target task outlast its entry function without keeping one of libomp's helper threads from other tasks.
//!
//! libomp puts a task back in a deque if that has left an "async handle", and next calls `__tgt_target_nowait_query` in
//! place of the entry. That alone does not do: a helper keeps taking from the deque that it last took from, so tasks that
//! are only polled can starve those that have not started, and each such turn wakes another helper, which then spins.
//!
//! So a helper that waits for a task yields to other tasks, which run above it on the stack. A task goes back to libomp
//! only to let a finished one below it end.

use super::ompt;
use super::symbols::{self, AllocateTask, HERE, Ident, Libomp, TaskEntry, TaskHeader, ThreadId};
use frontend::loader::{self, Scope, patch};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

/// What a target task still has to do once a device has done its work.
pub(crate) trait Remainder: Send {
    /// Whether the device has. It does not wait.
    fn is_ready(&self) -> bool;

    /// Waits for the device, and does the rest.
    fn finish(self: Box<Self>);
}

/// A task's async handle. It is null, or owns a `Box<dyn Remainder>`.
pub(crate) type Handle = *mut *mut c_void;

struct Functions {
    handle_of_task: extern "C" fn(ThreadId) -> Handle,
    taskyield: extern "C" fn(&Ident, ThreadId, c_int) -> i32,
    allocate_task: extern "C" fn(&Ident, ThreadId, Tiedness, usize, usize, Option<TaskEntry>) -> *mut TaskHeader,
    begin_included: unsafe extern "C" fn(&Ident, ThreadId, *mut TaskHeader),
    end_included: unsafe extern "C" fn(&Ident, ThreadId, *mut TaskHeader),
}

#[repr(i32)]
enum Tiedness {
    Untied,
    Tied,
}

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

/// Makes the target tasks of the code that is loaded start in [`run`], if libomp can take an unfinished one back.
pub(super) fn wrap_tasks(libomp: &Libomp) {
    let makers = patch::objects_importing(b"__kmpc_omp_target_task_alloc\0");
    if makers.is_empty() {
        return;
    }
    if FUNCTIONS.get().is_none() {
        let Some(functions) = has_our_query(libomp).then(|| find_functions(libomp)).flatten() else { return };
        _ = FUNCTIONS.set(functions);
    }
    let makers = Vec::from_iter(makers.iter().map(|object| object.extent().start()));
    // SAFETY: the replacement has the same type, and what is loaded is relocated before a constructor registers code.
    unsafe { patch::redirect(&makers, c"__kmpc_omp_target_task_alloc", allocate as AllocateTask as usize) };
}

fn find_functions(libomp: &Libomp) -> Option<Functions> {
    let scope = Scope::loaded(loader::object_at(libomp.address)?.name())?;
    // SAFETY: these are the types that libomp gives the functions.
    unsafe {
        Some(Functions {
            handle_of_task: scope.function(c"__kmpc_omp_get_target_async_handle_ptr")?,
            taskyield: scope.function(c"__kmpc_omp_taskyield")?,
            allocate_task: scope.function(c"__kmpc_omp_task_alloc")?,
            begin_included: scope.function(c"__kmpc_omp_task_begin_if0")?,
            end_included: scope.function(c"__kmpc_omp_task_complete_if0")?,
        })
    }
}

/// libomp looks the query up once, as it starts, and aborts if it needs one that it did not find. It has found this
/// library's if it was loaded with device code, and no other offload runtime comes first.
fn has_our_query(libomp: &Libomp) -> bool {
    const QUERY: &CStr = c"__tgt_target_nowait_query";
    let is_libomp = |object: &loader::Object| object.holds(libomp.address);
    let precedes_libomp = |code: &loader::Object| {
        loader::objects_at(&[code.extent().start(), libomp.address]).first().is_some_and(|first| !is_libomp(first))
    };
    let first_runtime = patch::objects_naming(QUERY).into_iter().find(|object| !is_libomp(object));
    first_runtime.is_some_and(|runtime| runtime.holds(ptr::from_ref(&FUNCTIONS).addr()))
        && patch::objects_importing(b"__tgt_register_lib\0").first().is_some_and(precedes_libomp)
}

/// The start of a task, as compilers lay it out.
#[repr(C)]
struct Header {
    _shared_entry_and_part: [usize; 3],
    /// The place for its destructors. A task that has none keeps the compiler's entry function here.
    entry: TaskEntry,
    _priority: usize,
}

/// # Safety
/// As for libomp's `__kmpc_omp_target_task_alloc`.
unsafe extern "C" fn allocate(
    location: *const Ident,
    thread: ThreadId,
    flags: i32,
    task_bytes: usize,
    shared_bytes: usize,
    entry: TaskEntry,
    device: i64,
) -> *mut TaskHeader {
    // libomp would run them each time that it takes the task back.
    const HAS_DESTRUCTORS: i32 = 8;
    let is_wrapped = flags & HAS_DESTRUCTORS == 0 && task_bytes >= size_of::<Header>();
    let first = if is_wrapped { run } else { entry };
    // SAFETY: the caller vouches for the arguments, and the task has room for a header.
    unsafe {
        let task = ompt::allocate_target_task(location, thread, flags, task_bytes, shared_bytes, first, device);
        if is_wrapped {
            (&raw mut (*task.cast::<Header>()).entry).write(entry);
        }
        task
    }
}

/// A task whose entry function is running in [`run`].
pub(crate) struct RunningTask {
    handle: Handle,
    remainder: Cell<Option<Box<dyn Remainder>>>,
}

/// A task that its thread waits for. Those of one thread form a list on its stack.
struct Waiting<'a> {
    remainder: &'a dyn Remainder,
    below: Option<&'a Waiting<'a>>,
}

thread_local! {
    static RUNNING: Cell<*const RunningTask> = const { Cell::new(ptr::null()) };
    static TOP: Cell<*const ()> = const { Cell::new(ptr::null()) };
    /// Set by each task that starts or resumes, for one that has yielded to it.
    static HAS_SWITCHED: Cell<bool> = const { Cell::new(false) };
}

/// A thread of libomp's that is in a target task.
#[derive(Clone, Copy)]
struct Thread {
    libomp: &'static Libomp,
    functions: &'static Functions,
    id: ThreadId,
}

impl Thread {
    fn current() -> Self {
        let (libomp, functions) = symbols::get().zip(FUNCTIONS.get()).expect("both are found before a task is wrapped");
        Self { libomp, functions, id: libomp.thread_id() }
    }

    fn handle(self) -> Handle {
        (self.functions.handle_of_task)(self.id)
    }

    /// Only the helpers' team has global numbers that start at 1. Any other thread may be running an included task.
    fn is_helper(self) -> bool {
        self.id > 1 && (self.libomp.get_thread_num)() + 1 == self.id
    }

    /// Without the team's first thread, which runs no tasks.
    fn helpers(self) -> c_int {
        (self.libomp.get_num_threads)() - 1
    }

    /// Runs `work` as a task of the helpers' own team.
    fn in_own_task<T>(self, tiedness: Tiedness, work: impl FnOnce() -> T) -> T {
        let task = (self.functions.allocate_task)(&HERE, self.id, tiedness, size_of::<TaskHeader>(), 0, None);
        // SAFETY: the task is new. It begins and ends once, on this thread.
        unsafe { (self.functions.begin_included)(&HERE, self.id, task) };
        let result = work();
        // SAFETY: as above.
        unsafe { (self.functions.end_included)(&HERE, self.id, task) };
        result
    }

    /// Whether another task has run. libomp looks in this thread's deque, and in one other that it picks at random.
    fn yield_to_tasks(self) -> bool {
        HAS_SWITCHED.set(false);
        (self.functions.taskyield)(&HERE, self.id, 0);
        HAS_SWITCHED.replace(true)
    }
}

impl RunningTask {
    /// Calls `work` if the current task can end later than its entry function, and has no remainder yet.
    pub(crate) fn with<T>(work: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        // SAFETY: it is null unless `run` is below on the stack, and owns what it points at.
        let task = unsafe { RUNNING.replace(ptr::null()).as_ref() }?;
        let thread = Thread::current();
        // A cancelled task would be put back for ever, with no query.
        let can_be_cancelled = (thread.libomp.threads.get_cancellation)() != 0;
        (thread.handle() == task.handle && thread.is_helper() && thread.helpers() > 1 && !can_be_cancelled)
            .then(|| work(task))?
    }

    /// The task ends only when `remainder` has finished, which may be on another thread.
    pub(crate) fn end_after(&self, remainder: Box<dyn Remainder>) {
        self.remainder.set(Some(remainder));
    }
}

/// # Safety
/// The task must be the current one, and come from [`allocate`].
unsafe extern "C" fn run(id: ThreadId, task: *mut TaskHeader) -> i32 {
    let thread = Thread::current();
    let running = RunningTask { handle: thread.handle(), remainder: Cell::new(None) };
    // SAFETY: the handle is null or the current task's, and `allocate` stored the task's entry.
    unsafe {
        if running.handle.as_ref().is_some_and(|handle| !handle.is_null()) {
            // A libomp that was built without offloading makes no query.
            resume(running.handle);
            return 0;
        }
        let outer = RUNNING.replace(if running.handle.is_null() { ptr::null() } else { &raw const running });
        let result = ((*task.cast::<Header>()).entry)(id, task);
        RUNNING.set(outer);
        if let Some(remainder) = running.remainder.take() {
            *running.handle = finish_or_give_back(thread, remainder);
        }
        HAS_SWITCHED.set(true);
        result
    }
}

/// Goes on with a task that libomp took back.
///
/// # Safety
/// `handle` must be null, or the current task's.
pub(crate) unsafe fn resume(handle: Handle) {
    // SAFETY: only this module sets a handle, and always to such a box.
    unsafe {
        if handle.as_ref().is_some_and(|handle| !handle.is_null()) {
            let remainder = *Box::from_raw(handle.replace(ptr::null_mut()).cast::<Box<dyn Remainder>>());
            if remainder.is_ready() {
                remainder.finish();
            } else {
                *handle = finish_or_give_back(Thread::current(), remainder);
            }
            HAS_SWITCHED.set(true);
        }
    }
}

/// Gives the new value of the task's handle.
fn finish_or_give_back(thread: Thread, remainder: Box<dyn Remainder>) -> *mut c_void {
    // SAFETY: it is null unless this function is below on the stack, and owns what it points at.
    let below = unsafe { TOP.get().cast::<Waiting<'_>>().as_ref() };
    let waiting = Waiting { remainder: &*remainder, below };
    let outer = TOP.replace((&raw const waiting).cast());
    // libomp ignores a yield in a task that serial code has made.
    let next = thread.in_own_task(Tiedness::Tied, || waiting.run_other_tasks(thread));
    TOP.set(outer);
    match next {
        Next::GiveBack => {
            // With `mutexinoutset` it may land between tasks that wait for its lock. Another helper looks past those only
            // once the team has made an untied task.
            thread.in_own_task(Tiedness::Untied, || {});
            return Box::into_raw(Box::new(remainder)).cast();
        }
        Next::Finish => remainder.finish(),
        Next::Block(_permit) => remainder.finish(),
    }
    ptr::null_mut()
}

enum Next {
    Finish,
    /// Wait for the device as a blocking construct does, which takes the fewest calls to its driver.
    Block(BlockPermit),
    GiveBack,
}

impl Waiting<'_> {
    /// Among this task and those below it. The oldest is the likeliest.
    fn has_any_ready(&self) -> bool {
        self.below.is_some_and(Self::has_any_ready) || self.remainder.is_ready()
    }

    fn run_other_tasks(&self, thread: Thread) -> Next {
        // The tasks that follow one that has just ended are in this thread's deque, and no other helper is woken for them.
        if !thread.yield_to_tasks()
            && self.below.is_none()
            && let Some(permit) = BlockPermit::take(thread)
        {
            return Next::Block(permit);
        }
        let mut idle_since = Instant::now();
        loop {
            if self.remainder.is_ready() {
                return Next::Finish;
            }
            if self.below.is_some_and(Self::has_any_ready) {
                return Next::GiveBack;
            }
            if (0..thread.helpers()).any(|_| thread.yield_to_tasks()) {
                idle_since = Instant::now();
            } else {
                pause(idle_since.elapsed());
            }
        }
    }
}

/// As a blocking construct does by default: sleeps start after a while, and stay a small part of the wait.
fn pause(waited: Duration) {
    const SPIN: Duration = Duration::from_millis(1);
    const PAUSES_PER_WAIT: u32 = 64;
    const LONGEST_PAUSE: Duration = Duration::from_millis(1);
    if waited < SPIN {
        std::thread::yield_now();
    } else {
        std::thread::sleep((waited / PAUSES_PER_WAIT).min(LONGEST_PAUSE));
    }
}

/// At most half of the helpers may block, so that the others are there for new tasks.
struct BlockPermit;

static BLOCKED: AtomicI32 = AtomicI32::new(0);

impl BlockPermit {
    fn take(thread: Thread) -> Option<Self> {
        let (before, permit) = (BLOCKED.fetch_add(1, Ordering::Relaxed), Self);
        (before < thread.helpers() / 2).then_some(permit)
    }
}

impl Drop for BlockPermit {
    fn drop(&mut self) {
        BLOCKED.fetch_sub(1, Ordering::Relaxed);
    }
}
