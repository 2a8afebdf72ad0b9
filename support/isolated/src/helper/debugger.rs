//! Where the helper waits for gdb, under `offload check --gdb`.

use host_process::debugger::{self, AT_FINDING, AT_KERNEL, Instruction};
use std::sync::Once;

/// Stops before the first watched kernel, if that is asked for. Its image is loaded by then.
pub(super) fn before_kernel() {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        if let Some(folder) = debugger::folder(AT_KERNEL) {
            debugger::stop(&folder, Instruction::Kernel);
        }
    });
}

/// This thread is to try the instruction again afterwards.
pub(super) fn at_finding(instruction: usize) {
    if let Some(folder) = debugger::folder(AT_FINDING) {
        debugger::stop(&folder, Instruction::Next(instruction));
    }
}
