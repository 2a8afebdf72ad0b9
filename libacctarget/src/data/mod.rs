//! Data constructs and directives.

pub(crate) mod local_declares;
pub(crate) mod regions;
pub(crate) mod standalone;
