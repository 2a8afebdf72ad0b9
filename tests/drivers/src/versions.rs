//! The versions of the compilers that the tests use.

/// A version of clang.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Clang {
    V19,
    V22,
}

/// A version of NVIDIA's assembler and linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cuda {
    /// Its cubins load on drivers 12 and 13. It takes one translation unit after link-time optimisation.
    V12,
    /// Its cubins have a new header, which driver 12.4 does not know.
    V13,
}

impl Clang {
    /// The name of the C compiler.
    pub fn name(self) -> &'static str {
        if self == Self::V19 { "clang-19" } else { "clang-22" }
    }
}

impl Cuda {
    /// The name of its folder in the toolkit.
    pub fn name(self) -> &'static str {
        if self == Self::V12 { "cuda-12" } else { "cuda-13" }
    }
}
