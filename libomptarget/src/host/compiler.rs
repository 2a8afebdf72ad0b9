//! Tells which compiler built the code that calls a routine, where their headers differ.

use crate::library::LIBRARIES;
use frontend::loader::{self, patch};
use host_process::cache::{CacheKey, DirectMapped};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compiler {
    Clang,
    Gcc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Code {
    address: usize,
    generation: u64,
}

impl CacheKey for Code {
    fn slot(self) -> usize {
        self.address ^ self.address >> 4
    }
}

impl Compiler {
    /// That of the object which has `address`, going by the host runtime's functions that it imports. `None` if it has
    /// OpenMP code of both.
    pub(crate) fn of_code(address: usize) -> Option<Self> {
        thread_local! {
            static RECENT: DirectMapped<Code, Option<Compiler>, 8> =
                const { DirectMapped::filled_with(Code { address: 0, generation: u64::MAX }, None) };
        }
        let code = Code { address, generation: loader::generation(address) };
        RECENT.with(|recent| recent.get_or_insert_with(code, || Self::find_out(address)))
    }

    #[cold]
    fn find_out(address: usize) -> Option<Self> {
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
