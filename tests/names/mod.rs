//! Names for gcc's data. Each program has the directives of both languages, and says in comments what they copy.

use crate::support::recording::{Recording, rows};
use crate::support::{Binary, gnu, offload, run, scratch, source};
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

const LANGUAGES: [&str; 2] = ["-fopenacc", "-fopenmp"];

/// Smaller copies are those of scalars and pointers.
const LEAST_BYTES: u64 = 24;

fn build(file: &Path, flags: &[&str]) -> Binary {
    Binary::from(gnu(file).args(flags).arg("-foffload=disable"))
}

/// The line, bytes and name of each copy in a report, with `?` for no name.
fn copies(program: &Binary) -> BTreeSet<(usize, u64, String)> {
    let recording = Recording::new();
    run(&mut recording.record(&[], &program.path)).success();
    let report = recording.consistent();
    let copies = rows(&report, "hotspots").iter().filter(|row| row["operation"].as_str().unwrap().ends_with("load"));
    let all = copies.map(|row| {
        let [line, bytes, calls] = ["line", "bytes", "calls"].map(|key| row[key].as_u64().unwrap_or(0));
        (line as usize, bytes / calls, row["name"].as_str().unwrap_or("?").to_owned())
    });
    all.filter(|&(_, bytes, _)| bytes >= LEAST_BYTES).collect()
}

fn names(program: &Binary) -> BTreeSet<String> {
    copies(program).into_iter().map(|(_, _, name)| name).collect()
}

fn assert_as_commented(name: &str, flags: &[&str]) {
    let file = source(name);
    let text = std::fs::read_to_string(&file).unwrap();
    let comments = (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("MOVES ")?.1)));
    let comments = Vec::from_iter(comments.filter(|(_, list)| list.ends_with(char::is_numeric)));
    let listed = comments
        .iter()
        .flat_map(|&(line, list)| list.split(", ").map(move |copy| (line, copy.rsplit_once(' ').unwrap())));
    let listed = Vec::from_iter(listed.map(|(line, (name, bytes))| (line, bytes.parse::<u64>().unwrap(), name)));
    for level in ["-O0", "-O2"] {
        let actual = copies(&build(&file, &[flags, &[level]].concat())).into_iter().map(|(line, bytes, name)| {
            let comment = comments.iter().rfind(|&&(own, _)| own <= line).map_or(0, |&(own, _)| own);
            // Optimised code may lose such a name, or its section.
            let may_lose = listed.iter().find(|&&(line, own_bytes, own)| {
                let is_less = name == "?" || own.split(['~', '[', '(']).nth(1) == Some(&name);
                level != "-O0" && (line, own_bytes) == (comment, bytes) && own.starts_with('~') && is_less
            });
            (comment, bytes, may_lose.map_or(name.clone(), |(_, _, own)| own[1..].to_owned()))
        });
        let expected = listed.iter().map(|&(line, bytes, name)| (line, bytes, name.trim_start_matches('~').to_owned()));
        assert_eq!(BTreeSet::from_iter(actual), BTreeSet::from_iter(expected), "{name} with {flags:?} {level}");
    }
}

#[test]
fn each_kind_of_storage_in_c_has_its_name() {
    LANGUAGES.into_iter().for_each(|language| assert_as_commented("names/storage.c", &[language]));
}

#[test]
fn members_and_references_have_theirs() {
    LANGUAGES.into_iter().for_each(|language| assert_as_commented("names/members.cpp", &[language]));
}

#[test]
fn each_kind_of_fortran_array_has_its_name() {
    let (folder, module) = (scratch(), source("names/fields.f90"));
    let (object, folder) = (folder.path().join("fields.o"), folder.path().to_str().unwrap());
    run(gnu(&module).args(["-c", "-J", folder, "-o"]).arg(&object)).success();
    for language in LANGUAGES {
        assert_as_commented("names/arrays.f90", &[language, "-I", folder, object.to_str().unwrap()]);
    }
}

#[test]
fn an_alias_has_its_own_name_and_a_shared_call_never_the_other_directives() {
    LANGUAGES.into_iter().for_each(|language| assert_as_commented("names/aliases.c", &[language]));
}

