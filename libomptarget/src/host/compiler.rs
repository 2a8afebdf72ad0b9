//! Tells which compiler built the code that calls a routine, where their headers differ.

use crate::library::LIBRARIES;
use frontend::loader::{self, patch};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compiler {
    Clang,
    Gcc,
}

impl Compiler {
    /// That of the object which has `address`, going by the host runtime's functions that it imports. `None` if it has
    /// OpenMP code of both.
    pub(crate) fn of_code(address: usize) -> Option<Self> {
        let has_image = || {
            let object = loader::object_at(address);
            object.is_some_and(|object| LIBRARIES.addresses().into_iter().any(|library| object.holds(library)))
        };
        match (patch::imports(address, b"GOMP_"), patch::imports(address, b"__kmpc_") || has_image()) {
            (true, true) => None,
            (true, false) => Some(Self::Gcc),
            (false, true) => Some(Self::Clang),
            (false, false) => Some(if super::libomp::get().is_some() { Self::Clang } else { Self::Gcc }),
        }
    }
}
