//! What can be wrong with the arguments that clang passes.

use crate::error::Error;
use liboffload::Label;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum AbiError {
    #[error("kernel arguments of version {0} are not supported; build the program with clang 19 to 22")]
    UnknownArgumentVersion(u32),

    #[error("offload entries of version {0} are not supported; build the program with clang 19 to 22")]
    UnknownEntryVersion(u16),

    #[error("the table of offload entries ends in the middle of an entry; link the program again")]
    TruncatedEntries,

    #[error("the list of {0} map items is malformed; build the program with clang 19 to 22")]
    BadClauseList(i32),

    #[error("the strided section {0} is malformed; check its lengths and strides")]
    BadStrides(Label),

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
