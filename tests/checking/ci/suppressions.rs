//! Files of suppressions, written and typed.

use super::{Folder, MOVED};

#[test]
fn written_suppressions_outlast_a_move_and_hide_nothing_new() {
    let folder = Folder::new();
    folder
        .run("$check --write-suppressions known -- $scenes launcher one lost")
        .exits(1)
        .says(&["wrote 4 suppressions"]);
    let moved = format!("$check --fail-on warning --suppress known -- {} launcher one lost", MOVED.name());
    let output = folder.run(&moved).success();
    assert!(output.stderr.ends_with("0 errors and 0 warnings in 4 kernels, 4 suppressed\n"), "{output:?}");
    assert!(!output.stderr.contains("suppression at"), "{output:?}");
    // Another array, with the same name in the same function, and from the same caller.
    folder.run("$check --suppress known -- $scenes one other").exits(1).says(&["is for 1 place but matches more"]);
    folder.run("$check --suppress known -- $scenes one paths").exits(1);
    folder
        .run("$check --suppress known -- $scenes launcher undo")
        .exits(1)
        .says(&["1 error and", "matched no finding"]);
}

#[test]
fn writing_keeps_what_was_typed() {
    let folder = Folder::new();
    folder.run("$check --write-suppressions known -- $scenes undo lost");
    folder.run("$check --suppress known --write-suppressions known -- $scenes one lost");
    let written = folder.read("known");
    assert!(written.contains("[stale-read]") && written.contains("[discarded-results]"), "{written}");
    assert!(!written.contains("[overwritten-host-data]"), "{written}");
    folder.run("$check --write-suppressions known -- false").exits(1);
    assert_eq!(folder.read("known"), written);

    let edited = written + "# Mine";
    folder.write("known", &edited);
    folder.run("$check --write-suppressions known -- $scenes one other undo").says(&["wrote 2 suppressions"]);
    assert!(folder.read("known").starts_with(&edited));
    folder.run("$check --suppress known -- $scenes one other undo").success();

    for other in ["int main() {}\n", "#include <stdio.h>\n"] {
        folder.write("other", other);
        let output =
            folder.run("$check --write-suppressions other -- echo ran").exits(125).says(&["name another file"]);
        assert_eq!((&*output.stdout, &*folder.read("other")), ("", other));
    }
}

#[test]
fn a_typed_file_is_read_as_it_was_meant() {
    let folder = Folder::new();
    let typed = "\u{feff}# Ours\r\n\r\n [ Stale_Read ] # old\r\n\tFILE:\t\"ci/scenes.*\"\r\nVariable = data[0 : N+1]  # a halo\r\n\
        function=su*\r\ncaller = main\r\ncomment = see #12\r\n[*]\r\nseverity = warning\r\n[left-mapped]\r\n";
    folder.write("my list", typed);
    folder.write("wide", Vec::from_iter(typed.encode_utf16().flat_map(u16::to_le_bytes)));
    for name in ["my list", "wide"] {
        let output = folder.run(&format!("$check --suppress '{name}' --json f -- $scenes launcher one lost"));
        output.says(&[
            "2 errors and 0 warnings",
            "2 suppressed",
            &format!("suppression at {name}:11 matched no finding"),
        ]);
        assert_eq!(folder.json("f")["suppressed"][0]["suppressed_by"]["comment"], "see #12");
    }
}

#[test]
fn a_mistyped_file_is_refused_before_the_run() {
    let folder = Folder::new();
    for (text, cause) in [
        ("\n[stail-read]", "known:2: 'stail-read' is no kind; did you mean 'stale-read'?"),
        ("[stale-read]\nvaraible = a", "known:2: 'varaible' is no field; did you mean 'variable'?"),
        ("file = a.c", "known:1: an entry starts with its kind"),
        ("[stale-read]\nfile = a.c:12", "known:2: leave out the line's number"),
        ("[stale-read]\nfile = a.c\nfile = b.c", "known:3: this entry has 'file' already"),
        ("[stale-read]\nvariable =", "known:2: 'variable' has no value"),
        ("[stale-read]\nplaces = 0", "known:2: 'places' is a whole number"),
        ("[\u{1b}[2J]", r"'\u{1b}[2J' is no kind"),
    ] {
        folder.write("known", text);
        assert_eq!(folder.run("$check --suppress known -- echo ran").exits(125).says(&[cause]).stdout, "");
    }
}
