//! Shortens a list of warnings for people. A job that is killed has much the same ones for each of its ranks.

use crate::words::count;
use rustc_hash::FxHashMap;

const SHOWN: u64 = 8;

/// Keeps the first few of each large group of warnings that differ only in their numbers, and counts the rest.
pub fn fold_warnings(warnings: &[String]) -> Vec<String> {
    let kind = |warning: &str| warning.replace(|letter: char| letter.is_ascii_digit(), "");
    let mut totals = FxHashMap::<_, u64>::default();
    for warning in warnings {
        *totals.entry(kind(warning)).or_default() += 1;
    }
    let (mut seen, mut folded) = (FxHashMap::<_, u64>::default(), Vec::new());
    for warning in warnings {
        let (total, seen) = (totals[&kind(warning)], seen.entry(kind(warning)).or_default());
        *seen += 1;
        if total <= 2 * SHOWN || *seen < SHOWN {
            folded.push(warning.clone());
        } else if *seen == SHOWN {
            let more = count(total - SHOWN);
            folded.push(format!("{warning} (and {more} more like this, which `offload report --all` shows)"));
        }
    }
    folded
}
