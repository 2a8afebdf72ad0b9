//! Stops, with the real gdb.

use super::{Folder, line_of};
use crate::support::run;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

/// Runs the command that `check` prints, with `commands` after it. Gives what gdb printed, and all that `check` did.
fn debug(folder: &Folder, arguments: &str, commands: &[&str]) -> (String, String) {
    let mut command = folder.command(&format!("exec $check {arguments}"));
    let mut check = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut said, mut pipe) = (String::new(), BufReader::new(check.stderr.take().unwrap()));
    while !said.contains(" for: gdb ") {
        assert_ne!(pipe.read_line(&mut said).unwrap(), 0, "{said}");
    }
    let attach = said.rsplit_once(" for: ").unwrap().1.trim();
    let commands = String::from_iter(commands.iter().map(|command| format!(" -ex '{command}'")));
    let gdb = run(&mut folder.command(&format!("{attach} -batch -nx {commands} 2>&1")));
    pipe.read_to_string(&mut said).unwrap();
    check.wait().unwrap();
    (gdb.stdout, said)
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn a_kernel_stops_at_the_first_access_that_is_not_suppressed() {
    let folder = Folder::new();
    folder.write("known", "[stale-read]\ncaller = pressure\n[stale-read]\ncaller = friction\n");
    let commands = ["print cell", "print data[cell]", "next", "next", "next", "print cell", "continue"];
    let (gdb, said) = debug(&folder, "--gdb --suppress known -- $scenes launcher one", &commands);
    has(&gdb, &["// the stale read", "$1 = 5\n", "$2 = 0\n", "$3 = 6\n"]);
    has(&said, &["1 error and 0 warnings in 3 kernels, 2 suppressed; not all checks were made"]);

    let (gdb, said) = debug(&folder, "--gdb -- $scenes null", &["print nothing"]);
    has(&gdb, &["// the fatal read", " 0x0\n"]);
    has(&said, &["1 error and 0 warnings in 1 kernel"]);
}

#[test]
fn the_program_stops_in_the_function_that_has_the_finding() {
    let (gdb, said) = debug(&Folder::new(), "--gdb -- $scenes undo lost", &["print flag", "continue"]);
    has(&gdb, &["undo_change (step=7)", "$1 = 7\n", "exited normally"]);
    has(&said, &["1 error and 1 warning in 1 kernel"]);
}

#[test]
fn a_breakpoint_can_be_set_in_a_kernel_before_it_runs() {
    let breakpoint = format!("break scenes.cpp:{} if cell == 9", line_of("the stale read"));
    let (gdb, said) =
        debug(&Folder::new(), "--gdb=kernel -- $scenes lost one", &[&breakpoint, "continue", "print cell"]);
    has(&gdb, &["// the stale read", "$1 = 9\n"]);
    has(&said, &["1 error and 1 warning in 2 kernels"]);
}
