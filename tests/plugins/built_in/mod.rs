//! The plugins that are part of the library: the log, the summary, and ranges for vendors' profilers.

mod log;
mod ranges;
mod summary;

use crate::support::{Binary, place};
use std::sync::LazyLock;

const SCENES_SOURCE: &str = "plugins/built_in/scenes.c";
static SCENES: LazyLock<Binary> = LazyLock::new(|| Binary::program(SCENES_SOURCE));

/// `file:line` without folders, for the line of a program whose comment is `mark`.
fn line_of(program: &str, mark: &str) -> String {
    place(program, mark).rsplit('/').next().unwrap().trim_end_matches(": ").to_owned()
}
