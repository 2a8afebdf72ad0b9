//! How entry points are exported.

/// Defines entry points under LLVM's symbol version.
///
/// `also "VERSION"` adds libomp's. It is for routines that libomp forwards to the next library in the search order,
/// which this one is not when it is preloaded.
macro_rules! entry_points {
    ($($definitions:tt)*) => { frontend::entry_points! { version "VERS1.0"; $($definitions)* } };
}
pub(super) use entry_points;
