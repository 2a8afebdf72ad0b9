//! What can be wrong with the arguments that gcc's code passes.

use crate::error::Error;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum AbiError {
    #[error(
        "a list item has the map kind {0:#04x}, which gcc 12 to 16 do not use for OpenMP; \
         for a newer gcc, set OFFLOAD_GCC_OPENMP=libgomp"
    )]
    UnknownKind(u8),

    #[error(
        "a Fortran pointer array runs backwards, or is one component of each element of another; \
         map the array that it points into"
    )]
    NotContiguous,

    #[error(
        "an array has the size of {0} bytes, and is taken to be empty. If it is a reversed slice, nothing of it is \
         copied; map the array that it is a slice of"
    )]
    NegativeSize(i64),

    #[error(
        "it has another copy of libgomp than the code that has offloaded so far, and only one can be served; \
         link both to the same, or put that in LD_PRELOAD"
    )]
    SecondHostRuntime,

    #[error(
        "the last reference to an item with the `present` modifier ends here, and it is not copied back, since gcc does \
         not pass its map type; if that is `from` or `tofrom`, add `always`"
    )]
    UnknownDirection,

    #[error(
        "gcc {0} answers routines such as omp_is_initial_device itself, as if there were no device, and this seems to \
         have been compiled without the flags that stop it. If it calls them, its results may be wrong; compile it \
         with those of `offload flags`, or set OFFLOAD_GCC_OPENMP=libgomp"
    )]
    FoldedRoutines(u32),

    #[error("a struct is said to have {0} members in the list, but fewer items follow it")]
    BadStruct(usize),

    #[error("the region has no code for this {0} device; choose CPU devices with OFFLOAD_DEVICE_KINDS=cpu")]
    NoCode(liboffload::DeviceKind),

    #[error(
        "the region has no code for the GPU, or runs in a constructor before gcc's registers it; build all of the program \
         with -foffload=nvptx-none, or choose CPU devices with OFFLOAD_DEVICE_KINDS=cpu"
    )]
    NoPtx,

    #[error(
        "reverse offload is not supported for a pointer in a struct, or for a member of a struct that the host lacks; \
         map a plain variable or array instead"
    )]
    DeepReverseOffload,
}

impl From<AbiError> for Error {
    #[cold]
    fn from(error: AbiError) -> Self {
        Self::Abi(error.to_string())
    }
}
