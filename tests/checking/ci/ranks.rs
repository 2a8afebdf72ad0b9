//! One list for all ranks, whichever side of the launcher the command is on.

use super::Folder;
use crate::support::MPIRUN;
use serde_json::json;

#[test]
fn both_ways_of_starting_give_one_list() {
    let check = "$check --json f --suppress known --write-suppressions new --sarif s --";
    for (line, files) in [
        (format!("{check} {MPIRUN} -n 3"), "f known new s"),
        (format!("{MPIRUN} -n 3 {check}"), "f f.0 f.1 f.2 known new s"),
    ] {
        let folder = Folder::new();
        folder.write("known", "[discarded-results]\n[left-mapped]\n");
        let output = folder.run(&format!("{line} $scenes one lost-on-1")).exits(1).says(&[
            "3 times, on ranks 0-2\n",
            "known:2 matched no finding",
            "1 error and 0 warnings in 4 kernels, 1 suppressed\n",
        ]);
        for once in ["[stale-read]", "matched no finding", " warnings in "] {
            assert_eq!(output.stderr.matches(once).count(), 1, "{output:?}");
        }
        assert_eq!(folder.json("f")["suppressed"][0]["ranks"], json!([1]));
        assert_eq!(folder.json("s")["runs"][0]["results"][0]["occurrenceCount"], 3);
        assert_eq!(folder.read("new").matches("\n[").count(), 1);
        assert_eq!(folder.run("echo $(ls -A | grep -v ^ompi)").stdout.trim(), files);
    }
}

#[test]
fn a_rank_whose_program_fails_reports_without_the_others() {
    let rank = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=7";
    let output = Folder::new().run(&format!(r#"{rank} $check -- sh -c "$scenes one; exit 3""#));
    output.exits(3).says(&["this is only rank 1 of 2", "[stale-read]"]);
}

#[test]
fn ranks_that_left_no_record_are_named() {
    let line = "-- env OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=5 $scenes lost";
    let folder = Folder::new();
    folder
        .run(&format!("$check {line}"))
        .success()
        .says(&["ranks 0, 2-4 of 5 left no record", "; ranks are missing\n"]);
    folder.run(&format!("$check --require-kernels {line}")).exits(125);
}

#[test]
fn the_files_of_a_thousand_ranks_merge() {
    let folder = Folder::new();
    folder.run("PMI_RANK=0 PMI_SIZE=1000 $check --json f -- $scenes launcher paths lost").exits(1);
    let text = folder.json("f.0").to_string();
    for rank in 1..1000 {
        folder.write(&format!("f.{rank}"), text.replace(r#""ranks":[0]"#, &format!(r#""ranks":[{rank}]"#)));
    }
    let output = folder.run("$check --merge f.* --json all --write-suppressions known").exits(1);
    output.says(&["8000 times, on ranks 0-999\n", "3 errors and 1 warning in 11000 kernels\n"]);
    folder.run("$check --merge all --suppress known --fail-on warning").success().says(&["4 suppressed\n"]);
    folder.run("$check --merge all f.* --json all").exits(1).says(&["8000 times, on ranks 0-999\n"]);
    let output = folder.run("$check --merge f.1 f.2 --fail-on never").exits(125);
    output.says(&["there is no file for ranks 0, 3-999 of 1000", "; ranks are missing\n"]);
    folder.run("$check --merge f.1 ./f.1").exits(125).says(&["./f.1 is named twice"]);
    folder.run("$check --merge known").exits(125).says(&["known is not what `offload check --json` writes"]);
}
