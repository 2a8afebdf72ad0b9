//! The environment variables by which the command tells the checker what to do.

use crate::checker::Checker;
use crate::finding::Kind;
use std::sync::OnceLock;

/// The names of the kinds to look for, with commas between. Unset means all.
pub const KINDS: &str = "OFFLOAD_CHECK_KINDS";

/// The kernels in which no access is left out: `all`, or `FILE` and `FILE:LINE` with commas between.
pub const EXHAUSTIVE: &str = "OFFLOAD_CHECK_EXHAUSTIVE";

impl Checker {
    /// Whether the user asks for findings of this kind. Only the first call allocates.
    pub fn wants(&self, kind: Kind) -> bool {
        static WANTED: OnceLock<Vec<Kind>> = OnceLock::new();
        let read = || match std::env::var(KINDS) {
            Ok(names) => names.split(',').filter_map(Kind::named).collect(),
            Err(_) => Kind::all().collect(),
        };
        frontend::sync::race_to_fill(&WANTED, read, |_| {}).contains(&kind)
    }
}
