//! Adds up one process's calls and work, by the trace's numbers for names and places.

use super::Detail;
use super::amounts::{Amount, CallSums, Launches, Work};
use super::busy::Busy;
use super::division::Layers;
use super::gaps::{Gaps, Side};
use crate::Result;
use crate::advice::Advisor;
use crate::lanes;
use crate::replay::{Call, Hidden, Observer, Progress, Range, RangeKind, Scope, Stack};
use crate::run::Process;
use offload_trace::{Activity, Contents, Event, Interval, Language, NameId, Phase, SiteId, Thread};
use rustc_hash::FxHashMap;

/// Beyond this many keys, unnamed data is no longer told apart by its size.
const MAX_KEYS: usize = 1 << 16;

/// What a slot counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Counted {
    /// The outermost call itself.
    Construct,
    Operation(Activity),
    /// An operation of which only the submission was timed.
    Submission(Activity),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) language: Language,
    pub(super) root: (Activity, SiteId),
    pub(super) counted: Counted,
    pub(super) name: NameId,
    /// The size of data that has no name.
    pub(super) size: u64,
    /// Where its data was allocated, if callers were recorded.
    pub(super) origin: SiteId,
    pub(super) device: i32,
}

pub(super) struct Slot {
    pub(super) key: Key,
    pub(super) amount: Amount,
    pub(super) launches: Launches,
}

pub(super) struct DeviceTally {
    /// From its first event to its last.
    pub(super) in_use: Interval,
    pub(super) busy: Busy,
    pub(super) gaps: Gaps,
    pub(super) peak_memory: u64,
    pub(super) memory: u64,
}

#[derive(Default)]
pub(super) struct RangeTally {
    pub(super) sums: CallSums,
    /// How many of its name are open, and since when, by a clock that stands still in a pause.
    open: (u32, u64),
}

pub(crate) struct Tally {
    pub(super) detail: Detail,
    numbers: FxHashMap<Key, u32>,
    pub(super) slots: Vec<Slot>,
    pub(super) devices: FxHashMap<i32, DeviceTally>,
    pub(super) layers: Layers,
    pub(super) ranges: FxHashMap<NameId, RangeTally>,
    /// When each open range began, by that clock too.
    range_begins: FxHashMap<(Stack, u8), u64>,
    pub(super) scopes: FxHashMap<Scope, Work>,
    /// The last stretch that was hidden.
    pub(super) last_hidden: Option<(Hidden, Interval)>,
    /// Only for all of a process that was recorded for advice.
    pub(super) advisor: Option<Advisor>,
}

impl Tally {
    pub(crate) fn new(process: Process<'_>, detail: Detail) -> Self {
        let has_advice = process.trace().process().contents == Contents::Hashed && process.selection().is_all();
        Self {
            detail,
            numbers: FxHashMap::default(),
            slots: Vec::new(),
            devices: FxHashMap::default(),
            layers: Layers::default(),
            ranges: FxHashMap::default(),
            range_begins: FxHashMap::default(),
            scopes: FxHashMap::default(),
            last_hidden: None,
            advisor: has_advice.then(|| Advisor::new(detail)),
        }
    }

    /// The slot that a thread's call belongs to: that of its operation, or else that of its construct.
    #[inline]
    pub(crate) fn slot_of_call(&mut self, call: &Call) -> u32 {
        let activity = call.event.activity;
        if activity.is_queued() || matches!(activity, Activity::Allocate | Activity::Free) {
            self.slot_of_work(call)
        } else {
            self.slot(call, Counted::Construct)
        }
    }

    #[inline]
    pub(crate) fn slot_of_work(&mut self, call: &Call) -> u32 {
        let counted = if call.progress == Progress::Submitted { Counted::Submission } else { Counted::Operation };
        self.slot(call, counted(call.event.activity))
    }

    #[inline]
    fn slot(&mut self, call: &Call, counted: Counted) -> u32 {
        let Call { event: Event { language, device, name, .. }, root, origin, .. } = *call;
        let mut key = Key { language, root, counted, name: NameId::NONE, size: 0, origin: SiteId::NONE, device };
        if counted != Counted::Construct {
            (key.name, key.origin) = (name, origin);
            key.size = lanes::data_bytes(call).filter(|_| name == NameId::NONE).unwrap_or(0);
        }
        self.numbers.get(&key).copied().unwrap_or_else(|| self.new_slot(key))
    }

    #[cold]
    fn new_slot(&mut self, mut key: Key) -> u32 {
        if self.slots.len() >= MAX_KEYS {
            key.size = 0;
        }
        *self.numbers.entry(key).or_insert_with(|| {
            self.slots.push(Slot { key, amount: Amount::default(), launches: Launches::default() });
            self.slots.len() as u32 - 1
        })
    }

    /// Takes back a free that was counted when it was queued.
    pub(super) fn uncount(&mut self, free: &Call) {
        let slot = self.slot_of_work(free);
        let in_scope = self.scopes.get_mut(&free.scope).map(|work| &mut work.frees);
        for amount in [&mut self.slots[slot as usize].amount].into_iter().chain(in_scope) {
            (amount.calls, amount.bytes) =
                (amount.calls.saturating_sub(1), amount.bytes.saturating_sub(free.event.bytes));
            *amount += Amount::of(free.progress, 0, 0);
        }
    }

