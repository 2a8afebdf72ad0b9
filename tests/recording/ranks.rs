//! Many processes, under Open MPI and MPICH themselves, and with the variables of other launchers.

use crate::support::browser::Browser;
use crate::support::recording::{Recording, chrome, kernels, otf2, rows};
use crate::support::{Binary, Clang, MPI_FLAGS, MPICH_FLAGS, MPIRUN, OFFLOAD, isolated, offload, run, source};
use serde_json::{Value, json};

fn launch(recording: &Recording, line: &str) -> Vec<String> {
    let mut command = isolated("sh");
    command.args(["-c", line]).current_dir(recording.path("")).env("HOME", recording.path(""));
    command.envs([("OFFLOAD_CPU_DEVICES", "3"), ("MPIEXEC_TIMEOUT", "100"), ("offload", *OFFLOAD)]);
    let mut lines = Vec::from_iter(run(&mut command).success().stdout.lines().map(str::to_owned));
    lines.sort();
    lines
}

#[test]
fn each_rank_has_a_trace_and_all_are_on_one_timeline() {
    let (program, recording) = (Binary::offloading(Clang::V22, "recording/ranks.c", &MPI_FLAGS), Recording::new());
    let program = program.name();
    let used = launch(&recording, &format!("{MPIRUN} -n 4 $offload record --spread -- {program}"));
    assert_eq!(used, [0, 1, 2, 3].map(|rank| format!("rank {rank} used device {}", rank % 3)));
    assert_eq!(recording.files(), [0, 1, 2, 3].map(|rank| format!("offload.trace.rank{rank}")));
    let report = recording.consistent();
    let devices =
        rows(&report, "devices").iter().map(|row| json!([row["process"], row["device"], row["kernels"]["calls"]]));
    assert_eq!(
        Value::from_iter(devices),
        json!([["rank 0", 0, 1], ["rank 1", 1, 2], ["rank 2", 2, 3], ["rank 3", 0, 4]])
    );
    assert_eq!(json!([rows(&report, "constructs").len(), report["constructs"][0]["calls"]]), json!([1, 10]));

    // The ranks took turns.
    let mut constructs = Vec::from_iter(chrome(&recording).into_iter().filter(|event| event["name"] == "omp target"));
    constructs.sort_by(|one, other| one["ts"].as_f64().partial_cmp(&other["ts"].as_f64()).unwrap());
    assert_eq!(Vec::from_iter(constructs.iter().map(|event| &event["pid"])), [1, 2, 2, 3, 3, 3, 4, 4, 4, 4]);
    assert_eq!(otf2(&recording).lines().filter(|line| line.contains("Type: PROCESS")).count(), 4);
    std::fs::remove_dir_all(recording.path("archive")).unwrap();
    assert!(recording.run(&["report", "offload.trace.rank2"]).success().stdout.contains("\n  device 2 (cpu)"));

    // A smaller job leaves nothing of the larger, whichever side of the launcher the command is on.
    let used = launch(&recording, &format!("{MPIRUN} -n 3 $offload record -- {program}"));
    assert!(used.iter().all(|line| line.ends_with("device 0")));
    assert_eq!(recording.files(), [0, 1, 2].map(|rank| format!("offload.trace.rank{rank}")));
    assert_eq!(kernels(&recording.consistent()), 6);
    launch(&recording, &format!("$offload record -- {MPIRUN} -n 2 {program}"));
    assert_eq!((recording.files().len(), kernels(&recording.consistent())), (2, 3));
}

#[test]
fn other_launchers_are_known_by_their_variables() {
    const SLURM: &str = "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=12 SLURM_LOCALID=5";
    fn variables(text: &str) -> impl Iterator<Item = (&str, &str)> {
        text.split(' ').filter_map(|pair| pair.split_once('='))
    }
    for (set, device, file) in [
        (SLURM, "1 1", "offload.trace.rank9"),
        (&format!("{SLURM} PMI_RANK=6 PMI_SIZE=8 MPI_LOCALRANKID=2"), "2 2", "offload.trace.rank6"),
        (&format!("{SLURM} PMI_RANK=9 PMI_SIZE=12"), "1 1", "offload.trace.rank9"),
        (&format!("{SLURM} PALS_RANKID=7 PALS_LOCAL_RANKID=3"), "3 3", "offload.trace.rank7"),
        (&format!("{SLURM} FLUX_TASK_RANK=4 FLUX_JOB_SIZE=6 FLUX_TASK_LOCAL_ID=2"), "2 2", "offload.trace.rank4"),
        ("SLURM_PROCID=0 SLURM_NTASKS=12 SLURM_LOCALID=0", "", "offload.trace"),
    ] {
        let recording = Recording::new();
        let mut command = recording.record(&["--spread"], "sh".as_ref());
        let output =
            run(command.args(["-c", "echo $OMP_DEFAULT_DEVICE $ACC_DEVICE_NUM"]).envs(variables(set))).success();
        assert_eq!((output.stdout.trim(), &*recording.files()[0]), (device, file));
    }
    let mut unknown = offload();
    unknown.args(["run", "--spread", "true"]).envs(variables(SLURM).chain(variables("PMI_RANK=1 PMI_SIZE=2")));
    run(&mut unknown).exits(125).says(&["--spread needs the rank within the node"]);
}

