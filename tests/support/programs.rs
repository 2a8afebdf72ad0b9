//! The programs that tests of several areas record. Each is built once.

use super::{Binary, source};
use std::sync::LazyLock;

pub(crate) static LIVES: LazyLock<Binary> = LazyLock::new(|| Binary::program("recording/lives.c"));
pub(crate) static PIPELINE: LazyLock<Binary> =
    LazyLock::new(|| Binary::mixed(&source("recording/pipeline.c"), &source("recording/pipeline_acc.c")));

const SURROUNDINGS: &str = "recording/surroundings.c";
pub(crate) static SURROUNDINGS_OPENMP: LazyLock<Binary> = LazyLock::new(|| Binary::program(SURROUNDINGS));
/// With compressed debug information, since reading that takes the most stack.
pub(crate) static SURROUNDINGS_OPENACC: LazyLock<Binary> =
    LazyLock::new(|| Binary::for_libgomp(SURROUNDINGS, &["-gz"]));
