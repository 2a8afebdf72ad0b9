//! Programs are recorded, and their traces must break no rule; traces are corrupted, and must break the right one.
//!
//! `tests/gpu/consistency.rs` does the first for the GPU back ends.

mod corrupted;
mod generated;
mod incomplete;
mod planted;
mod written;
