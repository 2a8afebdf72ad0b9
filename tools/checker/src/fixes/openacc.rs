//! OpenACC's fixes. A word in capitals is for the user to fill in, and all else can be copied into the program.

use super::SECTIONS;
use crate::caller::UNNAMED;
use crate::finding::Kind;

pub(crate) fn openacc(kind: Kind, name: &str) -> String {
    let name = if name == UNNAMED { "VARIABLE" } else { name };
    let variable = name.split(['[', '(']).next().unwrap_or(name);
    match kind {
        Kind::UnmappedAccess => format!(
            "add copy({variable}[0:LENGTH]), or in Fortran copy({variable}), to the construct or to a data region around it"
        ),
        Kind::UnattachedPointer => format!(
            "add copy(POINTER[0:LENGTH]), or in Fortran copy(POINTER), to the construct, where POINTER is that pointer in \
             {name}, written as in s.values or s%values; map the struct on an earlier directive"
        ),
        Kind::IllegalAddress => {
            "give the kernel only data that is present, and addresses from its own device".to_owned()
        }
        Kind::OutsideSection => format!("correct the index, or widen {name}; {SECTIONS}"),
        Kind::AfterRelease => format!("delete {name} only after this construct, or add copy({name}) to it"),
        Kind::UnwrittenRead => format!(
            "where it is first mapped, use copyin({name}) in place of create, or copy({name}) in place of copyout; if the \
             host sets it later, add `update device({name})` after that"
        ),
        Kind::StaleRead => format!("add `update device({name})` after the host's change"),
        Kind::OverwrittenHostData => {
            format!("add `update device({name})` after the host's change, or do not download it: copyin({name})")
        }
        Kind::UnwrittenDownload => format!(
            "if the host's other values are to stay, use copy({name}) in place of copyout, or copyin({name}) in place of \
             create, where it is first mapped"
        ),
        Kind::DiscardedResults => format!(
            "if the host needs them, use copy({name}) in place of copyin, or add `update self({name})` before the release"
        ),
        // It may have been mapped more than once.
        Kind::LeftMapped => {
            format!("add `exit data delete({name}) finalize`, after `update self({name})` if the host needs results")
        }
        Kind::StaleHostRead => format!("add `update self({name})` before the host reads it"),
        Kind::UnwaitedTransfer => {
            format!("add `wait`, for all queues or for the transfer's, before the host uses {name}")
        }
        Kind::UnwaitedResult => {
            "add `wait` before this construct, or give it the clause wait(QUEUE) for the other queue".to_owned()
        }
        Kind::DevicePointerOnHost => {
            "copy the data to the host with acc_memcpy_from_device, and use that copy".to_owned()
        }
        Kind::BeyondHostData => format!("shorten {name}; {SECTIONS}"),
        Kind::NotPresent => format!("add copy({name}) to a data region around this, in place of any shorter section"),
    }
}