#[test]
fn mpichs_ranks_are_spread_and_recorded() {
    let (program, recording) = (Binary::offloading(Clang::V22, "recording/ranks.c", &MPICH_FLAGS), Recording::new());
    let used = launch(
        &recording,
        &format!("mpiexec.hydra -launcher fork -n 4 $offload record --spread -- {}", program.name()),
    );
    assert_eq!(used, [0, 1, 2, 3].map(|rank| format!("rank {rank} used device {}", rank % 3)));
    assert_eq!(recording.files(), [0, 1, 2, 3].map(|rank| format!("offload.trace.rank{rank}")));
    assert_eq!(kernels(&recording.consistent()), 10);
}

#[test]
fn under_an_unknown_launcher_no_rank_loses_its_trace() {
    let (program, recording) = (Binary::offloading(Clang::V22, "recording/ranks.c", &MPICH_FLAGS), Recording::new());
    // MPI itself still gets its variables.
    let hidden = format!(
        "sh -c 'exec env -u PMI_RANK -u MPI_LOCALRANKID $offload record -- env PMI_RANK=$PMI_RANK OFFLOAD_RANK_VARIABLES=ZERO,ONE ZERO=0 ONE=1 {}'",
        program.name()
    );
    for (ranks, expected) in [(5, 15), (3, 6)] {
        launch(&recording, &format!("mpiexec.hydra -launcher fork -n {ranks} {hidden}"));
        assert_eq!((recording.files().len(), kernels(&recording.consistent())), (ranks, expected));
    }
}

#[test]
fn a_smaller_job_of_unknown_size_leaves_nothing_of_the_larger() {
    let (program, recording) = (Binary::program("recording/imbalance.c"), Recording::new());
    for ranks in ["0 1 2 3", "1 0"] {
        let record = format!("PALS_RANKID=$rank $offload record -q -- sh -c '{0}; {0}'", program.name());
        launch(&recording, &format!("for rank in {ranks}; do {record}; done; sleep 2"));
        assert_eq!(kernels(&recording.consistent()), 2 * ranks.split(' ').count() as u64);
    }
}

#[test]
fn local_traces_get_to_their_place_even_after_a_crash() {
    let (program, recording) = (Binary::program("recording/imbalance.c"), Recording::new());
    let script = format!("{0}; {0}; ls . node/*; kill -KILL $$", program.name());
    let seen =
        launch(&recording, &format!("mkdir node; $offload record -q --local=node -- sh -c '{script}'; rmdir node"));
    assert_eq!(seen.iter().filter(|line| line.starts_with("offload.trace")).count(), 2, "{seen:?}");
    assert_eq!((recording.files().len(), kernels(&recording.consistent())), (2, 2));
}

#[test]
fn a_thousand_ranks_share_a_folder_and_their_outlier_shows() {
    let (program, recording) = (Binary::program("recording/imbalance.c"), Recording::new());
    let counter = Binary::tool(&source("recording/listings.c"), &[]);
    let job = |name, slow, count| {
        let settings = format!("PMI_RANK=% PMI_SIZE={count} SLOW_RANK={slow} LD_PRELOAD={}", counter.name());
        let record = format!("env {settings} $offload record -q -o {name} -- {}", program.name());
        launch(&recording, &format!("seq 0 {} | xargs -P4 -I% {record}", count - 1))
    };
    job("even", -1, 40);
    let listings = job("uneven", 617, 1000);
    assert!(!listings.is_empty() && listings.iter().all(|rank| rank == "0"), "{listings:?}");

    let text = recording.run(&["report", "uneven"]).success().stdout;
    assert!(text.contains("The slowest in device work is rank 617") && text.lines().count() < 100, "{text}");
    assert!(text.contains("PEAK MEMORY\n  rank 617, device 0"), "{text}");
    recording.run(&["diff", "even", "uneven"]).says(&["hide that rank 617 has"]);
    recording.run(&["report", "uneven", "--html", "page.html"]).success();
    let bytes = recording.path("page.html").metadata().unwrap().len();
    assert!(bytes < 1 << 20, "{bytes}");
    let mut page = Browser::open(&recording.path("page.html"));
    let ranks = page.ask("$$('.heading').map(heading => heading.firstChild.textContent)");
    let ranks = ranks.as_array().unwrap();
    assert!(ranks.len() <= 13 && ranks.contains(&json!("rank 617")), "{ranks:?}");
    page.assert_quiet();
}

#[test]
fn a_killed_jobs_warnings_are_folded_for_people_and_whole_for_programs() {
    let (program, recording) = (Binary::program("recording/lives.c"), Recording::new());
    let rank = |how| format!("env PMI_RANK=% PMI_SIZE=21 $offload record -q -- {} {how} 1 || true", program.name());
    launch(
        &recording,
        &format!("seq 0 19 | xargs -I% sh -c '{}'; echo 20 | xargs -I% sh -c '{}'", rank("kill"), rank("_exit")),
    );

    let killed = |text: &str| text.matches("was killed by signal 9").count();
    let folded = recording.run(&["report"]).success().says(&["and 12 more like this", "rank 20 left by _exit"]);
    assert_eq!(killed(&folded.stderr), 8);
    assert_eq!(killed(&recording.run(&["report", "--all"]).success().stderr), 20);
    assert_eq!(killed(&recording.report()["warnings"].to_string()), 20);
}
