//! From -O2 on, gcc may give directives in different branches one call, which has the line of only one of them.

use super::scope::Scope;
use super::text::Text;
use frontend::debug_info::Symbolizer;
use frontend::sync::Mutex;
use frontend::{loader, lock};
use host_process::arch::code::{Effect, Target};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// The directives in the source of one function of the binary, with all that is inlined into it.
#[derive(Default)]
struct Survey {
    directives: Vec<Text>,
    /// By return address.
    calls: BTreeMap<usize, (Target, Text)>,
}

/// The directives of the function that may share the call with `own`, since they have none. `None` if that is not known.
pub(super) fn rivals(scope: &Scope<'_>, return_address: usize, own: &Text) -> Option<Vec<Text>> {
    if !scope.producers().any(may_merge_calls) {
        return Some(Vec::new());
    }
    let survey = Survey::of(scope)?;
    let (entry_point, _) = survey.calls.get(&return_address)?;
    let calls = survey.calls.values().filter(|(target, _)| target == entry_point);
    let called = BTreeSet::from_iter(calls.map(|(_, text)| text.id()));
    let is_rival = |other: &&Text| !called.contains(&other.id()) && other.differs_only_in_items(own);
    Some(survey.directives.iter().filter(is_rival).cloned().collect())
}

/// The producer lists the flags, unless gcc was told not to.
fn may_merge_calls(producer: &str) -> bool {
    let level = producer.rsplit(' ').find_map(|flag| flag.strip_prefix("-O"));
    let is_low = matches!(level, None | Some("" | "0" | "1" | "g"));
    !is_low || !producer.contains(" -g") || producer.contains(" -fcrossjumping")
}

impl Survey {
    /// `None` if the code cannot be decoded.
    fn of(scope: &Scope<'_>) -> Option<Arc<Self>> {
        /// By the function's address and the loader's generation.
        type Surveys = BTreeMap<(usize, u64), Option<Arc<Survey>>>;
        static ALL: Mutex<Surveys> = Mutex::new(BTreeMap::new());
        let loaded = |address: u64| scope.bias.wrapping_add(address as usize);
        let parts = Vec::from_iter(scope.function.ranges().map(|code| loaded(code.start)..loaded(code.end)));
        let key = (parts.first()?.start, loader::generation(parts[0].start));
        let known = lock(&ALL).get(&key).cloned();
        known.unwrap_or_else(|| {
            let survey = Self::read(&parts).map(Arc::new);
            lock(&ALL).entry(key).or_insert(survey).clone()
        })
    }

    fn read(parts: &[Range<usize>]) -> Option<Self> {
        // The lines at the ends of each run of instructions show how far each function's source reaches.
        let (mut survey, mut samples) = (Self::default(), BTreeSet::new());
        for part in parts {
            let range =
                liboffload::HostRange::new(part.start, part.len()).filter(|&code| loader::is_in_loaded_object(code))?;
            // SAFETY: it is readable, and stays loaded since it is the code of a function that is running.
            let code =
                unsafe { frontend::abi::slice(std::ptr::with_exposed_provenance::<u8>(range.start()), range.len()) };
            samples.extend([part.start, part.end.saturating_sub(1)]);
            for (address, instruction) in host_process::arch::decode_function(code, part.start)? {
                let next = address + instruction.bytes;
                match instruction.effect {
                    Effect::Call(target) => survey.calls.extend(Text::of_call(next).map(|text| (next, (target, text)))),
                    Effect::Jump(Target::Direct(target)) => samples.extend([target.saturating_sub(1), target]),
                    Effect::Jump(_) => {}
                    _ => continue,
                }
                samples.extend([next - 1, next]);
            }
        }
        let mut spans = BTreeMap::<_, (u32, u32)>::new();
        for address in samples.into_iter().filter(|address| parts.iter().any(|part| part.contains(address))) {
            let place = Symbolizer::new().place(address);
            if let (Some(file), Some(line @ 1..)) = (place.file, place.line) {
                let (first, last) = spans.entry((file, place.function)).or_insert((line, line));
                (*first, *last) = (line.min(*first), line.max(*last));
            }
        }
        for ((file, _), (first, last)) in spans {
            survey.directives.extend(Text::all_in(parts[0].start, &file, first..=last));
        }
        Some(survey)
    }
}
