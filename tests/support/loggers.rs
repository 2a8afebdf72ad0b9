//! The tools that print every event, and what they printed.

use super::binary::Binary;
use super::command::Output;
use super::compilers::gnu;
use super::paths::source;

pub(crate) fn ompt_logger(flags: &[&str]) -> Binary {
    Binary::tool(&source("ompt/logger.c"), flags)
}

pub(crate) fn acc_logger(flags: &[&str]) -> Binary {
    Binary::from(gnu(&source("openacc/logger.c")).args(["-shared", "-fPIC"]).args(flags))
}

/// The lines of the logger called `name`.
pub(crate) fn heard(output: &Output, name: &str) -> String {
    assert!(output.status == Some(0) && output.stderr.is_empty(), "{output:?}");
    let prefix = format!("{name}: ");
    output.stdout.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix(&prefix)?))).collect()
}

#[track_caller]
pub(crate) fn assert_same(actual: &str, expected: &str) {
    assert!(actual == expected, "heard:\n{actual}\nexpected:\n{expected}");
}
