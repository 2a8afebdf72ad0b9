//! The generated programs, built by clang 23. Those of gcc are in `tests/mapping`, which runs with gcc 16 too.

use crate::support::generated::Compiler;

#[test]
fn clang_23() {
    Compiler::Clang23.check();
}
