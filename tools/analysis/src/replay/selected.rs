//! Passes on only what is in the range or the window of time that the user has asked for.

use super::{Call, Hidden, Issue, Observer, Range, Stack};
use crate::Result;
use offload_trace::{Event, Interval, NameId, Thread};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, VecDeque};

/// A change of memory is told late, but never after this many more stretches have been selected.
const MAX_STRETCHES: usize = 1 << 16;

/// What began before the window, and is told once it is seen to last into it.
enum Early {
    Call(Call),
    Range(Range),
}

pub(super) struct Selected<'a, O> {
    observer: &'a mut O,
    window: Interval,
    /// `None` if no range was asked for.
    names: Option<&'a FxHashSet<NameId>>,
    /// How many ranges with those names are open.
    open: usize,
    /// The open ranges that are passed on: those, and the ranges inside them.
    shown_ranges: FxHashSet<(Stack, u8)>,
    early: Vec<Early>,
    /// Up to here, the observer knows which times are hidden.
    told_until: u64,
    /// The selected stretches that the changes of memory have not reached yet.
    stretches: VecDeque<Interval>,
    /// The end of the stretch that they have reached.
    memory_shown_until: Option<u64>,
    memory: BTreeMap<i32, u64>,
}

impl<'a, O: Observer> Selected<'a, O> {
    pub(super) fn new(observer: &'a mut O, window: Interval, names: Option<&'a FxHashSet<NameId>>) -> Self {
        Self {
            observer,
            window,
            names,
            open: 0,
            shown_ranges: FxHashSet::default(),
            early: Vec::new(),
            told_until: 0,
            stretches: VecDeque::new(),
            memory_shown_until: None,
            memory: BTreeMap::new(),
        }
    }

    pub(super) fn finish(mut self, end: u64) -> Result<()> {
        self.move_to(end)?;
        self.pass_stretches(u64::MAX)
    }

    /// Whether `call` begins in what is selected.
    pub(super) fn has(&self, call: &Call) -> bool {
        self.is_in_range(call) && (self.window.start..self.window.end).contains(&call.begin)
    }

    fn is_in_range(&self, call: &Call) -> bool {
        self.names.is_none() || call.scope.is_selected()
    }

    /// The part of `time` that is in the window. A moment is in it unless it is its end.
    fn clip(&self, time: Interval) -> Option<Interval> {
        let Interval { start, end } = self.window;
        (time.start < end && (time.end > start || time.start >= start))
            .then(|| Interval { start: time.start.max(start), end: time.end.clamp(start, end) })
    }

    /// Divides the time up to `now` into what is hidden and what is selected.
    fn move_to(&mut self, now: u64) -> Result<()> {
        let time = Interval { start: self.told_until, end: now };
        if time.duration() == 0 {
            return Ok(());
        }
        self.told_until = now;
        let shown = self.clip(time).filter(|_| self.names.is_none() || self.open > 0);
        let Some(shown) = shown else { return self.observer.hidden(Hidden::NotSelected, time) };
        if time.start < shown.start {
            self.observer.hidden(Hidden::NotSelected, Interval { end: shown.start, ..time })?;
        }
        match self.stretches.back_mut() {
            Some(last) if last.end == shown.start => last.end = shown.end,
            None if self.memory_shown_until == Some(shown.start) => self.memory_shown_until = Some(shown.end),
            _ => {
                self.stretches.push_back(shown);
                // A device that is in use has idle time here, even if nothing else is told of it.
                let moment = Interval { end: shown.start, ..shown };
                self.memory.keys().for_each(|&device| self.observer.other_work(device, moment));
            }
        }
        if self.stretches.len() > MAX_STRETCHES {
            self.pass_stretches(self.stretches[0].start)?;
        }
        if shown.end < time.end {
            self.observer.hidden(Hidden::NotSelected, Interval { start: shown.end, ..time })?;
        }
        Ok(())
    }

    /// Tells what the devices held at the start of each stretch up to `time`.
    fn pass_stretches(&mut self, time: u64) -> Result<()> {
        while let Some(stretch) = self.stretches.pop_front_if(|stretch| stretch.start <= time) {
            self.memory_shown_until = Some(stretch.end);
            self.memory.iter().try_for_each(|(&device, &bytes)| self.observer.memory(device, stretch.start, bytes))?;
        }
        Ok(())
    }

