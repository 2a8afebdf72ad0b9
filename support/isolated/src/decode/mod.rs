//! Works out which bytes a faulting instruction touches.
//!
//! It is not in `host_process::arch`, which must not depend on a decoder.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "pages_only.rs")]
mod processor;

pub use processor::{has_atomic_update, instruction_at, repeated_at};
