//! The core names no language, compiler, tool interface or command, not even in a comment.

use crate::support::repository;

const FORBIDDEN: [&str; 15] = [
    "openmp",
    "openacc",
    "fortran",
    "clang",
    "gcc",
    "libomp",
    "libgomp",
    "ompt",
    "omp_",
    "acc_",
    "#pragma",
    "offload_tools",
    "`offload ",
    "offload check",
    "offload record",
];

/// The forbidden words in `line`, where they do not merely end a longer word.
fn forbidden_in(line: &str) -> Vec<&'static str> {
    let line = line.to_lowercase();
    let starts_word = |at: usize| !line[..at].ends_with(char::is_alphanumeric);
    FORBIDDEN.into_iter().filter(|word| line.match_indices(word).any(|(at, _)| starts_word(at))).collect()
}

#[test]
fn the_core_names_no_language_tool_setting_or_command() {
    assert_eq!(forbidden_in(r#"env("OMP_TOOL", prompt)"#), ["omp_"]);
    let (mut folders, mut files, mut found) = (vec![repository("liboffload/src")], 0, Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
                continue;
            }
            files += 1;
            for (number, line) in (1..).zip(std::fs::read_to_string(&path).unwrap().lines()) {
                found.extend(forbidden_in(line).iter().map(|word| format!("{}:{number}: {word}", path.display())));
            }
        }
    }
    assert!(files > 40 && found.is_empty(), "{found:#?}");
}
