//! `offload_label`.

use super::{FORTRAN, record, report, row};
use crate::support::recording::{Recording, chrome};
use crate::support::{Binary, Clang, LIBDIR, LLVM_LIBRARIES, run};
use std::collections::BTreeMap;

const LABELS: &str = "callers/labels.c";

/// The name of each upload, by its size.
fn uploads(recording: &Recording) -> BTreeMap<u64, String> {
    let named = |slice: &serde_json::Value| {
        Some((slice["args"]["bytes"].as_u64()?, slice["name"].as_str()?.strip_prefix("upload ")?.to_owned()))
    };
    chrome(recording).iter().filter_map(named).collect()
}

fn has_the_labels(program: &Binary, options: &[&str]) {
    let recording = record(options, program);
    let uploads = uploads(&recording);
    for (bytes, label) in [
        (102, "density"),
        (104, "two lines"),
        (201, "mapped"),
        (301, "local"),
        (401, "workspace"),
        (402, "staging"),
        (501, "cell 777"),
    ] {
        assert_eq!(uploads[&bytes], label, "{uploads:?}");
    }
    // Before a label, partly outside one, and after its replacement, its removal, and each kind of end of its memory.
    for bytes in [101, 103, 105, 106, 107, 202, 203, 302] {
        assert!(["p[0:n]", "p"].contains(&&*uploads[&bytes]), "{bytes} in {uploads:?}");
    }
    let report = report(&recording, &[]);
    assert_eq!(row(&report, "allocate", 102)["name"], "density");
    let frees = report["hotspots"].as_array().unwrap().iter().filter(|row| row["operation"] == "free");
    assert_eq!(Vec::from_iter(frees.filter(|row| row["name"] == "workspace").map(|row| &row["calls"])), [1]);
}

fn include() -> String {
    format!("-I{}", LIBDIR.join("include").display())
}

#[test]
fn a_label_names_openmps_data_until_it_ends() {
    let program = Binary::offloading(Clang::V22, LABELS, &[&include()]);
    has_the_labels(&program, &[]);
    has_the_labels(&program, &["--plugin-events"]);
    run(&mut program.on_offload()).passed();
    run(&mut program.on_llvm()).passed_in(LLVM_LIBRARIES.as_ref());
    run(program.on_offload().env("OFFLOAD_LOG", "1")).success().says(&["density", "workspace"]);
}

#[test]
fn a_label_names_openaccs_data_until_it_ends() {
    // Some distributions build so by default.
    has_the_labels(&Binary::for_libgomp(LABELS, &[&include(), "-fno-pic", "-no-pie"]), &[]);
}

#[test]
fn fortran_has_labels() {
    for program in &*FORTRAN {
        let uploads = uploads(&record(&[], program));
        assert_eq!([&uploads[&800], &uploads[&1200]], ["wind speed", "by address"]);
        assert_eq!(uploads.get(&1196), uploads.get(&400));
    }
    assert!(run(&mut FORTRAN[1].alone()).success().stdout.contains("done"));
}
