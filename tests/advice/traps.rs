//! Where advice must not vouch for a region, or give the all-clear.

use super::followed::Model;
use crate::support::recording::{Recording, rows};
use crate::support::{Binary, Clang, repository, run, scratch, source};
use serde_json::Value;

// Scenes of `traps.c`.
const LASTING: usize = 0;
const SOMETIMES_ON_THE_HOST: usize = 1;
const TEMPORARY: usize = 2;
const LOCAL: usize = 3;
const LABELLED_LATE: usize = 4;
const SELDOM_CHANGED: usize = 5;
const SHARED_HELPER: usize = 6;
const MEMBER: usize = 7;
const LABELLED_EARLY: usize = 8;

fn advised(program: &Binary, scene: usize) -> Value {
    let recording = Recording::new();
    run(recording.record(&["-q", "--advise"], &program.path).arg(scene.to_string())).success();
    recording.report()
}

/// No change has `name`, and its findings say why, and what to try.
#[track_caller]
fn is_refused(report: &Value, name: &str, reason: &str) {
    assert!(rows(report, "changes").iter().all(|own| !own["variables"].to_string().contains(name)), "{report:#}");
    let is_own = |row: &&Value| row["name"].as_str().is_some_and(|own| own.starts_with(name));
    let mut texts = rows(report, "advice").iter().filter(is_own).map(|row| row["change"].as_str().unwrap());
    assert!(texts.any(|text| text.contains(reason) && text.contains("not known to be safe: ")), "{report:#}");
}

#[track_caller]
fn rests_on(report: &Value, condition: &str) {
    let [change] = rows(report, "changes") else { panic!("{report:#}") };
    let is_stated = ["assumes", "text"].iter().all(|key| change[key].to_string().contains(condition));
    assert!(change["safe"] == false && is_stated, "{change:#}");
}

fn sees_the_traps(model: Model, build: impl Fn(&str) -> Binary) -> Binary {
    let folder = scratch();
    let file = folder.path().join("traps.c");
    std::fs::write(&file, model.translate(&std::fs::read_to_string(source("advice/traps.c")).unwrap())).unwrap();
    let program = build(file.to_str().unwrap());
    let lasting = advised(&program, LASTING);
    assert_eq!(lasting["changes"][0]["safe"], true, "{lasting:#}");
    is_refused(&advised(&program, SOMETIMES_ON_THE_HOST), "a[", "may run on the host");
    is_refused(&advised(&program, TEMPORARY), "terms", "move the allocation out of the loop");
    rests_on(&advised(&program, LOCAL), "stays allocated");
    for scene in [LABELLED_EARLY, LABELLED_LATE] {
        rests_on(&advised(&program, scene), "stays allocated");
    }
    is_refused(&advised(&program, SELDOM_CHANGED), "terms", "some calls bring new bytes");
    is_refused(&advised(&program, SHARED_HELPER), "terms", "in the caller that owns it");
    program
}

#[test]
fn openmp() {
    let include = format!("-I{}", repository("runtime/include").display());
    let program = sees_the_traps(Model::OpenMp, |file| Binary::offloading(Clang::V22, file, &[&include]));
    is_refused(&advised(&program, MEMBER), "grid.cells", "map the structure");
    // The source has gone with its folder.
    rests_on(&advised(&program, SOMETIMES_ON_THE_HOST), "runs on the host");
}

#[test]
fn openmp_from_gcc() {
    sees_the_traps(Model::OpenMp, |file| Binary::linked_gcc_openmp(file, &["-O0"]));
}

#[test]
fn openacc() {
    sees_the_traps(Model::OpenAcc, |file| Binary::for_libacctarget(file, &["-O0"]));
}

#[test]
fn fortran_temporaries() {
    let report = advised(&Binary::for_libacctarget("advice/traps.f90", &["-O0"]), 0);
    assert!(rows(&report, "changes").is_empty(), "{report:#}");
    is_refused(&report, "scratch", "freed between its mappings");
}

#[test]
fn transfers_without_hashes_get_no_all_clear() {
    let (program, recording) = (Binary::for_libacctarget("advice/unhashed.c", &[]), Recording::new());
    let outcome = run(&mut recording.record(&["--advise"], &program.path));
    let summary = outcome.success().says(&["could not be judged", "5 transfers with no safe moment"]).stderr;
    assert!(!summary.contains("No transfer or allocation"), "{summary}");
    assert_eq!(recording.report()["advice_not_judged"]["without_hash"], 5);
}
