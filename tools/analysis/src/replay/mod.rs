//! Joins a process's events into what threads called, what devices did, and how much memory they held.

mod annotations;
mod end;
mod memory;
mod observer;
mod origins;
mod queues;
mod ranges;
mod selected;

pub(crate) use observer::{Call, Hidden, Issue, Observer, Progress, Range, RangeKind, Stack};
pub(crate) use ranges::{MAX_OPEN_RANGES, Scope, Scopes};

use crate::Result;
use crate::run::Process;
use memory::{Memory, Release};
use offload_trace::{Activity, Entry, Flags, Geometry, Interval, Language, NameId, Phase, SiteId, Timed};
use origins::Origins;
use queues::Queues;
use ranges::Ranges;
use rustc_hash::{FxHashMap, FxHashSet};
use selected::Selected;

/// No runtime nests this deep, so more would be begins whose ends are missing.
pub(crate) const MAX_DEPTH: usize = 32;
/// How many events come between two calls of [`Observer::settle`].
const SETTLE_INTERVAL: u64 = 1 << 16;

/// What is known of a process once all its events are read.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) events: u64,
    /// From its first record to its last, or to the cut.
    pub(crate) span: Interval,
    /// When it was last known to be alive, if it did not reach its end.
    pub(crate) cut: Option<u64>,
    /// Each thread's last construct or routine, unless events are lost. If that is unfinished, it comes with the
    /// innermost call in it.
    pub(crate) last_calls: Vec<LastCall>,
    /// The frees whose calls have been told, and whose queues have not reached them.
    pub(crate) unreleased: Vec<Call>,
    /// How many deferred constructs were issued and never began.
    pub(crate) unstarted_tasks: u64,
    pub(crate) device_names: FxHashMap<i32, NameId>,
    pub(crate) scopes: Scopes,
    /// How many ranges were left out because too many were open.
    pub(crate) dropped_ranges: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct LastCall {
    pub(crate) outermost: Call,
    /// `None` if the thread had left it.
    pub(crate) innermost: Option<Call>,
}

#[derive(Default)]
struct StreamState {
    stack: Vec<Call>,
    last_call: Option<Call>,
    /// Its last event and the time of that, if it was one of OMPT's for a device or its code.
    last_step: Option<(Activity, u64)>,
    /// The task that its next construct belongs to.
    task: Option<(Issue, Scope)>,
}

impl StreamState {
    /// OMPT gives only the moment at which code has been loaded or a device finalised. Where one such step directly
    /// follows another, the time between them is the later one's, and not the program's.
    #[inline]
    fn start_of(&mut self, timed: &Timed, process: Process<'_>) -> u64 {
        use Activity::{Finalize, Initialize, Load, Shutdown, Unload};
        let (event, last) = (&timed.event, self.last_step.take());
        if !event.activity.is_lifecycle() || event.language != Language::OpenMp || !self.stack.is_empty() {
            return timed.time;
        }
        // Other runtimes start all devices with the program, long before they load code.
        let is_used_now = || process.name(event.name).is_some_and(|name| is_ours(&name.text));
        self.last_step = (event.activity != Initialize || is_used_now()).then_some((event.activity, timed.time));
        match (last, event.activity) {
            (Some((Initialize | Load, time)), Load) | (Some((Finalize, time)), Unload | Finalize | Shutdown) => time,
            _ => timed.time,
        }
    }
}

struct Replay<'a, O> {
    process: Process<'a>,
    observer: &'a mut O,
    streams: Vec<StreamState>,
    queues: Queues,
    memory: Memory,
    /// Only if callers were recorded.
    origins: Option<Origins>,
    /// Releases whose own times are to come.
    releases: FxHashMap<(Language, u64), Release>,
    ranges: Ranges,
    /// Tasks that have not started, by id.
    tasks: FxHashMap<u64, (Issue, Scope)>,
    paused_since: Option<u64>,
    /// When a pause last ended.
    resumed: Option<u64>,
    /// The time of the last [`Observer::settle`].
    settled: u64,
    /// When each language last finalised each device, after which tools hear nothing of its work.
    finalized: FxHashMap<(Language, i32), u64>,
    /// The devices that run their work long after its call.
    gpus: Vec<i32>,
    /// `None` before the first record.
    start: Option<u64>,
    outcome: Outcome,
}

