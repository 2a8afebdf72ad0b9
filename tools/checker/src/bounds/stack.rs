//! Variables on this thread's stack, by debug information, and failing that by the frames that they are in.

use super::{Extent, Fit};
use crate::finding::Severity;
use frontend::debug_info::{self, Local};
use frontend::stack::CallerFrame;
use frontend::sync::Mutex;
use frontend::{loader, lock};
use liboffload::Label;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

pub(super) fn fit(section: &Range<usize>, label: Label) -> Fit {
    // Scalars and pointers are not worth unwinding for.
    if section.len() <= size_of::<usize>() {
        return Fit::Unknown;
    }
    let Some((frame, return_address)) = CallerFrame::holding(section.start) else { return Fit::Unknown };
    // One byte back is still inside the call.
    let locals = locals_at(return_address - 1);
    let placed = Vec::from_iter(locals.iter().filter_map(|local| Some((local, local.addresses(&frame)?))));
    if placed.iter().any(|(_, own)| own.start <= section.start && section.end <= own.end) {
        return Fit::Inside;
    }
    let leaves_frame = section.end > frame.canonical_address();
    let name = label.variable().map(|variable| variable.name).unwrap_or_default();
    let base = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default();
    let is_named = |local: &Local| !base.is_empty() && local.name == base;
    let touched = placed.iter().filter(|(local, own)| {
        let overlaps = own.start < section.end && section.start < own.end;
        local.is_in_scope && (own.contains(&section.start) || overlaps && is_named(local))
    });
    match touched.max_by_key(|(local, own)| (is_named(local), own.len())) {
        Some((local, addresses)) => {
            // Until its first use, a variable may share its place with a temporary, which debug information leaves out.
            let severity = if is_named(local) || leaves_frame { Severity::Error } else { Severity::Warning };
            let what = format!("the local variable '{}'", local.name);
            Fit::Beyond(Extent { addresses: addresses.clone(), what, severity })
        }
        None if leaves_frame => {
            let what = "the stack frame that it starts in".to_owned();
            Fit::Beyond(Extent { addresses: frame.addresses(), what, severity: Severity::Error })
        }
        None => Fit::Inside,
    }
}

fn locals_at(instruction: usize) -> Arc<[Local]> {
    /// By the instruction and the loader's generation, since a closed library's addresses can be another's.
    type Known = FxHashMap<(usize, u64), Arc<[Local]>>;
    static KNOWN: Mutex<Option<Known>> = Mutex::new(None);
    let key = (instruction, loader::generation(instruction));
    let known = lock(&KNOWN).get_or_insert_default().get(&key).cloned();
    known.unwrap_or_else(|| {
        let locals = Arc::<[Local]>::from(debug_info::locals_at(instruction));
        lock(&KNOWN).get_or_insert_default().insert(key, locals.clone());
        locals
    })
}
