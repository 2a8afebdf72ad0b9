//! Follows the advice for a program, and checks that its results are the same and that its transfers are gone.

use super::edits::Editor;
use crate::support::recording::{Recording, rows};
use crate::support::{Binary, Clang, place, run, scratch, source};
use serde_json::Value;

// Scenes of `scenes.c`.
const SHARED_ENTRY: usize = 7;
const REDUCED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Model {
    OpenMp,
    OpenAcc,
    FortranOpenMp,
    FortranOpenAcc,
}

/// The same in OpenMP and in OpenACC. The first that fits is used.
const SPELLINGS: [(&str, &str); 15] = [
    ("omp target teams distribute parallel for", "acc parallel loop"),
    ("omp target enter", "acc enter"),
    ("omp target exit", "acc exit"),
    ("omp target data", "acc data"),
    ("omp target update to", "acc update device"),
    ("omp target update from", "acc update self"),
    ("omp target", "acc parallel loop"),
    ("omp taskwait", "acc wait"),
    ("nowait depend(inout : digest)", "async(1)"),
    ("map(to : ", "copyin("),
    ("map(from : ", "copyout("),
    ("map(tofrom : ", "copy("),
    ("map(alloc : ", "create("),
    ("map(release : ", "delete("),
    ("$omp", "$acc"),
];

impl Model {
    /// C comes in OpenMP's spelling, and Fortran in OpenACC's.
    pub(super) fn translate(self, text: &str) -> String {
        let pairs = SPELLINGS.iter();
        match self {
            Self::OpenAcc => pairs.fold(text.to_owned(), |text, (omp, acc)| text.replace(omp, acc)),
            Self::FortranOpenMp => pairs
                .fold(text.to_owned(), |text, (omp, acc)| text.replace(acc, omp))
                .replace("parallel for", "parallel do"),
            Self::OpenMp | Self::FortranOpenAcc => text.to_owned(),
        }
    }
}

/// What each scene of a program does.
struct Scene {
    output: String,
    report: Value,
}

fn transfers(report: &Value) -> u64 {
    let number = |row: &Value, key: &str| row[key].as_u64().unwrap();
    let is_transfer = |row: &&Value| row["operation"] == "upload" || row["operation"] == "download";
    // Scalars and descriptors are too few to add up to an array.
    rows(report, "hotspots").iter().filter(is_transfer).map(|row| number(row, "bytes")).sum::<u64>() / 4096
}

fn record(model: Model, text: &str, scenes: impl IntoIterator<Item = usize>) -> Vec<Scene> {
    let folder = scratch();
    let fortran = if text.starts_with("! Fixed form") { "scenes.f" } else { "scenes.f90" };
    let file = folder.path().join(if matches!(model, Model::OpenMp | Model::OpenAcc) { "scenes.c" } else { fortran });
    std::fs::write(&file, text).unwrap();
    let program = match (model, file.to_str().unwrap()) {
        (Model::OpenMp, file) => Binary::program(file),
        (Model::FortranOpenMp, file) => Binary::linked_gcc_openmp(file, &["-O0"]),
        (_, file) => Binary::for_libacctarget(file, &["-O0"]),
    };
    let scene = |index: usize| {
        let recording = Recording::new();
        let output = run(recording.record(&["-q", "--advise"], &program.path).arg(index.to_string())).success().stdout;
        Scene { output, report: recording.report() }
    };
    scenes.into_iter().map(scene).collect()
}

/// Whether the comments in `lines` say that the host does nothing that `simpler` forbids.
fn holds(simpler: &Value, lines: &[&str]) -> bool {
    let does = |verb: &str, list: &str| {
        let variables = rows(simpler, list).iter().map(|item| item.as_str().unwrap().split('[').next().unwrap());
        let marks = Vec::from_iter(lines.iter().filter_map(|line| Some(line.split_once(verb)?.1)));
        variables.into_iter().any(|variable| marks.iter().any(|mark| mark.split(' ').any(|own| own == variable)))
    };
    let is_renamed = lines.iter().any(|line| line.ends_with("// names change"));
    !is_renamed
        && !does("host writes", "unwritten")
        && !does("host writes", "untouched")
        && !does("host reads", "untouched")
}

/// A scene's transfers as it is, with the edits and with the simpler edits; and then the number of its changes.
pub(super) fn follow(model: Model, text: &str) -> Vec<[u64; 4]> {
    let text = model.translate(text);
    let lines = Vec::from_iter(text.lines());
    let starts = Vec::from_iter((0..lines.len()).filter(|&index| lines[index].contains(" moves ")));
    let before = record(model, &text, 0..starts.len());
    // These programs use no library and keep their arrays, and a script cannot tell which updates go with an allocation.
    let is_followed = |change: &&Value| {
        let is_true = |assumed: &str| assumed.starts_with("no library") || assumed.contains("stays allocated");
        rows(change, "assumes").iter().all(|assumed| is_true(assumed.as_str().unwrap()))
            && rows(change, "edits").iter().all(|edit| edit["action"] != "remove")
    };
    let changes = |scene: usize| rows(&before[scene].report, "changes").iter().filter(is_followed);
    let [edited, simpler] = [false, true].map(|is_simpler| {
        let (mut editor, mut promised) = (Editor::new(&text), vec![0; starts.len()]);
        for (scene, &start) in starts.iter().enumerate() {
            let own = &lines[start..starts.get(scene + 1).copied().unwrap_or(lines.len())];
            for change in changes(scene) {
                let simpler = Some(&change["simpler"]).filter(|form| is_simpler && !form.is_null() && holds(form, own));
                let form = simpler.unwrap_or(change);
                rows(form, "edits").iter().for_each(|edit| editor.apply(start, edit));
                promised[scene] += form["bytes"].as_u64().unwrap() / 4096;
            }
        }
        let after = record(model, &editor.source(), 0..starts.len());
        for (scene, (before, after)) in before.iter().zip(&after).enumerate() {
            let context =
                || format!("{model:?}, {}\n{:#}\n{}", lines[starts[scene]], before.report["changes"], editor.source());
            assert_eq!(after.output, before.output, "{}", context());
            assert!(transfers(&after.report) + promised[scene] <= transfers(&before.report), "{}", context());
        }
        after
    });
    let counts = |scene: usize| {
        let [before, edited, simpler] = [&before, &edited, &simpler].map(|scenes| transfers(&scenes[scene].report));
        [before, edited, simpler, changes(scene).count() as u64]
    };
    (0..starts.len()).map(counts).collect()
}

