//! What the loaded objects' imports say of the program.

use frontend::loader::{self, Listing, Object, ObjectCursor, patch};
use frontend::lock;
use frontend::sync::Mutex;

/// Whether any of them has a `target` construct, or one for its data, that gcc compiled.
pub fn has_openmp_constructs() -> bool {
    /// The objects before this place have none, so each library is read only once.
    static READ: Mutex<Option<ObjectCursor>> = Mutex::new(None);
    let mut cursor = lock(&READ).unwrap_or_default();
    let (Listing::Added(objects) | Listing::All(objects)) = cursor.advance();
    let has_any = objects.iter().any(|object| patch::imports(object.extent().start(), b"GOMP_target_"));
    if !has_any {
        *lock(&READ) = Some(cursor);
    }
    has_any
}

/// Whether any of them has PTX for OpenMP. It need not have registered that yet: gcc's constructor comes after the
/// program's own, which may ask for the number of devices.
pub fn has_openmp_ptx() -> bool {
    const REGISTER: &[u8] = b"GOMP_offload_register_ver";
    let has_text = |object: &Object| {
        let constants = patch::imports(object.extent().start(), REGISTER).then(|| object.loaded_section(".rodata"));
        constants.flatten().is_some_and(|constants| memchr::memmem::find(&constants, b"gomp_nvptx_main").is_some())
    };
    crate::ptx::has_openmp_kernels() || patch::is_imported(REGISTER) && loader::objects().iter().any(has_text)
}
