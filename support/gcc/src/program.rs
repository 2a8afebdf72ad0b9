//! What the loaded objects' imports and sections say of the program.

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

/// Whether gcc's OpenMP puts data on devices, and nothing has a kernel, as when a vendor's library does the computing.
pub fn has_only_openmp_data() -> bool {
    let has_data =
        || has_openmp_constructs() || patch::is_imported(b"omp_target_alloc\0") && !patch::is_imported(b"__kmpc_");
    !patch::is_imported(b"GOMP_target_ext\0") && !patch::is_imported(b"GOACC_parallel") && has_data()
}

/// Whether any of them launches a kernel, in either language and from any compiler.
pub fn has_kernels() -> bool {
    [&b"GOACC_parallel"[..], b"GOMP_target_ext\0", b"__tgt_", b"olLaunchKernel"].into_iter().any(patch::is_imported)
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

/// From 15 on, gcc answers `omp_is_initial_device` as it compiles, and from 16 on two more routines. Gives the version
/// of the gcc that built `object`, if it is such a one and nothing shows that it was told not to. A call that it has
/// answered leaves no trace.
pub fn version_that_folds_routines(object: &Object) -> Option<u32> {
    let version = newest_gcc(&object.section_in_file(".comment")?).filter(|&version| version >= 15)?;
    let has_any = |section, texts: &[&str]| {
        let bytes = object.section_in_file(section).unwrap_or_default();
        texts.iter().any(|text| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    };
    // The flags come with those that link it to this runtime, and debug information records them.
    let had_flags =
        has_any(".dynstr", &["libacctarget.so", "libomptarget.so", "liboffload.so", "omp_is_initial_device"])
            || version >= 16 && has_any(".dynstr", &["omp_get_initial_device", "omp_get_num_devices"])
            || has_any(".debug_str", &["-fno-builtin-omp_", "-fno-builtin "]);
    (!had_flags).then_some(version)
}

/// Each compiler that had a part in an object leaves a string such as `GCC: (Debian 12.2.0-14) 12.2.0`.
fn newest_gcc(comments: &[u8]) -> Option<u32> {
    let major = |comment: &[u8]| {
        let (_, version) = str::from_utf8(comment).ok()?.strip_prefix("GCC: (")?.split_once(") ")?;
        version.split('.').next()?.parse().ok()
    };
    comments.split(|&byte| byte == 0).filter_map(major).max()
}
