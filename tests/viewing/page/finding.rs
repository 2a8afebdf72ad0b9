//! Searching, and finding the events of a table's row.

use super::reading::{page_file, page_of, row};
use super::scenes;
use crate::support::browser::Browser;
use crate::support::programs::LIVES;
use crate::support::recording::Recording;
use crate::support::{Binary, run};
use serde_json::json;
use std::collections::BTreeSet;

impl Browser {
    /// Steps through all matches, and gives one of the details of each.
    fn each_match(&mut self, fact: &str) -> Vec<String> {
        let count = self.text("#count").split(' ').next().unwrap().parse().unwrap();
        let step = |number| {
            self.press(&["n"]);
            assert!(self.text("#count").starts_with(&format!("{number} of {count} match")));
            format!("{}, {}", self.text("#selected"), self.fact(fact))
        };
        (1..=count).map(step).collect()
    }
}

#[test]
fn a_search_finds_whole_words_in_any_case_and_filters_the_tables() {
    let mut page = page_of(&scenes::phases());
    for (query, count) in [
        ("FLUX", "1 match"),
        ("lux", "1 match"),
        ("c", "1 match"),
        ("u_*", "1 match"),
        ("upload solver.c:8", "2 matches"),
        (" Upload ", "4 matches"),
        ("step", "3 matches"),
        ("[0:size", "1 match"),
        ("ploa", "No matches"),
        ("u", "1 match"),
    ] {
        assert_eq!(page.search(query), count, "{query}");
    }
    assert_eq!([page.patches("upload").len(), page.patches("kernel").len()], [1, 0]);
    assert_eq!([page.column("Variables", 0), page.column("Where the time goes", 3)], [["u[0:size]"]; 2]);
    assert!(page.column("Kernels", 0).is_empty() && page.text(".tally").contains("0 of 1 row"));
    assert_eq!(page.column("Constructs", 0), ["solver.c:8"]);
    page.press(&["Escape"]);
    assert_eq!(page.ask("[$('#search').value, document.activeElement.id]"), json!(["u", "canvas"]));
    page.click("$('#clear')");
    assert_eq!([page.patches("upload").len(), page.column("Variables", 0).len()], [4, 6]);
    page.assert_quiet();
}

#[test]
fn a_search_finds_every_match_however_far_zoomed_out() {
    let mut page = page_of(&scenes::haystack());
    assert_eq!(page.search("needle"), "5 matches");
    let marks = page.patches("upload");
    assert_eq!(marks.len(), 5);
    for mark in marks {
        assert!(page.tip_at(mark).starts_with("upload needle solver.c:3"));
    }
    page.press(&["Enter"]);
    let first = page.fact("Start");
    assert_eq!(page.text("#count"), "1 of 5 matches");
    page.click("$('#previous')");
    assert_eq!([page.text("#count"), page.text("#selected")], ["5 of 5 matches", "upload needle"]);
    page.click("$('#next')");
    assert_eq!(page.fact("Start"), first);

    let recording = Recording::new();
    run(recording.record(&["-q"], &LIVES.path).args(["kill", "84000"]));
    let file = page_file(&recording, &[]);
    assert!(file.metadata().unwrap().len() < 9 << 20);
    page.visit(&file);
    assert!(page.text("#extent").starts_with("1,008,002 events") && page.text("#warnings").contains("cut short"));
    assert_eq!(page.search("download total"), "84,000 matches");
    page.click("$('#previous')");
    assert_eq!([page.text("#count"), page.text("#selected")], ["84,000 of 84,000 matches", "download total"]);
    page.follow("Called by");
    page.press(&["f"]);
    let [_, y] = page.place_of("$$('.lane').find(lane => lane.textContent.startsWith('main'))");
    let middle = page.tip_at([700.0, y]);
    assert!(middle.starts_with("omp target lives.c:16") && middle == page.tip_at([400.0, y]), "{middle}");
    page.assert_quiet();
}

#[test]
fn a_row_lights_exactly_its_events_and_the_view_moves_to_them() {
    let mut page = page_of(&scenes::phases());
    let whole = page.shown();
    page.click(&row("Variables", &["(unnamed, 64 B)"]));
    assert!(page.shown() < whole && page.ask("$('#canvas').getBoundingClientRect().y > 0") == true);
    assert_eq!([page.patches("download").len(), page.patches("upload").len()], [2, 0]);
    assert_eq!(page.each_match("Size"), ["download, 64 B"; 2]);

    for (table, cells, count) in [
        ("Where the time goes", &["download", "(unnamed, 128 B)"][..], "3 matches"),
        ("Kernels", &["relax"], "3 matches"),
        ("Ranges", &["step"], "3 matches"),
        ("Constructs", &["solver.c:8"], "4 matches"),
        ("Devices", &[], "12 matches"),
    ] {
        page.click(&row(table, cells));
        assert_eq!(page.text("#count"), count, "{table}");
    }
    page.click(&row("Idle gaps", &[]));
    let longest = page.column("Idle gaps", 2).remove(0);
    assert_eq!(page.text("#count"), format!("Longest: {longest}"));
    assert!(page.shown() < whole && !page.patches("accent").is_empty());

    // The way back to the row, where a key lets it go.
    page.click("$('#origin')");
    page.press(&["Enter"]);
    assert_eq!(page.text("#found"), "");

    page.visit(&page_file(&scenes::hung(), &[]));
    page.click(&row("Work that did not finish", &["spin"]));
    assert_eq!(page.each_match("Lane"), ["kernel spin (unfinished), device 0, queue 3"]);
    page.click(&row("Threads at the cut", &[]));
    assert_eq!(page.each_match("Duration"), ["download y (never started), "]);
    page.assert_quiet();
}

#[test]
fn advice_lights_only_the_wasted_calls_and_shows_code_as_code() {
    let (program, recording) = (Binary::program("viewing/page/duplicates.c"), Recording::new());
    run(&mut recording.record(&["-q", "--advise"], &program.path)).success();
    let mut page = page_of(&recording);
    assert!(!page.text(".sentences").contains('`') && !page.texts(".sentences code").is_empty());
    page.search("upload field");
    page.press(&["Escape"]);
    let all = page.each_match("Start");
    assert_eq!(BTreeSet::from_iter(&all).len(), 20);
    page.click("$('#clear')");
    page.click(&row("Advice", &["duplicate transfer", "field"]));
    assert_eq!(page.each_match("Start"), [&*all[7], &*all[13]]);
    page.assert_quiet();
}

#[test]
fn many_ranks_are_one_line_each_until_one_is_wanted() {
    let mut page = page_of(&scenes::ranks());
    assert_eq!([page.texts(".heading").len(), page.texts(".lane").len()], [64, 0]);
    let kernel = page.patches("kernel")[3];
    assert!(page.tip_at(kernel).starts_with("kernel everywhere"));
    assert_eq!(page.search("straggler"), "1 match");
    page.press(&["Enter"]);
    assert_eq!(page.fact("Lane"), "rank 57, device 0");
    assert_eq!(page.texts(".lane"), ["main thread", "device 0"]);
    assert_eq!(page.patches("kernel").len(), 1);
    page.click("$('#clear')");
    page.click(&row("Kernels", &["everywhere"]));
    assert_eq!(page.text("#count"), "64 matches");
    page.click("$('table[aria-label=Ranks]').closest('section').querySelector('.more')");
    page.click(&row("Ranks", &["rank 57"]));
    assert_eq!(page.text("#count"), "4 matches");
    page.click("$$('.heading')[57]");
    assert!(page.texts(".lane").is_empty());
    page.assert_quiet();
}
