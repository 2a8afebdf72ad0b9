//! The thread that serves the channels whose kernels may be running.
//!
//! A kernel cannot wake it, so it polls: without a pause just after a call, and ever more rarely after that. One thread
//! serves all devices, so that the program's host functions run one at a time, as on LLVM.

use crate::channel::Channel;
use frontend::sync::{Mutex, lock};
use host_process::thread::{with_kernel_stack, without_signals};
use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// It polls without sleeping for this long after a call.
const SPIN_TIME: Duration = Duration::from_micros(200);
/// Then it sleeps for this share of the time since, which is the most that it adds to a kernel's time.
const SLEEP_DIVISOR: u32 = 8;
const MAX_SLEEP: Duration = Duration::from_millis(1);
/// It goes on polling for this long after the last kernel, so that a loop of launches need not wake it each time.
const LINGER_TIME: Duration = Duration::from_millis(10);

struct Server {
    thread: Option<Thread>,
    /// Each with the number of its [`Watch`]es.
    watched: Vec<(Arc<Channel>, usize)>,
    launches: u64,
}

static SERVER: Mutex<Server> = Mutex::new(Server { thread: None, watched: Vec::new(), launches: 0 });

thread_local!(static IS_SERVER: Cell<bool> = const { Cell::new(false) });

pub(crate) fn is_this_thread() -> bool {
    IS_SERVER.get()
}

/// Starts the thread, unless there is one. It lasts as long as the process, as a driver's do.
pub(crate) fn start() -> io::Result<()> {
    if lock(&SERVER).thread.is_some() {
        return Ok(());
    }
    // Threads may race to start it, and the losers' end at once.
    let is_chosen = || lock(&SERVER).thread.get_or_insert_with(thread::current).id() == thread::current().id();
    let started = spawn(move || {
        if is_chosen() {
            run(|| true, thread::park);
        }
    })?;
    lock(&SERVER).thread.get_or_insert(started);
    Ok(())
}

fn spawn(work: impl FnOnce() + Clone + Send + 'static) -> io::Result<Thread> {
    let spawn = |bytes| thread::Builder::new().name("offload-rpc".to_owned()).stack_size(bytes).spawn(work.clone());
    Ok(without_signals(|| with_kernel_stack(spawn))?.thread().clone())
}

/// `rest` is for when no kernel has run for a while.
fn run(goes_on: impl Fn() -> bool, rest: fn()) {
    IS_SERVER.set(true);
    let (mut channels, mut launches) = (Vec::new(), 0);
    let [mut last_call, mut last_kernel] = [Instant::now(); 2];
    while goes_on() {
        let server = lock(&SERVER);
        channels.extend(server.watched.iter().map(|(channel, _)| Arc::clone(channel)));
        if std::mem::replace(&mut launches, server.launches) != launches || !channels.is_empty() {
            last_kernel = Instant::now();
        }
        drop(server);
        if channels.drain(..).filter(|channel| channel.poll()).count() > 0 {
            last_call = Instant::now();
        } else if last_kernel.elapsed() > LINGER_TIME {
            rest();
            last_call = Instant::now();
        } else {
            match last_call.elapsed() {
                idle if idle < SPIN_TIME => thread::yield_now(),
                idle => thread::sleep(MAX_SLEEP.min(idle / SLEEP_DIVISOR)),
            }
        }
    }
}

/// The server polls a channel while there is one of these for it.
pub(crate) struct Watch(Arc<Channel>);

impl Watch {
    pub(crate) fn new(channel: &Arc<Channel>) -> Self {
        let mut server = lock(&SERVER);
        match server.watched.iter_mut().find(|(each, _)| Arc::ptr_eq(each, channel)) {
            Some((_, count)) => *count += 1,
            None => server.watched.push((Arc::clone(channel), 1)),
        }
        server.launches += 1;
        server.thread.as_ref().expect("a connection starts the server").unpark();
        Self(Arc::clone(channel))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        lock(&SERVER).watched.retain_mut(|(channel, count)| {
            *count -= usize::from(Arc::ptr_eq(channel, &self.0));
            *count > 0
        });
    }
}

/// A second thread, which serves while a host function on the first waits for a kernel of its own.
pub(crate) struct SecondThread(Arc<AtomicBool>);

impl SecondThread {
    pub(crate) fn start() -> io::Result<Self> {
        let is_needed = Arc::new(AtomicBool::new(true));
        let theirs = Arc::clone(&is_needed);
        spawn(move || run(|| theirs.load(Ordering::Relaxed), thread::yield_now))?;
        Ok(Self(is_needed))
    }
}

impl Drop for SecondThread {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}
