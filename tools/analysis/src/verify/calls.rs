//! The rules on one thread's events: pairs, nesting, ids and languages.

use super::findings::Findings;
use super::rules::{IDS_RESOLVE, IDS_UNIQUE, NESTED, OWN_LANGUAGE, PAIRED};
use crate::replay::MAX_DEPTH;
use offload_trace::{Activity, Event, Flags, Language, NameId, Phase, SiteId, Timed};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Calls {
    stacks: Vec<Vec<Timed>>,
    /// By stream, when its thread last began a construct.
    last_constructs: Vec<u64>,
    /// A bit for each id. Ids are dense, so this stays small.
    used: FxHashMap<(Language, u64), u64>,
}

/// Whether its language's interface has such an event.
fn exists_in_language(event: &Event) -> bool {
    match event.language {
        Language::OpenMp => event.activity != Activity::Wait,
        Language::OpenAcc => !matches!(event.activity, Activity::Load | Activity::Unload | Activity::Fill),
        Language::Core => true,
    }
}

impl Calls {
    /// The calls that the event's thread is in, outermost first.
    pub(super) fn around(&self, timed: &Timed) -> &[Timed] {
        self.stacks.get(timed.stream).map_or(&[], Vec::as_slice)
    }

    /// For an end event, returns its begin.
    pub(super) fn check(&mut self, timed: &Timed, findings: &mut Findings<'_>) -> Option<Timed> {
        if self.stacks.len() <= timed.stream {
            self.stacks.resize_with(timed.stream + 1, Vec::new);
            self.last_constructs.resize(timed.stream + 1, 0);
        }
        match timed.event.phase {
            Phase::End => return self.end(timed, findings),
            Phase::Executed | Phase::Hashed => {}
            Phase::Begin | Phase::Instant => self.begin(timed, findings),
        }
        None
    }

    fn begin(&mut self, timed: &Timed, findings: &mut Findings<'_>) {
        let (event, stack) = (&timed.event, &mut self.stacks[timed.stream]);
        if event.id != 0 && !matches!(event.activity, Activity::Load | Activity::Unload) {
            let (word, bit) = (self.used.entry((event.language, event.id / 64)).or_default(), 1 << (event.id % 64));
            if std::mem::replace(word, *word | bit) & bit != 0 {
                findings.add(IDS_UNIQUE, "an id is used again", &[timed]);
            }
        }
        let process = findings.process;
        let has_name = event.name == NameId::NONE || process.name(event.name).is_some();
        if !has_name || (event.site != SiteId::NONE && process.site(event.site).is_none()) {
            findings.add(IDS_RESOLVE, "the trace does not define an event's name or place", &[timed]);
        }
        if !exists_in_language(event) {
            findings.add(OWN_LANGUAGE, "the language has no such event", &[timed]);
        }
        // One language may shut down or start a construct inside a call of the other. Only the rest is caused by it.
        let is_caused = event.activity.is_operation() || matches!(event.activity, Activity::Load | Activity::Unload);
        if let Some(outer) = stack.last().filter(|outer| is_caused && outer.event.language != event.language) {
            findings.add(OWN_LANGUAGE, "one language hears of the other's work", &[outer, timed]);
        }
        let construct =
            stack.iter().rfind(|outer| outer.event.activity.is_construct() && outer.event.language == event.language);
        let involved = || Vec::from_iter(construct.into_iter().chain([timed]));
        let is_its_construct =
            |outer: &Timed| (outer.event.activity, outer.event.device) == (Activity::Compute, event.device);
        if event.activity == Activity::Kernel
            && event.language != Language::Core
            && !construct.is_some_and(is_its_construct)
        {
            findings.add(NESTED, "a kernel is not inside a compute construct of its device", &involved());
        }
        // A routine that a kernel or a callback calls belongs to no construct, and has a place of its own.
        let expected = construct.map_or(0, |outer| outer.event.id);
        if event.activity.is_operation()
            && event.parent != expected
            && (event.parent != 0 || event.activity == Activity::Kernel)
        {
            findings.add(IDS_RESOLVE, "an operation does not have the id of the construct around it", &involved());
        }
        if event.activity.is_construct() {
            self.last_constructs[timed.stream] = timed.time;
        }
        if event.phase == Phase::Begin {
            stack.push(*timed);
        }
        if stack.len() > MAX_DEPTH {
            findings.add(PAIRED, "a begin has no end", &[&stack.remove(0)]);
        }
    }

    fn end(&mut self, timed: &Timed, findings: &mut Findings<'_>) -> Option<Timed> {
        let (event, stack) = (&timed.event, &mut self.stacks[timed.stream]);
        let Some(depth) = stack
            .iter()
            .rposition(|open| (open.event.language, open.event.activity) == (event.language, event.activity))
        else {
            findings.add(PAIRED, "an end has no begin", &[timed]);
            return None;
        };
        let begin = stack.remove(depth);
        if let Some(inner) = stack[depth..].last() {
            findings.add(NESTED, "something ends while what it contains is open", &[&begin, inner, timed]);
        }
        if begin.event.device != event.device || begin.thread != timed.thread {
            findings.add(PAIRED, "an end is on another thread or device than its begin", &[&begin, timed]);
        }
        if begin.event.id != event.id {
            findings.add(IDS_RESOLVE, "an end does not have its begin's id", &[&begin, timed]);
        }
        Some(begin)
    }

    /// Gives the ids of the deferred tasks that were still running, which a program need not wait for.
    pub(super) fn finish(&self, findings: &mut Findings<'_>) -> FxHashSet<(Language, u64)> {
        let mut running = FxHashSet::default();
        for (stack, &last_construct) in self.stacks.iter().zip(&self.last_constructs) {
            match stack.first() {
                Some(Timed { event, time, .. }) if event.flags.contains(Flags::DEFERRED) && last_construct <= *time => {
                    running.insert((event.language, event.id));
                }
                _ => stack.iter().for_each(|begin| findings.add(PAIRED, "a begin has no end", &[begin])),
            }
        }
        running
    }
}