fn is_as_its_comments_say(model: Model, name: &str) {
    let text = std::fs::read_to_string(source(name)).unwrap();
    let comments = text.lines().filter_map(|line| Some(line.split_once(" moves ")?.1));
    let expected =
        comments.map(|comment| Vec::from_iter(comment.split([' ', ',']).filter_map(|word| word.parse::<u64>().ok())));
    assert_eq!(Vec::from_iter(follow(model, &text).into_iter().map(Vec::from)), Vec::from_iter(expected), "{model:?}");
}

#[test]
fn openmp() {
    is_as_its_comments_say(Model::OpenMp, "advice/scenes.c");
}

#[test]
fn openacc() {
    is_as_its_comments_say(Model::OpenAcc, "advice/scenes.c");
}

#[test]
fn fortran() {
    is_as_its_comments_say(Model::FortranOpenAcc, "advice/scenes.f90");
    is_as_its_comments_say(Model::FortranOpenMp, "advice/scenes.f90");
}

#[test]
fn fixed_form_fortran() {
    is_as_its_comments_say(Model::FortranOpenAcc, "advice/scenes.f");
}

#[test]
fn a_routine_s_call_is_removed_or_made_once() {
    let text = std::fs::read_to_string(source("advice/calls.c")).unwrap();
    let before = record(Model::OpenMp, &text, [0]).remove(0);
    let edits = Vec::from_iter(rows(&before.report, "changes").iter().flat_map(|change| rows(change, "edits")));
    assert_eq!(Vec::from_iter(edits.iter().map(|edit| &edit["action"])), ["remove", "allocate_once"]);
    let mut editor = Editor::new(&text);
    edits.iter().for_each(|edit| editor.apply(0, edit));
    let after = record(Model::OpenMp, &editor.source(), [0]).remove(0);
    assert_eq!(after.output, before.output);
    assert_eq!([transfers(&before.report), transfers(&after.report)], [12, 8]);
    assert!(rows(&after.report, "advice").is_empty(), "{:#}", after.report);
}

#[test]
fn scalars_are_left_out_and_a_shared_line_is_left_alone() {
    let scenes =
        record(Model::OpenMp, &std::fs::read_to_string(source("advice/scenes.c")).unwrap(), [SHARED_ENTRY, REDUCED]);
    let (shared, reduced) = (&scenes[0].report, &scenes[1].report);
    let [row] = rows(shared, "advice") else { panic!("{shared}") };
    assert_eq!([&row["calls"], &row["site_calls"]], [1, 2]);
    assert!(row["change"].as_str().unwrap().contains("also does needed work") && row["change_number"].is_null());
    assert!(rows(reduced, "advice").iter().all(|row| row["name"] == "a[0:N]"), "{reduced}");
    assert_eq!(reduced["advice_left_out"]["scalars"], 1);
}

#[test]
fn a_label_is_not_safe_to_paste() {
    let scenes = std::fs::read_to_string(source("advice/scenes.c"))
        .unwrap()
        .replace("static unsigned arrays", "unsigned arrays");
    let labelled =
        scenes.replace("  scenes[strtol", r#"offload_label(arrays[0], sizeof arrays[0], "mass"); scenes[strtol"#);
    let text = Model::OpenAcc.translate(&format!("#include <offload-label.h>\n{labelled}"));
    let report = &record(Model::OpenAcc, &text, [REDUCED])[0].report;
    let [change] = rows(report, "changes") else { panic!("{report}") };
    assert!(change["safe"] == false && change["text"].as_str().unwrap().contains("not a label"), "{change}");
}

#[test]
fn with_callers_it_names_the_caller_and_still_leaves_the_line() {
    let (program, recording) = (Binary::offloading(Clang::V22, "advice/scenes.c", &["-O0"]), Recording::new());
    run(recording.record(&["-q", "--advise", "--callers"], &program.path).arg(SHARED_ENTRY.to_string())).success();
    let report = recording.report();
    let [row] = rows(&report, "advice") else { panic!("{report}") };
    assert_eq!([&row["calls"], &row["site_calls"]], [1, 1]);
    let caller = place("advice/scenes.c", "the wasteful call").replace("advice/", "at ").replace(": ", "");
    assert!(row["change"].as_str().unwrap().contains(&caller) && rows(&report, "changes").is_empty(), "{report}");
}
