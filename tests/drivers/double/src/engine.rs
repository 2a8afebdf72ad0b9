//! Runs each stream's work on a thread of its own, as late as a correct caller allows.

use crate::call::IS_IN_CALLBACK;
use crate::objects::{Handle, Point, Work};
use crate::output;
use crate::state::{Locked, PROGRESS, STATE, State};
use crate::status::{Failure, Result, SUCCESS, die};
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a host function is held back. The caller may be waiting for it in a way that the driver cannot see.
pub(crate) const HOST_FUNCTION_DELAY: Duration = Duration::from_millis(3);
/// The same for a kernel, which the host or another kernel may be waiting for through memory.
pub(crate) const KERNEL_DELAY: Duration = Duration::from_secs(1);
/// A query says "not ready" this many times before it starts the work.
const NOT_READY_ANSWERS: u32 = 2;
/// A host function may be waiting for a thread that polls or exits, so these do not wait for ever.
const QUERY_TIMEOUT: Duration = Duration::from_millis(20);
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

/// The documents let a driver run host functions one at a time, whatever their streams.
static CALLBACK_LOCK: Mutex<()> = Mutex::new(());

pub(crate) fn is_done(state: &State, point: Point) -> bool {
    state.streams.0[&point.stream].done >= point.count
}

pub(crate) fn start(state: &mut State, point: Point) {
    let stream = state.streams.0.get_mut(&point.stream).expect("streams stay in the table");
    if stream.wanted < point.count {
        stream.wanted = point.count;
        wake(state, point.stream);
    }
}

pub(crate) fn start_within(state: &mut State, point: Point, delay: Duration) {
    let deadline = &mut state.streams.0.get_mut(&point.stream).expect("streams stay in the table").deadline;
    let time = Instant::now() + delay;
    *deadline = Some((deadline.map_or(time, |deadline| deadline.0.min(time)), point.count));
    wake(state, point.stream);
}

fn wake(state: &mut State, handle: Handle) {
    let stream = state.streams.0.get_mut(&handle).expect("streams stay in the table");
    if !std::mem::replace(&mut stream.has_engine, true) {
        let thread = std::thread::Builder::new().name("double".to_owned()).stack_size(16 << 20);
        thread
            .spawn(move || run_stream(handle))
            .unwrap_or_else(|error| die(&format!("cannot start a stream: {error}")));
    }
    stream.requests.notify_one();
}

pub(crate) fn finish(state: &mut Locked, point: Point) {
    start(state, point);
    PROGRESS.wait_while(state, |state| !is_done(state, point));
}

pub(crate) fn poll(state: &mut Locked, point: Point) -> bool {
    if is_done(state, point) {
        return true;
    }
    let stream = state.streams.0.get_mut(&point.stream).expect("streams stay in the table");
    stream.not_ready_answers += 1;
    if stream.not_ready_answers <= NOT_READY_ANSWERS {
        return false;
    }
    stream.not_ready_answers = 0;
    start(state, point);
    PROGRESS.wait_while_for(state, |state| !is_done(state, point), QUERY_TIMEOUT);
    is_done(state, point)
}

fn ends(state: &State, is_chosen: impl Fn(Handle) -> bool) -> Vec<Point> {
    let chosen = state.streams.0.iter().filter(|(_, stream)| is_chosen(stream.context));
    chosen.map(|(&stream, found)| Point { stream, count: found.submitted }).collect()
}

pub(crate) fn finish_context(state: &mut Locked, context: Handle) {
    for end in ends(state, |owner| owner == context) {
        finish(state, end);
    }
}

/// Work that nobody waits for still runs, so that its rules are checked and the log has it.
pub(crate) fn finish_at_exit(state: &mut Locked) {
    let deadline = Instant::now() + EXIT_TIMEOUT;
    for end in ends(state, |_| true) {
        start(state, end);
        PROGRESS.wait_while_until(state, |state| !is_done(state, end), deadline);
    }
}

fn run_stream(handle: Handle) {
    let mut state = STATE.lock();
    let requests = Arc::clone(&state.streams.0[&handle].requests);
    loop {
        let stream = state.streams.0.get_mut(&handle).expect("streams stay in the table");
        if let Some((_, count)) = stream.deadline.take_if(|deadline| deadline.0 <= Instant::now()) {
            stream.wanted = stream.wanted.max(count);
        }
        if stream.done < stream.wanted {
            let (work, context) = (stream.queue.pop_front().expect("wanted work was submitted"), stream.context);
            if let Err(Failure::Broken(_, message)) = execute(&mut state, context, work) {
                die(&format!("when the stream got to it: {message}"));
            }
            state.streams.0.get_mut(&handle).expect("streams stay in the table").done += 1;
            PROGRESS.notify_all();
        } else if let Some((time, _)) = stream.deadline {
            requests.wait_until(&mut state, time);
        } else if stream.is_closed {
            return;
        } else {
            requests.wait(&mut state);
        }
    }
}

fn execute(state: &mut Locked, context: Handle, work: Work) -> Result {
    let fault = state.contexts.get(context)?.fault;
    match work {
        Work::Wait(point) => finish(state, point),
        Work::Record(time) => _ = time.set(Instant::now()),
        Work::Callback(callback, stream, data) => {
            // SAFETY: the caller gave this function for this data.
            on_host(state, || unsafe { callback(stream, fault.unwrap_or(SUCCESS), data) });
        }
        _ if fault.is_some() => {}
        // SAFETY: the caller gave this function for this data.
        Work::HostFunction(function, data) => on_host(state, || unsafe { function(data) }),
        Work::Free(address) => state.release_block(address),
        Work::Copy(transfer) => transfer.execute(state)?,
        Work::Launch(launch) => launch.execute(state)?,
    }
    Ok(())
}

fn on_host(state: &mut Locked, function: impl FnOnce()) {
    MutexGuard::unlocked(state, || {
        let _guard = CALLBACK_LOCK.lock();
        output::flush();
        IS_IN_CALLBACK.set(true);
        function();
        IS_IN_CALLBACK.set(false);
    });
}
