//! An output replaces only an earlier one of its kind, and a command that fails leaves that as it was.

use crate::support::Output;
use crate::support::programs::SURROUNDINGS_OPENMP;
use crate::support::recording::{Recording, kernels, shell};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// Each writes the file `out`.
const WRITERS: [&str; 5] = [
    "$0 check --json out $1",
    "$0 report --html out",
    "$0 export --format chrome -o out",
    "$0 record -q -o out $1",
    "LIBOMPTARGET_PROFILE=out $0 run $1",
];

struct Folder(Recording);

impl Folder {
    fn with_trace() -> Self {
        let folder = Self(Recording::new());
        folder.shell("$0 record -q $1").success();
        folder
    }

    fn shell(&self, line: &str) -> Output {
        shell(&self.0, line, &SURROUNDINGS_OPENMP)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path(name)).unwrap()
    }
}

#[test]
fn each_output_replaces_its_own_kind_and_an_empty_file_and_no_other() {
    let folder = Folder::with_trace();
    let made = WRITERS.map(|writer| {
        folder.shell(&format!(": > out; {writer} && {writer}")).success();
        folder.read("out")
    });
    let foreign = [&b"int main;\n"[..], b"<!doctype html>\n<title>mine</title>", b"{\n  \"errors\": 0\n}"];
    for (index, writer) in WRITERS.iter().enumerate() {
        // A profile is a Chrome trace.
        let others =
            made.iter().enumerate().filter(|&(other, _)| other != index && ![[2, 4], [4, 2]].contains(&[index, other]));
        for contents in others.map(|(_, bytes)| &bytes[..]).chain(foreign) {
            fs::write(folder.0.path("out"), contents).unwrap();
            let output = folder.shell(writer).says(&["name another file"]);
            // Only the profile's program runs all the same.
            assert_eq!((output.status == Some(0), output.stdout.is_empty()), (index == 4, index != 4), "{output:?}");
            assert!(!made[index].is_empty() && folder.read("out") == contents, "{writer}");
        }
    }
    assert_eq!(folder.0.files(), ["offload.trace", "out"]);
}

#[test]
fn pipes_descriptors_and_links_are_written_through() {
    let folder = Folder::with_trace();
    for writer in WRITERS.iter().filter(|writer| !writer.contains("record")) {
        let to = |path: &str| writer.replace("out", path);
        folder.shell(&to("/dev/null")).success();
        assert!(folder.shell(&to("/dev/stdout")).success().stdout.len() > 100, "{writer}");
        folder.shell(&format!("echo log > log; {} 3>> log", to("/dev/fd/3"))).success();
        assert!(folder.read("log").starts_with(b"log\n") && folder.read("log").len() > 100, "{writer}");
        folder.shell(&format!("rm -f out real; ln -s real out; {writer} && test -L out -a -s real")).success();
    }
}

#[test]
fn a_command_that_fails_leaves_the_earlier_output() {
    let folder = Folder::with_trace();
    for (first, failing, says) in [
        (WRITERS[0], "$0 check --json out ./absent", "cannot run ./absent"),
        (WRITERS[1], "ulimit -f 1; $0 report --html out", "too large"),
        (WRITERS[2], "ulimit -f 1; $0 export --format chrome -o out", "too large"),
        (WRITERS[3], "$0 record -o out false", "is still the earlier run's"),
    ] {
        folder.shell(&format!("rm -f out; {first}")).success();
        let earlier = folder.read("out");
        assert_ne!(folder.shell(failing).says(&[says]).status, Some(0));
        assert!(folder.read("out") == earlier && folder.0.files() == ["offload.trace", "out"], "{failing}");
    }
}

#[test]
fn findings_spare_a_file_that_the_program_made() {
    let folder = Folder(Recording::new());
    folder.shell("$0 check --json out sh -c 'echo results > out'").exits(125).says(&["cannot write the findings"]);
    assert_eq!(folder.read("out"), b"results\n");
}

#[test]
fn folders_keep_what_is_not_ours() {
    let (folder, export) = (Folder::with_trace(), "$0 export --format otf2 -o archive");
    for before in ["mkdir -p archive/traces", export] {
        folder.shell(&format!("rm -rf archive; {before}; echo mine > archive/traces/notes")).success();
        folder.shell(export).exits(1).says(&["has other files in it"]);
        assert_eq!(folder.read("archive/traces/notes"), b"mine\n");
    }
    folder.shell("$0 man-pages man && $0 man-pages man && echo mine > man/offload-run.1").success();
    folder.shell("$0 man-pages man").exits(1).says(&["offload-run.1: it exists and is not a man page"]);
    assert_eq!(folder.read("man/offload-run.1"), b"mine\n");
}

/// Before the program's first event there is no trace yet, and after its end nothing writes the trace.
#[test]
fn a_name_that_a_run_records_to_is_refused_to_others_throughout() {
    let folder = Folder(Recording::new());
    let script = format!("echo; read line; {}; read line; true", SURROUNDINGS_OPENMP.name());
    let mut first = folder.0.record(&["-q"], "sh".as_ref());
    let mut first = first.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(first.stdout.take().unwrap()).lines();
    for _ in 0..2 {
        lines.next().unwrap().unwrap();
        for rank in ["", "PMI_RANK=1 PMI_SIZE=2"] {
            folder.shell(&format!("{rank} $0 record $1")).exits(125).says(&["another `offload record` is recording"]);
        }
        std::io::Write::write_all(first.stdin.as_mut().unwrap(), b"\n").unwrap();
    }
    assert!(first.wait().unwrap().success());
    assert_eq!((folder.0.files().len(), kernels(&folder.0.consistent())), (1, 1));
}
