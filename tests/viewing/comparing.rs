//! `offload diff`.

use super::figures::IDLE;
use crate::support::recording::{Recording, rows};
use crate::support::{Binary, Clang, run};
use serde_json::{Value, json};

fn versions() -> Recording {
    let recording = Recording::new();
    for (trace, flags) in [("old", &[][..]), ("new", &["-DSECOND"])] {
        let program = Binary::offloading(Clang::V22, "viewing/versions.c", flags);
        run(&mut recording.record(&["-o", trace], &program.path)).success();
    }
    recording
}

#[test]
fn rows_are_paired_though_their_lines_move_and_a_threshold_sets_the_status() {
    let recording = versions();
    let diff = |options: &[&str]| recording.run(&[&["diff", "old", "new"], options].concat());
    let json = |options: &[&str]| {
        serde_json::from_str::<Value>(&diff(&[&["--json"], options].concat()).success().stdout).unwrap()
    };
    let by_calls = json(&["--by", "calls"]);
    let kernels = rows(&by_calls, "kernels")
        .iter()
        .map(|row| json!([row["before"]["line"], row["after"]["line"], row["change"]]));
    let mut kernels = Vec::from_iter(kernels);
    kernels.sort_by_key(Value::to_string);
    let expected =
        json!([[20, 50, "same"], [26, 73, "same"], [28, 75, "same"], [33, null, "went"], [null, 53, "appeared"]]);
    assert_eq!(Value::from(kernels), expected);

    let slower = &json(&[])["kernels"][0];
    assert_eq!(json!([slower["change"], slower["after"]["line"], slower["regression"]]), json!(["slower", 73, true]));
    let hoisted = &json(&["--by", "bytes"])["variables"][0];
    assert_eq!(
        json!([hoisted["change"], hoisted["before"]["calls"], hoisted["after"]["calls"]]),
        json!(["less", 8, 2])
    );

    let text = diff(&["--threshold", "10 %"]).exits(1).says(&["grown by more than 10% and"]).stdout;
    assert!(text.contains("versions.c:26 → versions.c:73") && text.contains("appeared"), "{text}");
    diff(&["--threshold", "10", "--min-time", "1m"]).success();
    diff(&["--threshold", "0", "--by", "bytes", "--only", "totals,variables"]).success();
    recording.run(&["diff", "new", "old", "--threshold", "0", "--by", "bytes"]).exits(1);
    assert!(recording.run(&["diff", "new", "new", "--threshold", "0"]).success().stdout.contains("Nothing differs"));
    diff(&["--threshold", "-1"]).exits(2).says(&["must be 0 or more percent"]);
    recording.run(&["diff", "old", "absent"]).exits(2).says(&["there is no trace called absent"]);

    // A run that dies early would seem quicker.
    run(recording.record(&["-o", "new"], &IDLE.path).arg("hang"));
    diff(&["--threshold", "1000"]).exits(2).says(&["cannot be judged, since the second run was cut short"]);
}
