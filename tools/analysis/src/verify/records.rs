//! The rules on devices' own times. A record may come on any thread, before or long after its operation's end.

use super::findings::Findings;
use super::rules::{IDS_RESOLVE, QUEUE_ORDER, RECORDS_AGREE};
use offload_trace::{Activity, Event, Flags, Language, Phase, Timed};
use rustc_hash::{FxHashMap, FxHashSet};

/// How far a device's clock, once translated, may be from the host's.
const CLOCK_SLACK: u64 = 1_000_000;
/// How far two of one device's times may be from their true order.
const ORDER_SLACK: u64 = 10_000;

/// Work that must run in order. It has a language, a device, a thread, and the queue if the thread does not wait.
type Sequence = (Language, i32, u32, Option<u16>);

/// An operation, and its place among all that were submitted.
#[derive(Clone, Copy)]
struct Submitted {
    begin: Timed,
    serial: u64,
    is_in_sequence: bool,
}

#[derive(Default)]
pub(super) struct Records {
    awaited: FxHashMap<(Language, u64), Submitted>,
    /// The last operation of each sequence whose record has come, and that record.
    last: FxHashMap<Sequence, (Submitted, Timed)>,
    submitted: u64,
    /// How many had been submitted when a language last shut a device down, which waits for its queues.
    drained: FxHashMap<(Language, i32), u64>,
}

impl Submitted {
    fn sequence(&self) -> Sequence {
        let Timed { event, thread, .. } = &self.begin;
        (event.language, event.device, thread.id, event.queue.map(|queue| queue.position))
    }
}

/// acc_prof's completions give only the event, and it has none for a copy between devices.
fn agrees(callback: &Event, record: &Event) -> bool {
    let activity = match (callback.language, callback.activity) {
        (Language::OpenAcc, Activity::PeerCopy) => Activity::Upload,
        (_, activity) => activity,
    };
    let has_same_data =
        callback.bytes == record.bytes && (callback.address == record.address || activity == Activity::Allocate);
    (activity, callback.device) == (record.activity, record.device)
        && (has_same_data || callback.language == Language::OpenAcc)
}

impl Records {
    /// `around` has the calls that the event is inside.
    pub(super) fn check(&mut self, timed: &Timed, around: &[Timed], findings: &mut Findings<'_>) {
        let (event, key) = (&timed.event, (timed.event.language, timed.event.id));
        match event.phase {
            Phase::Begin | Phase::Instant if event.flags.contains(Flags::TIMED) => {
                self.submitted += 1;
                // What a kernel or a callback submits is no part of the sequence that it interrupts.
                let interrupts = |outer: &Timed| outer.event.activity.is_queued();
                let is_in_sequence = event.activity.is_queued() && !around.iter().any(interrupts);
                self.awaited.insert(key, Submitted { begin: *timed, serial: self.submitted, is_in_sequence });
            }
            // An allocation that fails has no record.
            Phase::End if event.activity == Activity::Allocate && event.address == 0 => _ = self.awaited.remove(&key),
            Phase::End if event.activity == Activity::Finalize => {
                self.drained.insert((event.language, event.device), self.submitted);
            }
            Phase::Executed => match self.awaited.remove(&key) {
                Some(submitted) => self.compare(submitted, timed, findings),
                None => findings.add(IDS_RESOLVE, "a record is for no operation that awaits one", &[timed]),
            },
            _ => {}
        }
    }

    fn compare(&mut self, submitted: Submitted, record: &Timed, findings: &mut Findings<'_>) {
        let (begin, time) = (&submitted.begin, record.event.execution);
        let problems = [
            (!agrees(&begin.event, &record.event), "a record differs from its callback"),
            (time.end < time.start, "a record ends before it starts"),
            (time.start + CLOCK_SLACK < begin.time, "a record starts before its operation was submitted"),
            (record.time + CLOCK_SLACK < time.end, "a record ends after it was delivered"),
        ];
        for (is_found, problem) in problems {
            if is_found {
                findings.add(RECORDS_AGREE, problem, &[begin, record]);
            }
        }
        if !submitted.is_in_sequence {
            return;
        }
        let Some(other) = self.last.insert(submitted.sequence(), (submitted, *record)) else { return };
        let own = (submitted, *record);
        let (first, second) = if other.0.serial < submitted.serial { (other, own) } else { (own, other) };
        if second.1.event.execution.start + ORDER_SLACK < first.1.event.execution.end {
            let involved = [&first.0.begin, &second.0.begin, &first.1, &second.1];
            findings.add(QUEUE_ORDER, "work starts before the work ahead of it has ended", &involved);
        }
    }

    /// Whether it is on a queue, and nothing shows that the queue ever got past it.
    fn may_be_queued(&self, submitted: &Submitted) -> bool {
        let (event, serial) = (&submitted.begin.event, submitted.serial);
        event.queue.is_some()
            && self.last.get(&submitted.sequence()).is_none_or(|(last, _)| last.serial < serial)
            && self.drained.get(&(event.language, event.device)).is_none_or(|&drained| drained < serial)
    }

    /// `running` has the ids of the tasks that the exit interrupted. Gives how many other operations were still queued.
    pub(super) fn finish(&self, running: &FxHashSet<(Language, u64)>, findings: &mut Findings<'_>) -> u64 {
        let is_in_task =
            |Event { language, id, parent, .. }| [id, parent].iter().any(|&id| running.contains(&(language, id)));
        let awaited = self.awaited.values().filter(|submitted| !is_in_task(submitted.begin.event));
        let (queued, mut missing): (Vec<&Submitted>, _) = awaited.partition(|submitted| self.may_be_queued(submitted));
        missing.sort_by_key(|submitted| submitted.serial);
        for submitted in &missing {
            findings.add(RECORDS_AGREE, "an operation has no record", &[&submitted.begin]);
        }
        queued.len() as u64
    }
}
