//! How gfortran describes arrays and `class` variables.

mod class;
mod descriptor;
mod strides;

pub(crate) use class::{has_size_of_class, object_of_class};
pub(crate) use descriptor::Descriptor;
pub(crate) use strides::Strides;

/// Whether the process has gfortran's library.
pub(crate) fn is_loaded() -> bool {
    frontend::loader::has_library("/libgfortran.so")
}
