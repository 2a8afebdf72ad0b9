//! How gfortran describes arrays and `class` variables.

mod class;
mod descriptor;
mod strides;

pub use class::{has_size_of_class, object_of_class};
pub use descriptor::Descriptor;
pub use strides::Strides;

/// Whether the process has gfortran's library.
pub fn is_loaded() -> bool {
    frontend::loader::has_library("/libgfortran.so")
}
