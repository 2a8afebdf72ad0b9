//! Which occurrences are one finding, which fail the check, and SARIF.

use super::{Folder, MOVED, SCENES, line_of};
use serde_json::json;

#[test]
fn mistakes_behind_one_launcher_stay_apart() {
    for program in [&SCENES, &MOVED] {
        let folder = Folder::new();
        let output = folder.run(&format!("$check --fail-on warning --json f -- {} launcher", program.name())).exits(1);
        let report = folder.json("f");
        let [first, second] = &report["findings"].as_array().unwrap()[..] else { panic!("{output:?}") };
        assert_eq!(first["site"], second["site"]);
        for (finding, caller) in [(first, "pressure"), (second, "friction")] {
            assert_eq!(finding["paths"][0]["callers"][0]["function"], caller);
            assert!(finding["function"].as_str().unwrap().contains(&format!("loops<{caller}(")), "{finding}");
            assert!(output.stderr.contains(&format!("from:   {caller} at ")), "{output:?}");
        }
        assert!(!output.stderr.contains("parallel_loops"), "{output:?}");
    }
}

#[test]
fn one_mistake_on_many_paths_is_one_finding() {
    let folder = Folder::new();
    let output =
        folder.run("$check --json f -- $scenes paths").exits(1).says(&["2 more paths (2 times)", "1 error and"]);
    let first = output.stderr.lines().find(|line| line.contains("from:")).unwrap();
    assert!(first.ends_with(&format!("scenes.cpp:{} (3 times)", line_of("the commonest path"))), "{output:?}");
    let finding = &folder.json("f")["findings"][0];
    assert_eq!((finding["paths"].as_array().unwrap().len(), &finding["count"]), (6, &json!(8)));

    let [one, other] = ["sum(one)", "sum(other)"].map(|call| format!("scenes.cpp:{} (1 time)", line_of(call)));
    folder.run("$check -- $scenes one other").says(&[&one, &other]);
}

#[test]
fn options_choose_what_fails() {
    let folder = Folder::new();
    for (arguments, status, words) in [
        ("-- $scenes lost", 0, "0 errors and 1 warning"),
        ("--fail-on warning -- $scenes lost", 1, "1 warning"),
        ("--fail-on never -- $scenes one", 0, "1 error"),
        ("--skip Stale_Read -- $scenes one lost", 0, "did not look for stale-read\n"),
        ("--only left-mapped,stale-read --only after-release -- $scenes one lost undo", 1, "1 error and 0 warnings"),
        ("--only stale-raed -- true", 2, "'stale-raed' is no kind; did you mean 'stale-read'?"),
        ("--only stale-read --skip stale-read -- true", 125, "leave no kind"),
        ("--exhaustive=a.c:x -- true", 2, "a line's number must follow the colon"),
        ("--require-kernels -- $scenes", 125, "no kernel ran on an isolated device"),
        ("--require-kernels -- $scenes lost", 0, "in 1 kernel\n"),
        ("--json f --sarif ./f -- true", 125, "named for two outputs"),
    ] {
        folder.run(&format!("$check {arguments}")).exits(status).says(&[words]);
    }
}

#[test]
fn sarif_has_places_stacks_and_fingerprints_that_outlast_a_move() {
    let folder = Folder::new();
    folder.write("known", "[discarded-results]\ncomment = scratch space");
    let mut prints = [&SCENES, &MOVED].map(|program| {
        folder.run(&format!("$check --suppress known --sarif s -- {} launcher paths lost", program.name()));
        let results = folder.json("s")["runs"][0]["results"].as_array().unwrap().clone();
        Vec::from_iter(results.iter().map(|result| result["partialFingerprints"].to_string()))
    });
    prints.iter_mut().for_each(|prints| prints.sort());
    assert_eq!(prints[0], prints[1]);
    prints[0].dedup();
    assert_eq!(prints[0].len(), 4);
    assert!(folder.read("s").contains("file:///other%20checkout/"));

    folder.run("$check --suppress known --skip left-mapped --sarif s -- $scenes paths lost").exits(1);
    let run = &folder.json("s")["runs"][0];
    let [shown, hidden] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    let rule = &run["tool"]["driver"]["rules"][shown["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&rule["id"], &shown["ruleId"], &shown["level"]], ["stale-read", "stale-read", "error"]);
    assert_eq!(shown["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], line_of("the stale read"));
    let caller = &shown["stacks"][0]["frames"][1]["location"];
    assert_eq!(caller["physicalLocation"]["region"]["startLine"], line_of("the commonest path"));
    assert_eq!(shown["suppressions"], json!([]));
    assert_eq!(hidden["suppressions"], json!([{ "kind": "external", "justification": "scratch space" }]));
    assert!(run["invocations"][0]["toolExecutionNotifications"].to_string().contains("did not look for left-mapped"));
    folder.run("$check --sarif known -- true").exits(125).says(&["is not a SARIF file"]);
}
