//! The change that mends each kind of finding, in each language's words.

mod openmp;

pub(crate) use openmp::openmp;

use crate::finding::Kind;

pub(crate) fn c_interface(kind: Kind, _: &str) -> String {
    match kind {
        Kind::UnmappedAccess => {
            "pass an address from olMemAlloc on the same device, or map the data with olxMapEnter and pass the item's `device`"
        }
        Kind::UnattachedPointer => "store a device address in the pointer before the data is copied to the device",
        Kind::IllegalAddress => "give the kernel only addresses from its own device",
        Kind::OutsideSection => "correct the index, or the size of the allocation or item, which is in bytes",
        Kind::AfterRelease => "release the memory only after this call",
        Kind::UnwrittenRead => "write it first, with olMemcpy or olMemFill, or map it with OLX_MAP_TO",
        Kind::StaleRead => "call olxMapUpdate with OLX_MAP_TO after the host's change",
        Kind::OverwrittenHostData => {
            "call olxMapUpdate with OLX_MAP_TO after the host's change, or leave out OLX_MAP_FROM"
        }
        Kind::UnwrittenDownload => "copy back only what was written, or upload the host's other values first",
        Kind::DiscardedResults => "give the item OLX_MAP_FROM in olxMapExit, if the host needs them",
        Kind::LeftMapped => "call olxMapExit for it, with OLX_MAP_FROM for results",
        Kind::StaleHostRead => "call olxMapUpdate with OLX_MAP_FROM before the host reads it",
        Kind::UnwaitedTransfer => "call olSyncQueue before the host uses it",
        Kind::UnwaitedResult => "make this queue wait for the other, with olWaitEvents",
        Kind::DevicePointerOnHost => "copy the data with olMemcpy, or allocate it as managed memory",
        Kind::BeyondHostData => "correct the item's size, which is in bytes",
    }
    .to_owned()
}

pub(crate) fn openacc(kind: Kind, name: &str) -> String {
    const SECTIONS: &str = "a section is [START:LENGTH], counted in elements, or in Fortran (FIRST:LAST)";
    let variable = name.split(['[', '(']).next().unwrap_or(name);
    match kind {
        Kind::UnmappedAccess => format!(
            "add copy({variable}[0:LENGTH]), or in Fortran copy({variable}), to the construct or to a data region around it"
        ),
        Kind::UnattachedPointer => {
            "map the target through the pointer itself, as in copy(s.values[0:LENGTH]), or in Fortran copy(s%values), \
             and the struct on an earlier directive"
                .to_owned()
        }
        Kind::IllegalAddress => {
            "give the kernel only data that is present, and addresses from its own device".to_owned()
        }
        Kind::OutsideSection => format!("correct the index, or widen {name}; {SECTIONS}"),
        Kind::AfterRelease => format!("delete {name} only after this construct, or add copy({name}) to it"),
        Kind::UnwrittenRead => {
            format!(
                "use copyin({name}) in place of create, or copy({name}) in place of copyout, where it is first mapped"
            )
        }
        Kind::StaleRead => format!("add `update device({name})` after the host's change"),
        Kind::OverwrittenHostData => {
            format!("add `update device({name})` after the host's change, or do not download it: copyin({name})")
        }
        Kind::UnwrittenDownload => {
            format!("use copy({name}) in place of copyout or create, if the host's other values are to stay")
        }
        Kind::DiscardedResults => {
            format!("use copy({name}), or `update self({name})` before the release, if the host needs them")
        }
        Kind::LeftMapped => format!("add `exit data delete({name})`, or `exit data copyout({name})` for results"),
        Kind::StaleHostRead => format!("add `update self({name})` before the host reads it"),
        Kind::UnwaitedTransfer => format!("add `wait` for the transfer's queue before the host uses {name}"),
        Kind::UnwaitedResult => {
            "add a wait clause for the other queue to this construct, or give both the same async queue".to_owned()
        }
        Kind::DevicePointerOnHost => {
            "use the variable outside host_data, or copy the data to the host with acc_memcpy_from_device".to_owned()
        }
        Kind::BeyondHostData => format!("shorten {name}; {SECTIONS}"),
    }
}
