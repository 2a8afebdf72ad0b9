//! What can be wrong with the arguments that clang passes.

use crate::error::Error;
use liboffload::Label;

const KNOWN_COMPILERS: &str = "build the program with clang 19 to 23";

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum AbiError {
    #[error("the code was built by clang {0}, which is newer than this runtime; {KNOWN_COMPILERS}")]
    NewerCompiler(u32),

    #[error("the kernel was built by flang 23 or later, which is newer than this runtime; build it with flang 22")]
    NewerFlang,

    #[error("kernel arguments of version {0} are not supported; {KNOWN_COMPILERS}")]
    UnknownArgumentVersion(u32),

    #[error("kernel arguments of version 4 come from a snapshot of clang 23, and do not say {0}; {KNOWN_COMPILERS}")]
    Snapshot(&'static str),

    #[error("the kernel has the unknown launch flags {0:#x}; {KNOWN_COMPILERS}")]
    UnknownLaunchFlags(u64),

    #[error("a list item has the unknown map type bits {0:#x}; {KNOWN_COMPILERS}")]
    UnknownMapBits(u64),

    #[error("the device code is an offload binary of version {0}, which may be compressed; {KNOWN_COMPILERS}")]
    UnknownBinaryVersion(u32),

    #[error("the device code is a compressed bundle; build the program without --offload-compress")]
    CompressedBundle,

    #[error("offload entries of version {0} are not supported; {KNOWN_COMPILERS}")]
    UnknownEntryVersion(u16),

    #[error("the table of offload entries ends in the middle of an entry; link the program again")]
    TruncatedEntries,

    #[error("the list of {0} map items is malformed; {KNOWN_COMPILERS}")]
    BadClauseList(i32),

    #[error("the strided section {0} is malformed; check its lengths and strides")]
    BadStrides(Label),

    #[error(
        "the strided section {0} means other bytes to clang 23 than to earlier versions, and it is not known which built \
         this code; build all of an executable or library with one version, and keep its .comment section"
    )]
    UnknownStrideForm(Label),

    #[error("clang does not pass where the strided member {0} starts; update it in a construct of its own")]
    StridedMember(Label),

    #[error(
        "clang does not pass the stride of an outer dimension of {0} apart from its row size, so it is taken to be 1; \
         if it is not, write it as a number and compile with -g"
    )]
    AmbiguousStride(Label),

    #[error(
        "clang does not pass the leading subscript of {0}, so if that is an array of arrays, row 0 is updated; \
         write the subscript as a section, such as [i:1]"
    )]
    DroppedSubscript(Label),
}

impl From<AbiError> for Error {
    #[cold]
    fn from(error: AbiError) -> Self {
        Self::Abi(error.to_string())
    }
}