    #[inline]
    fn advise(&mut self, update: impl FnOnce(&mut Advisor)) {
        if let Some(advisor) = &mut self.advisor {
            update(advisor);
        }
    }

    #[inline]
    fn add_operation(&mut self, call: &Call, time_ns: u64) {
        let (activity, number) = (call.event.activity, self.slot_of_work(call));
        let amount = Amount::of(call.progress, lanes::data_bytes(call).unwrap_or(0), time_ns);
        let slot = &mut self.slots[number as usize];
        slot.amount += amount;
        if activity == Activity::Kernel {
            slot.launches.add(call.geometry);
        }
        if call.scope != Scope::default() {
            self.scopes.entry(call.scope).or_default().add(slot.key.counted, amount);
        }
        self.advise(|advisor| advisor.set_time(call, time_ns));
    }

    #[inline]
    fn device(&mut self, number: i32, time: Interval) -> &mut DeviceTally {
        let device = self.devices.entry(number).or_insert_with(|| DeviceTally {
            in_use: time,
            busy: Busy::default(),
            gaps: match self.last_hidden {
                Some((why, hidden)) => Gaps::new(hidden.end, Side::Hidden(why)),
                None => Gaps::new(time.start, Side::Limit),
            },
            peak_memory: 0,
            memory: 0,
        });
        device.in_use = Interval { start: device.in_use.start.min(time.start), end: device.in_use.end.max(time.end) };
        device
    }
}

impl Observer for Tally {
    #[inline]
    fn enter(&mut self, call: &Call) -> Result<()> {
        self.advise(|advisor| advisor.enter(call));
        Ok(())
    }

    #[inline]
    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        let (activity, time) = (call.event.activity, Interval { start: call.begin, end });
        if call.depth == 0 {
            self.layers.call(time);
            if activity != Activity::Shutdown {
                self.device(call.event.device, time).gaps.start_by(time.start);
            }
            // OpenACC's finalisation frees what is left.
            if !activity.is_lifecycle() || activity == Activity::Finalize && call.event.phase == Phase::Begin {
                let slot = self.slot(call, Counted::Construct);
                self.slots[slot as usize].amount += Amount::of(Progress::Done, 0, time.duration());
            }
        }
        self.advise(|advisor| advisor.leave(call, time.duration()));
        // An allocation that has failed has no address.
        if activity == Activity::Free || activity == Activity::Allocate && call.event.address != 0 {
            self.add_operation(call, time.duration());
        }
        Ok(())
    }

    #[inline]
    fn work(&mut self, call: &Call, time: Interval) -> Result<()> {
        self.add_operation(call, time.duration());
        if call.progress.has_run() {
            self.layers.work(call, time);
            let device = self.device(call.event.device, time);
            device.busy.add(time, ());
            device.gaps.work(call, time);
        }
        Ok(())
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        let device = self.device(device, Interval { start: time, end: time });
        (device.memory, device.peak_memory) = (bytes, device.peak_memory.max(bytes));
        Ok(())
    }

    fn open_range(&mut self, range: &Range) -> Result<()> {
        if range.kind == RangeKind::Range {
            let begin = range.begin.saturating_sub(self.layers.paused_ns);
            let (count, since) = &mut self.ranges.entry(range.name).or_default().open;
            (*count, *since) = (*count + 1, if *count == 0 { begin } else { *since });
            self.range_begins.insert((range.stack, range.depth), begin);
        }
        Ok(())
    }

    /// Time in which several ranges of a name are open counts once. A range that is all in a pause does not count.
    fn close_range(&mut self, range: &Range, end: u64) -> Result<()> {
        if let Some(begin) = self.range_begins.remove(&(range.stack, range.depth))
            && let Some(RangeTally { sums, open: (count, since) }) = self.ranges.get_mut(&range.name)
        {
            let (is_empty, end) = (end == range.begin, end.saturating_sub(self.layers.paused_ns));
            (sums.calls, *count) = (sums.calls + u64::from(end > begin || is_empty), count.saturating_sub(1));
            sums.time_ns = sums.time_ns.saturating_add(if *count == 0 { end.saturating_sub(*since) } else { 0 });
        }
        Ok(())
    }

    fn hidden(&mut self, why: Hidden, time: Interval) -> Result<()> {
        self.layers.hide(why, time);
        for device in self.devices.values_mut() {
            device.gaps.hide(why, time);
        }
        self.last_hidden = Some((why, time));
        self.advise(Advisor::hide);
        Ok(())
    }

    fn replaced(&mut self, thread: Thread, address: u64, hash: u64) {
        self.advise(|advisor| advisor.replaced(thread, address, hash));
    }

    fn other_work(&mut self, device: i32, time: Interval) {
        self.layers.other_work(time);
        self.device(device, time).gaps.other_work(time);
    }

    fn hash(&mut self, event: &Event) {
        self.advise(|advisor| advisor.hash(event));
    }

    fn settle(&mut self, time: u64) {
        self.layers.settle(time);
        for device in self.devices.values_mut() {
            device.busy.settle(time, drop);
            device.gaps.settle(time);
        }
    }
}
