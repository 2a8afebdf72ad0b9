//! A fatal error ends the process with status 1, and with its buffered output written.

use super::with_both;
use crate::support::{Binary, gnu, run_into, scratch, source};
use std::fs::{self, File};

fn assert_output_survives(all_surroundings: &[&str]) {
    let fortran = Binary::from(gnu(&source("robustness/buffered.f90")).args(["-c", "-fPIC"]));
    let program = with_both("stopping.c", &[fortran.name(), "-l:libgfortran.so.5"]);
    for surroundings in all_surroundings {
        let folder = scratch();
        // gfortran buffers standard output only if it is a regular file.
        let output = File::create(folder.path().join("output.txt")).unwrap();
        run_into(program.on_offload().arg(surroundings).current_dir(&folder), output)
            .exits(1)
            .says(&["offload: error: ", "must be present"]);
        let [output, results] = ["output.txt", "results.txt"].map(|name| fs::read_to_string(folder.path().join(name)));
        assert_eq!(output.unwrap(), "from Fortran\nfrom C\n", "{surroundings}");
        assert_eq!(results.unwrap(), "to a file\n", "{surroundings}");
    }
}

#[test]
fn an_openmp_error_loses_no_output_of_fortran_or_c() {
    assert_output_survives(&["plain", "parallel", "nowait"]);
}

#[test]
fn a_stream_that_another_thread_has_locked_does_not_keep_the_process_alive() {
    assert_output_survives(&["locked_stream"]);
}

#[test]
fn an_exit_handler_that_fails_or_never_returns_does_not_keep_the_process_alive() {
    assert_output_survives(&["failing_handler", "stuck_handler"]);
}