/// Tells `observer` of the part of the process that is selected.
pub(crate) fn replay(process: Process<'_>, observer: &mut impl Observer) -> Result<Outcome> {
    let selection = process.selection();
    if selection.is_all() {
        return replay_all(process, observer, FxHashSet::default());
    }
    let names = selection.names(process);
    let mut selected = Selected::new(observer, selection.window(), names.as_ref());
    let mut outcome = replay_all(process, &mut selected, names.clone().unwrap_or_default())?;
    outcome.unreleased.retain(|call| selected.has(call));
    selected.finish(outcome.span.end)?;
    Ok(outcome)
}

fn replay_all(process: Process<'_>, observer: &mut impl Observer, selected: FxHashSet<NameId>) -> Result<Outcome> {
    let mut replay = Replay {
        process,
        observer,
        streams: Vec::new(),
        queues: Queues::default(),
        memory: Memory::default(),
        releases: FxHashMap::default(),
        ranges: Ranges::new(process.trace().process().id, selected),
        origins: Origins::if_wanted(process),
        tasks: FxHashMap::default(),
        paused_since: None,
        resumed: None,
        settled: 0,
        finalized: FxHashMap::default(),
        gpus: Vec::new(),
        start: None,
        outcome: Outcome::default(),
    };
    process.read(|entry| match entry {
        Entry::Event(timed) => replay.step(timed),
        Entry::Annotation(annotated) => replay.annotate(annotated),
    })?;
    replay.finish()
}

/// By its description: this runtime's starts with the driver, and LLVM's with the architecture.
fn is_gpu(description: &str) -> bool {
    ["cuda", "hip", "sm_", "gfx"].iter().any(|kind| description.starts_with(kind))
}

