//! Keeps the helper's mappings far from the program's, so that a kernel that follows a host pointer faults.
//!
//! Linux usually maps from the top of the address space. With a huge stack limit, or `setarch -L`, it uses the lower half.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Set once the helper has restarted itself, to the stack limit that it is to have again.
const RESTARTED: &str = "OFFLOAD_ISOLATED_MOVED";
const USUAL_STACK_LIMIT: u64 = 8 << 20;

/// Restarts in the half of the address space that does not have `library`, an address in one of the program's libraries.
///
/// If the system does not allow that, there is a chance that one of the program's addresses is mapped here too.
pub(super) fn move_away_from(library: usize) {
    if let Ok(limit) = env::var(RESTARTED) {
        return limit.parse().into_iter().for_each(set_stack_limit);
    }
    let limit = host_process::stack_limit();
    let top = (&raw const limit).addr();
    let personality = if library < top / 2 {
        set_stack_limit(limit.min(USUAL_STACK_LIMIT));
        0
    } else {
        libc::ADDR_COMPAT_LAYOUT
    };
    // SAFETY: it only sets flags for the next `exec`.
    if unsafe { libc::personality(personality as _) } >= 0 {
        _ = env::current_exe().map(|path| Command::new(path).env(RESTARTED, limit.to_string()).exec());
    }
    set_stack_limit(limit);
}

fn set_stack_limit(bytes: u64) {
    _ = setrlimit(Resource::Stack, Rlimit { current: Some(bytes), ..getrlimit(Resource::Stack) });
}
