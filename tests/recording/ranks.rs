//! Many processes, under Open MPI itself and with the variables of other launchers.

use crate::support::recording::{Recording, chrome, kernels, otf2, rows};
use crate::support::{Binary, Clang, MPI_FLAGS, MPIRUN, OFFLOAD, isolated, offload, run};
use serde_json::{Value, json};

fn launch(recording: &Recording, line: &str) -> Vec<String> {
    let mut command = isolated("sh");
    command.args(["-c", line]).current_dir(recording.path("")).env("HOME", recording.path(""));
    command.envs([("OFFLOAD_CPU_DEVICES", "3")]);
    let mut lines = Vec::from_iter(run(&mut command).success().stdout.lines().map(str::to_owned));
    lines.sort();
    lines
}

#[test]
fn each_rank_has_a_trace_and_all_are_on_one_timeline() {
    let (program, recording) = (Binary::offloading(Clang::V22, "recording/ranks.c", &MPI_FLAGS), Recording::new());
    let program = program.name();
    let used = launch(&recording, &format!("{MPIRUN} -n 4 {OFFLOAD} record --spread -- {program}"));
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
    let used = launch(&recording, &format!("{MPIRUN} -n 3 {OFFLOAD} record -- {program}"));
    assert!(used.iter().all(|line| line.ends_with("device 0")));
    assert_eq!(recording.files(), [0, 1, 2].map(|rank| format!("offload.trace.rank{rank}")));
    assert_eq!(kernels(&recording.consistent()), 6);
    launch(&recording, &format!("{OFFLOAD} record -- {MPIRUN} -n 2 {program}"));
    assert_eq!((recording.files().len(), kernels(&recording.consistent())), (2, 3));
}

#[test]
fn mpich_and_slurm_are_known_by_their_variables() {
    const SLURM: &str = "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=12 SLURM_LOCALID=5";
    fn variables(text: &str) -> impl Iterator<Item = (&str, &str)> {
        text.split(' ').filter_map(|pair| pair.split_once('='))
    }
    for (set, device, file) in [
        (SLURM, "1 1", "offload.trace.rank9"),
        (&format!("{SLURM} PMI_RANK=6 PMI_SIZE=8 MPI_LOCALRANKID=2"), "2 2", "offload.trace.rank6"),
        (&format!("{SLURM} PMI_RANK=9 PMI_SIZE=12"), "1 1", "offload.trace.rank9"),
        ("SLURM_PROCID=0 SLURM_NTASKS=12 SLURM_LOCALID=0", "", "offload.trace"),
    ] {
        let recording = Recording::new();
        let mut command = recording.record(&["--spread"], "sh".as_ref());
        let output =
            run(command.args(["-c", "echo $OMP_DEFAULT_DEVICE $ACC_DEVICE_NUM"]).envs(variables(set))).success();
        assert_eq!((output.stdout.trim(), &*recording.files()[0]), (device, file));
    }
    let mut unknown = offload();
    unknown.args(["run", "--spread", "true"]).envs(variables("PMI_RANK=1 PMI_SIZE=2"));
    run(&mut unknown).exits(125).says(&["--spread needs the rank within the node"]);
}
