//! Joins a process's events into what threads called, what devices did, and how much memory they held.

use crate::Result;
use crate::run::Process;
use offload_trace::{Activity, Event, Flags, Interval, Language, Phase, SiteId, Thread, Timed};
use rustc_hash::FxHashMap;

/// No runtime nests this deep, so more would be begins whose ends are missing.
pub(crate) const MAX_DEPTH: usize = 32;
/// How many events come between two calls of [`Observer::settle`].
const SETTLE_INTERVAL: u64 = 1 << 16;

/// A construct or operation as its thread saw it, from its begin to its end.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    /// Its first event. If that had no place, this has its construct's. An allocation has its address once it has ended.
    pub(crate) event: Event,
    pub(crate) thread: Thread,
    /// How many calls it is inside.
    pub(crate) depth: u8,
    /// The outermost call's activity, and its place.
    pub(crate) root: (Activity, SiteId),
    pub(crate) begin: u64,
    /// Unique within the process.
    pub(crate) serial: u64,
}

/// Receives each thread's calls in order, properly nested.
pub(crate) trait Observer {
    fn enter(&mut self, _: &Call) -> Result<()> {
        Ok(())
    }

    fn leave(&mut self, call: &Call, end: u64) -> Result<()>;

    /// A device did the copy or kernel of `call`. This comes once for each, before or after `leave`.
    fn work(&mut self, call: &Call, time: Interval) -> Result<()>;

    /// A device now holds this many bytes.
    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()>;

    /// The hash of a transfer has come, at some time after its `enter`.
    fn hash(&mut self, _: &Event) {}

    /// No work that is still to be reported starts before `time`.
    fn settle(&mut self, _time: u64) {}
}

/// What is known of a process once all its events are read.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) events: u64,
    pub(crate) span: Interval,
    /// The innermost call of each thread that was in one.
    pub(crate) unfinished: Vec<Call>,
}

#[derive(Default)]
struct Memory {
    sizes: FxHashMap<u64, u64>,
    total: u64,
}

impl Memory {
    fn allocate(&mut self, address: u64, bytes: u64) {
        let replaced = self.sizes.insert(address, bytes).unwrap_or(0);
        self.total = self.total.saturating_sub(replaced).saturating_add(bytes);
    }

    fn free(&mut self, address: u64) {
        self.total = self.total.saturating_sub(self.sizes.remove(&address).unwrap_or(0));
    }
}

struct Replay<'a, O> {
    observer: &'a mut O,
    stacks: Vec<Vec<Call>>,
    /// Calls whose device times are to come, each with its end, if that has come.
    awaited: FxHashMap<(Language, u64), (Call, u64)>,
    memory: FxHashMap<i32, Memory>,
    outcome: Outcome,
}

pub(crate) fn replay(process: Process<'_>, observer: &mut impl Observer) -> Result<Outcome> {
    let mut replay = Replay {
        observer,
        stacks: Vec::new(),
        awaited: FxHashMap::default(),
        memory: FxHashMap::default(),
        outcome: Outcome::default(),
    };
    process.read(|timed| replay.step(timed))?;
    replay.finish()
}