    fn tell_early(&mut self) -> Result<()> {
        let begin = self.window.start;
        self.early.drain(..).try_for_each(|early| match early {
            Early::Call(call) => self.observer.enter(&Call { begin, ..call }),
            Early::Range(range) => self.observer.open_range(&Range { begin, ..range }),
        })
    }
}

impl<O: Observer> Observer for Selected<'_, O> {
    fn start(&mut self, time: u64) {
        self.told_until = time;
        self.observer.start(time);
    }

    fn enter(&mut self, call: &Call) -> Result<()> {
        self.move_to(call.begin)?;
        if !self.is_in_range(call) || call.begin >= self.window.end {
            return Ok(());
        } else if call.begin < self.window.start {
            self.early.push(Early::Call(*call));
            return Ok(());
        }
        self.tell_early()?;
        self.observer.enter(call)
    }

    fn issued(&mut self, call: &Call, issue: Issue) -> Result<()> {
        let is_shown = self.is_in_range(call) && issue.time >= self.window.start && call.begin < self.window.end;
        if is_shown { self.observer.issued(call, issue) } else { Ok(()) }
    }

    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        let Some(time) = self.clip(Interval { start: call.begin, end }).filter(|_| self.is_in_range(call)) else {
            self.early.retain(|early| !matches!(early, Early::Call(early) if early.serial == call.serial));
            return Ok(());
        };
        self.tell_early()?;
        self.observer.leave(&Call { begin: time.start, ..*call }, time.end)
    }

    fn work(&mut self, call: &Call, whole: Interval) -> Result<()> {
        if !self.is_in_range(call) && call.progress.has_run() {
            self.other_work(call.event.device, whole);
        }
        let Some(time) = self.clip(whole).filter(|_| self.is_in_range(call)) else { return Ok(()) };
        let mut call = Call { begin: call.begin.max(self.window.start), ..*call };
        // A copy that crosses an edge keeps its bandwidth.
        if call.event.activity.is_transfer() && time.duration() < whole.duration() {
            let part = u128::from(call.event.bytes) * u128::from(time.duration()) / u128::from(whole.duration());
            call.event.bytes = part as u64;
        }
        self.observer.work(&call, time)
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        self.move_to(time)?;
        self.pass_stretches(time)?;
        self.memory.insert(device, bytes);
        let is_shown = self.memory_shown_until.is_some_and(|until| time <= until);
        if is_shown { self.observer.memory(device, time, bytes) } else { Ok(()) }
    }

    fn open_range(&mut self, range: &Range) -> Result<()> {
        self.move_to(range.begin)?;
        self.open += usize::from(self.names.is_some_and(|names| names.contains(&range.name)));
        if self.names.is_some() && self.open == 0 || range.begin >= self.window.end {
            return Ok(());
        }
        self.shown_ranges.insert((range.stack, range.depth));
        if range.begin < self.window.start {
            self.early.push(Early::Range(*range));
            return Ok(());
        }
        self.tell_early()?;
        self.observer.open_range(range)
    }

    fn close_range(&mut self, range: &Range, end: u64) -> Result<()> {
        self.move_to(end)?;
        self.open -= usize::from(self.names.is_some_and(|names| names.contains(&range.name)));
        let (position, whole) = ((range.stack, range.depth), Interval { start: range.begin, end });
        let Some(time) = self.shown_ranges.remove(&position).then(|| self.clip(whole)).flatten() else {
            self.early.retain(|early| !matches!(early, Early::Range(early) if (early.stack, early.depth) == position));
            return Ok(());
        };
        self.tell_early()?;
        self.observer.close_range(&Range { begin: time.start, ..*range }, time.end)
    }

    fn hidden(&mut self, why: Hidden, time: Interval) -> Result<()> {
        let Some(time) = self.clip(time) else { return Ok(()) };
        self.tell_early()?;
        self.observer.hidden(why, time)
    }

    fn other_work(&mut self, device: i32, time: Interval) {
        if let Some(time) = self.clip(time) {
            self.observer.other_work(device, time);
        }
    }

    fn replaced(&mut self, thread: Thread, address: u64, hash: u64) {
        self.observer.replaced(thread, address, hash);
    }

    fn hash(&mut self, event: &Event) {
        self.observer.hash(event);
    }

    fn settle(&mut self, time: u64) {
        self.observer.settle(time.min(self.told_until));
    }
}