fn is_ours(description: &str) -> bool {
    ["cpu", "isolated", "cuda", "hip"].iter().any(|kind| description.starts_with(kind))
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
        self.move_to(time, stream);
        self.outcome.events += 1;
        if self.outcome.events.is_multiple_of(SETTLE_INTERVAL) {
            self.settle(time)?;
        }
        match event.phase {
            Phase::Begin => self.begin(timed),
            Phase::Instant => self.begin(timed).and_then(|()| self.end(timed)),
            Phase::End => self.end(timed),
            Phase::Hashed => Ok(()),
            Phase::Executed => self.execute(timed),
        }
    }

    #[inline]
    fn move_to(&mut self, time: u64, stream: usize) {
        let start = *self.start.get_or_insert_with(|| {
            self.observer.start(time);
            time
        });
        self.outcome.span = Interval { start, end: time };
        if self.streams.len() <= stream {
            self.streams.resize_with(stream + 1, StreamState::default);
        }
    }

    fn settle(&mut self, now: u64) -> Result<()> {
        self.tell_pause(now)?;
        if let Some(oldest) = self.queues.oldest(now, SETTLE_INTERVAL as usize) {
            let open = self.streams.iter().filter_map(|stream| stream.stack.first());
            self.settled = open.map(|call| call.begin).fold(oldest, u64::min);
            self.observer.settle(self.settled);
        }
        Ok(())
    }

    #[inline]
    fn begin(&mut self, timed: &Timed) -> Result<()> {
        if self.streams[timed.stream].stack.len() == MAX_DEPTH {
            self.unwind(timed.stream, 0, timed.time)?;
        }
        let (stream, mut event, thread) = (&mut self.streams[timed.stream], timed.event, timed.thread);
        let task = stream.task.take_if(|_| stream.stack.is_empty() && !event.activity.is_lifecycle());
        let (root, scope) = match (stream.stack.first(), task) {
            (Some(outer), _) => (outer.root, outer.scope),
            (None, Some((_, scope))) => ((event.activity, event.site), scope),
            (None, None) => ((event.activity, event.site), self.ranges.scope(thread.id)),
        };
        if event.site == SiteId::NONE {
            event.site = root.1;
        }
        let (depth, serial, begin) =
            (stream.stack.len() as u8, self.outcome.events, stream.start_of(timed, self.process));
        let (progress, geometry) = (Progress::Done, Geometry::default());
        let root_serial = stream.stack.first().map_or(serial, |outer| outer.serial);
        let origin = self.origins.as_mut().map_or(SiteId::NONE, |origins| origins.of(&event));
        let call = Call { event, thread, depth, root, begin, serial, root_serial, origin, scope, progress, geometry };
        stream.stack.push(call);
        match event.activity {
            Activity::Free => self.free(&call)?,
            Activity::Wait if event.queue.is_some() => self.queues.hold(&call),
            Activity::Finalize => _ = self.finalized.insert((event.language, event.device), timed.time),
            Activity::Initialize => self.initialize(event.device, event.name),
            _ if call.is_submission() => self.queues.submit(&call),
            _ => {}
        }
        self.observer.enter(&call)?;
        task.map_or(Ok(()), |(issue, _)| self.observer.issued(&call, issue))
    }

    #[cold]
    fn initialize(&mut self, device: i32, name: NameId) {
        let Some(description) = self.process.name(name) else { return };
        if !self.outcome.device_names.contains_key(&device) && is_gpu(&description.text) {
            self.gpus.push(device);
        }
        self.outcome.device_names.entry(device).or_insert(name);
    }

    /// Without times of its own, a release is done when the work ahead of it is. If there is none, it counts from its
    /// begin, since another thread may allocate the same address before it returns.
    #[inline]
    fn free(&mut self, call: &Call) -> Result<()> {
        let (event, block) = (&call.event, (call.event.device, call.event.address));
        if event.flags.contains(Flags::TIMED) {
            self.releases.insert((event.language, event.id), self.memory.queue_free(call));
        } else if let Some(ahead) = self.queues.ahead_of(call) {
            ahead.releases.push(self.memory.queue_free(call));
        } else {
            self.memory.free(block, call.begin, self.observer)?;
        }
        Ok(())
    }

    #[inline]
    fn execute(&mut self, Timed { event, .. }: &Timed) -> Result<()> {
        if let Some(done) = self.queues.complete(event) {
            self.observer.work(&done.call, event.execution)?;
            for release in done.releases {
                self.memory.release(release, event.execution.end, self.observer)?;
            }
        } else if let Some(release) = self.releases.remove(&(event.language, event.id)) {
            self.memory.release(release, event.execution.start, self.observer)?;
        }
        Ok(())
    }

    #[inline]
    fn end(&mut self, timed: &Timed) -> Result<()> {
        let Timed { time, stream, ref event, .. } = *timed;
        let is_its_begin = |call: &Call| (call.event.language, call.event.activity) == (event.language, event.activity);
        let Some(depth) = self.streams[stream].stack.iter().rposition(is_its_begin) else { return Ok(()) };
        let call = &mut self.streams[stream].stack[depth].event;
        if call.activity == Activity::Allocate {
            if event.address != 0 {
                call.address = event.address;
                if let Some(origins) = &mut self.origins {
                    origins.allocate(call);
                }
            }
            self.memory.allocate((call.device, event.address), call.bytes, time, self.observer)?;
        }
        self.unwind(stream, depth, time)
    }

    /// Ends a thread's calls until it is in only `depth` of them.
    #[inline]
    fn unwind(&mut self, stream: usize, depth: usize, end: u64) -> Result<()> {
        let StreamState { stack, last_call, .. } = &mut self.streams[stream];
        for call in stack[depth..].iter_mut().rev() {
            let is_own_work = call.event.activity.is_queued() && !call.is_submission();
            if is_own_work && call.progress == Progress::Done && self.gpus.contains(&call.event.device) {
                call.progress = Progress::Submitted;
            }
            let end = if call.progress == Progress::Unconfirmed { call.begin } else { end };
            self.observer.leave(call, end)?;
            if is_own_work {
                self.observer.work(call, Interval { start: call.begin, end })?;
            }
        }
        if depth == 0 && stack.first().is_some_and(|call| !call.event.activity.is_lifecycle()) {
            *last_call = stack.first().copied();
        }
        stack.truncate(depth);
        Ok(())
    }
}
