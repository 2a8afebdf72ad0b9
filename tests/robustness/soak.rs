//! A long run with threads, both languages and tracing.

use super::{amount, with_both};
use crate::support::recording::Recording;
use crate::support::{LIBDIR, OFFLOAD, isolated_for, run};

#[test]
fn results_are_right_the_trace_verifies_and_memory_is_flat() {
    let (program, recording, seconds) = (with_both("soak.c", &[]), Recording::new(), amount(4, 600));
    let mut record = isolated_for(seconds + 120, *OFFLOAD);
    record.args(["record", "--quiet", "-o"]).arg(recording.trace()).args(["--", program.name(), &seconds.to_string()]);
    // libomp 19 fails an assertion of its own when several threads give tasks to its helper threads.
    record.env("LIBOMP_USE_HIDDEN_HELPER_TASK", "0");
    let output = run(record.env("OMP_TARGET_OFFLOAD", "mandatory")).passed_in(&LIBDIR);
    let verdict = recording.run(&["verify"]).success().stdout;
    assert!(verdict.starts_with("No violations"), "{verdict}");
    println!("{}{verdict}", output.stdout);
}
