//! What the loaded objects' imports say of the program.

use frontend::loader::patch;

/// Whether any of them has a `target` construct, or one for its data, that gcc compiled.
pub fn has_openmp_constructs() -> bool {
    patch::is_imported(b"GOMP_target_")
}
