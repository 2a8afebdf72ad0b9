//! ThreadSanitizer must see a program's races through the runtime, and no others.

use crate::support::{Binary, offload, run, scratch};

fn sanitized() -> Binary {
    Binary::for_libgomp("robustness/races.c", &["-fsanitize=thread"])
}

#[test]
fn a_correct_program_has_none() {
    let (program, folder) = (sanitized(), scratch());
    for launcher in [&["run"][..], &["record", "--quiet"]] {
        run(offload().args(launcher).args(["--", program.name()]).current_dir(&folder)).passed();
    }
}

#[test]
fn a_missing_wait_is_one() {
    let program = sanitized();
    for missing in ["download", "upload", "other queue"] {
        let output = run(offload().args(["run", "--", program.name(), missing]));
        output.exits(66).says(&["ThreadSanitizer: data race", "races.c"]);
    }
}