impl<O: Observer> Replay<'_, O> {
    #[inline]
    fn step(&mut self, timed: &Timed) -> Result<()> {
        let Timed { time, stream, ref event, .. } = *timed;
        // A hash is the recorder's own work, so it is not counted as an event.
        if event.phase == Phase::Hashed {
            self.observer.hash(event);
            return Ok(());
        }
        if self.outcome.events == 0 {
            self.outcome.span.start = time;
        }
        (self.outcome.events, self.outcome.span.end) = (self.outcome.events + 1, time);
        if self.outcome.events.is_multiple_of(SETTLE_INTERVAL) {
            self.settle(time);
        }
        if self.stacks.len() <= stream {
            self.stacks.resize_with(stream + 1, Vec::new);
        }
        match event.phase {
            Phase::Begin => self.begin(timed),
            Phase::Instant => self.begin(timed).and_then(|()| self.end(timed)),
            Phase::End => self.end(timed),
            Phase::Hashed => Ok(()),
            Phase::Executed => match self.awaited.remove(&(event.language, event.id)) {
                Some((call, _)) => self.observer.work(&call, event.execution),
                None => Ok(()),
            },
        }
    }

    fn settle(&mut self, now: u64) {
        // Looking through a deep queue again and again would take quadratic time.
        if self.awaited.capacity() as u64 <= SETTLE_INTERVAL {
            let open = self.stacks.iter().flatten().chain(self.awaited.values().map(|(call, _)| call));
            self.observer.settle(open.map(|call| call.begin).min().unwrap_or(now));
        } else if self.awaited.len() < self.awaited.capacity() / 8 {
            self.awaited.shrink_to_fit();
        }
    }

    #[inline]
    fn begin(&mut self, timed: &Timed) -> Result<()> {
        if self.stacks[timed.stream].len() == MAX_DEPTH {
            self.unwind(timed.stream, 0, timed.time)?;
        }
        let (stack, mut event) = (&mut self.stacks[timed.stream], timed.event);
        let root = stack.first().map_or((event.activity, event.site), |outer| outer.root);
        if event.site == SiteId::NONE {
            event.site = root.1;
        }
        let (depth, serial) = (stack.len() as u8, self.outcome.events);
        let call = Call { event, thread: timed.thread, depth, root, begin: timed.time, serial };
        stack.push(call);
        if event.flags.contains(Flags::TIMED) && event.activity.is_queued() {
            self.awaited.insert((event.language, event.id), (call, timed.time));
        }
        // Another thread may allocate the same address before the free returns, so it counts from its begin.
        if event.activity == Activity::Free {
            let memory = self.memory.entry(event.device).or_default();
            memory.free(event.address);
            self.observer.memory(event.device, timed.time, memory.total)?;
        }
        self.observer.enter(&call)
    }

    #[inline]
    fn end(&mut self, timed: &Timed) -> Result<()> {
        let Timed { time, stream, ref event, .. } = *timed;
        let is_its_begin = |call: &Call| (call.event.language, call.event.activity) == (event.language, event.activity);
        let Some(depth) = self.stacks[stream].iter().rposition(is_its_begin) else { return Ok(()) };
        let call = &mut self.stacks[stream][depth].event;
        if call.activity == Activity::Allocate {
            let memory = self.memory.entry(call.device).or_default();
            if event.address != 0 {
                call.address = event.address;
                memory.allocate(call.address, call.bytes);
            }
            self.observer.memory(call.device, time, memory.total)?;
        }
        self.unwind(stream, depth, time)
    }

    /// Ends a thread's calls until it is in only `depth` of them.
    #[inline]
    fn unwind(&mut self, stream: usize, depth: usize, end: u64) -> Result<()> {
        let stack = &mut self.stacks[stream];
        for call in stack[depth..].iter().rev() {
            self.observer.leave(call, end)?;
            if call.event.activity.is_queued() && !call.event.flags.contains(Flags::TIMED) {
                self.observer.work(call, Interval { start: call.begin, end })?;
            } else if call.event.activity.is_queued()
                && let Some((_, own_end)) = self.awaited.get_mut(&(call.event.language, call.event.id))
            {
                *own_end = end;
            }
        }
        stack.truncate(depth);
        Ok(())
    }

    /// Ends the calls that are still open. Work with no device times gets those of its call.
    fn finish(mut self) -> Result<Outcome> {
        for stream in 0..self.stacks.len() {
            self.outcome.unfinished.extend(self.stacks[stream].last());
            self.unwind(stream, 0, self.outcome.span.end)?;
        }
        let mut untimed = Vec::from_iter(self.awaited.into_values());
        untimed.sort_by_key(|(call, _)| call.serial);
        for (call, end) in untimed {
            self.observer.work(&call, Interval { start: call.begin, end })?;
        }
        Ok(self.outcome)
    }
}
