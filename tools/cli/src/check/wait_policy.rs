//! Keeps OpenMP's idle threads from spinning, in the program and in its helper.

use std::process::Command;

const POLICY: &str = "OMP_WAIT_POLICY";
/// Each of them says how the threads of libomp or libgomp are to wait.
const USERS_SETTINGS: [&str; 4] = [POLICY, "KMP_BLOCKTIME", "KMP_LIBRARY", "GOMP_SPINCOUNT"];

/// A thread that spins takes a processor from the one that it waits for: its team's, or the one that judges a trap.
pub(super) fn make_passive(command: &mut Command) {
    if USERS_SETTINGS.iter().all(|name| std::env::var_os(name).is_none_or(|value| value.is_empty())) {
        command.env(POLICY, "passive");
    }
}
