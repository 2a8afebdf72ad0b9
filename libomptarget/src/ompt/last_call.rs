//! Ends a tool's devices before its library's own destructors run.
//!
//! The program may offload from its destructors, so devices end as late as they can. But the loader may well destroy
//! a tool's library before this one, and the tool's last callbacks need its static objects.

use super::tool::{MAX_TOOLS, TOOLS, Tool};
use crate::loader;
use std::sync::atomic::{AtomicUsize, Ordering};

static REPLACED: [AtomicUsize; MAX_TOOLS] = [const { AtomicUsize::new(0) }; MAX_TOOLS];

/// Ends the tool's devices when the library that holds `code` ends. Nothing is needed for the executable.
pub(super) fn arrange(tool: &Tool, code: usize) {
    const HOOKS: [extern "C" fn(); MAX_TOOLS] =
        [hook::<0>, hook::<1>, hook::<2>, hook::<3>, hook::<4>, hook::<5>, hook::<6>, hook::<7>];
    // SAFETY: the tool has run, so it is relocated; the hook calls what it replaces.
    if let Some(replaced) = unsafe { loader::patch::replace_first_destructor(code, HOOKS[tool.index()]) } {
        REPLACED[tool.index()].store(replaced, Ordering::Release);
    }
}

extern "C" fn hook<const TOOL: usize>() {
    TOOLS[TOOL].close_devices();
    // SAFETY: it was in a table of destructors.
    unsafe { loader::function_at::<extern "C" fn()>(REPLACED[TOOL].load(Ordering::Acquire)) }
        .inspect(|destructor| destructor());
}
