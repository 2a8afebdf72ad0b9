//! Lets one thread at a time do slow work that calls out to tools and constructors, which may call back.
//!
//! That work needs the dynamic loader's lock. A library's constructor runs under that lock and may offload, so it could
//! wait here for a thread that is waiting for it. A gate sees that, and lets the constructor's thread through.

use crate::loader;
use crate::sync::{Mutex, Signal, lock};
use host_process::fork::Generation;
use std::time::Duration;

/// How often a waiting thread looks at what the occupant is waiting for.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Occupant {
    thread: libc::pid_t,
    /// A child has none of its parent's other threads.
    generation: Generation,
}

/// A lock that its holder may come to again.
#[derive(Default)]
pub struct Gate {
    occupant: Mutex<Option<Occupant>>,
    is_free: Signal,
}

/// What to do if the occupant cannot go on until this thread does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfStuck {
    /// The same as if the occupant had come back here itself.
    GoWithout,
    /// Do the work meanwhile. The occupant is at some call to the loader, and must cope with finding it done.
    Overtake,
}

impl Gate {
    /// An open gate.
    pub const fn new() -> Self {
        Self { occupant: Mutex::new(None), is_free: Signal::new() }
    }

    /// Waits for other threads to leave, and runs `work`. Gives `None` at once if this thread is inside already.
    pub fn pass<T>(&self, if_stuck: IfStuck, work: impl FnOnce() -> T) -> Option<T> {
        let me = Occupant { thread: host_process::thread::id(), generation: Generation::current() };
        let (mut occupant, mut has_waited) = (lock(&self.occupant), false);
        let overtaken = loop {
            match occupant.filter(|other| other.generation == me.generation) {
                None => break None,
                Some(other) if other == me => return None,
                Some(other) if has_waited && loader::is_waiting_for(other.thread, me.thread) => match if_stuck {
                    IfStuck::GoWithout => return None,
                    IfStuck::Overtake => break Some(other),
                },
                Some(_) => (occupant, has_waited) = (self.is_free.wait(occupant, PATIENCE), true),
            }
        };
        *occupant = Some(me);
        drop(occupant);
        let _postponed = crate::cancel::postpone();
        let result = work();
        *lock(&self.occupant) = overtaken;
        self.is_free.raise();
        Some(result)
    }
}