#[test]
fn a_routines_data_is_named_if_only_one_variable_leads_to_it() {
    assert_as_commented("names/routines.c", &["-fopenacc"]);
}

#[test]
fn a_variable_that_is_dead_or_not_yet_declared_names_nothing() {
    LANGUAGES.into_iter().for_each(|language| assert_as_commented("names/stale.c", &[language]));
    assert_as_commented("names/scopes.f90", &["-fopenacc"]);
}

#[test]
fn link_time_optimisation_loses_no_variable() {
    assert_as_commented("names/storage.c", &["-fopenacc", "-flto"]);
}

#[test]
fn split_compressed_and_older_debug_information_give_the_same_names() {
    for flag in ["-gsplit-dwarf", "-gz", "-gdwarf-4"] {
        let folder = scratch();
        let program = folder.path().join("program");
        run(gnu(&source("names/absent.c")).args(["-O2", "-fopenacc", "-foffload=disable", flag, "-o"]).arg(&program))
            .success();
        run(offload().args(["run", "--"]).arg(&program)).exits(1).says(&["'missing[0:8]'"]);
    }
}

/// The edit swaps two names, which nothing in the optimised function contradicts.
#[test]
fn an_edited_source_is_not_believed() {
    let folder = scratch();
    let (file, text) = (folder.path().join("aliases.c"), std::fs::read_to_string(source("names/aliases.c")).unwrap());
    let edit = |text: String, modified| {
        std::fs::write(&file, text).unwrap();
        std::fs::File::options().write(true).open(&file).unwrap().set_modified(modified).unwrap();
    };
    let (earlier, later) = (SystemTime::now() - Duration::from_secs(60), SystemTime::now() + Duration::from_secs(60));
    edit(text.clone(), earlier);
    let [plain, optimised] = ["-O0", "-O2"].map(|level| build(&file, &["-fopenacc", level]));
    assert!(names(&optimised).contains("p[0:n]"));

    edit(text.replace("p[0 : n], q[", "q[0 : n], p["), later);
    let at_update = Vec::from_iter(copies(&optimised).into_iter().filter(|&(line, ..)| line == 6));
    assert!(!at_update.is_empty() && at_update.iter().all(|(_, _, name)| name == "?"), "{at_update:?}");
    // Debug information alone still has the name of what has no alias.
    assert!(names(&plain).contains("q") && !names(&plain).contains("other[0:31]"));

    // An edit that its date hides is caught where the variables are elsewhere.
    edit(text.replace("alias[0 : 32], other[", "other[0 : 32], alias["), earlier);
    assert!(!names(&plain).iter().any(|name| name.ends_with(":32]") || name.ends_with(":31]")));
}

#[test]
fn without_debug_information_there_are_no_names() {
    assert_eq!(names(&build(&source("names/aliases.c"), &["-fopenacc", "-g0"])), BTreeSet::from(["?".to_owned()]));
}

#[test]
fn an_error_has_the_name_though_nobody_listens() {
    for language in LANGUAGES {
        let output = run(&mut build(&source("names/absent.c"), &[language]).on_offload());
        assert!(
            output.stderr.contains("'missing[0:8]' (declared at ") && output.stderr.contains("absent.c:5)"),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn acc_prof_gets_the_name_in_each_data_event() {
    let tool = build(&source("names/tool.c"), &["-shared", "-fPIC"]);
    let output = run(&mut build(&source("names/absent.c"), &["-fopenacc"]).with_tools(&[&tool]));
    for event in ["create", "alloc", "upload"] {
        assert!(output.stdout.contains(&format!("{event} there[0:8]")), "{}", output.stdout);
    }
    // The earlier mapping has its name too, since the tool was listening.
    output.says(&["extends 'missing[0:2]'"]);
}

#[test]
fn a_finding_and_its_fix_have_the_name() {
    for (language, fix) in [("-fopenacc", "exit data delete(alias[0:32])"), ("-fopenmp", "map(delete: alias[0:32])")] {
        let program = build(&source("names/aliases.c"), &[language]);
        run(offload().args(["check", "--", program.name()])).says(&["'alias[0:32]' (256 bytes)", fix]);
    }
}
