//! The change that mends each kind of finding, in each language's words.

mod openacc;
mod openmp;

pub(crate) use openacc::openacc;
pub(crate) use openmp::openmp;

use crate::finding::Kind;

const SECTIONS: &str = "a section is [START:LENGTH], counted in elements, or in Fortran (FIRST:LAST)";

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
        Kind::NotPresent => "map all of it first, with olxMapEnter",
    }
    .to_owned()
}
