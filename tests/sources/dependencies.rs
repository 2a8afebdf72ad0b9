//! Which crate may depend on which. A crate's folder says what it is.

use super::crates;
use std::path::Path;

const CORE: &str = "liboffload";

fn is_front_end(folder: &Path) -> bool {
    folder != CORE && folder.to_str().unwrap().starts_with("lib")
}

/// Every crate that `is_subject` depends only on those that `is_allowed`.
#[track_caller]
fn assert_rule(is_subject: impl Fn(&Path) -> bool, is_allowed: impl Fn(&Path) -> bool) {
    let subjects = Vec::from_iter(crates().into_iter().filter(|each| is_subject(&each.folder)));
    assert!(!subjects.is_empty(), "the rule applies to no crate");
    for subject in subjects {
        for dependency in &subject.dependencies {
            assert!(is_allowed(dependency), "{} depends on {}", subject.folder.display(), dependency.display());
        }
    }
}

fn is_core_or_support(folder: &Path) -> bool {
    folder == CORE || folder.starts_with("support")
}

#[test]
fn the_core_depends_on_no_front_end_nor_on_what_they_share() {
    assert_rule(|folder| folder == CORE, |folder| folder == "support/process" || folder == "support/isolated");
}

#[test]
fn a_front_end_depends_on_no_other_and_on_no_tool() {
    assert_rule(is_front_end, is_core_or_support);
}

/// Otherwise a front end could reach them through a support crate.
#[test]
fn a_support_crate_depends_on_no_front_end_and_on_no_tool() {
    assert_rule(|folder| folder.starts_with("support"), is_core_or_support);
}
