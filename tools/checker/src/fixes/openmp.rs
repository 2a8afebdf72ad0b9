//! OpenMP's fixes. A word in capitals is for the user to fill in, and all else can be copied into the program.

use super::SECTIONS;
use crate::caller::UNNAMED;
use crate::finding::Kind;

/// For memory from `omp_target_alloc`, and any data of a program without debug information.
fn without_name(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::IllegalAddress => "give the kernel only mapped data, and addresses from its own device",
        Kind::OutsideSection => {
            "correct the index, or widen the section, or the size for omp_target_alloc, which is in bytes"
        }
        Kind::AfterRelease => "unmap the data, or call omp_target_free, only after this construct",
        Kind::UnwrittenRead => {
            "map the data with `to` or `tofrom`, or if it is from omp_target_alloc, fill it first with omp_target_memcpy"
        }
        _ => return None,
    })
}

pub(crate) fn openmp(kind: Kind, name: &str) -> String {
    if let Some(fix) = without_name(kind).filter(|_| name == UNNAMED) {
        return fix.to_owned();
    }
    let name = if name == UNNAMED { "VARIABLE" } else { name };
    let pointer = name.split('[').next().unwrap_or(name);
    match kind {
        Kind::UnmappedAccess => format!(
            "add map(tofrom: {pointer}[0:LENGTH]), or in Fortran map(tofrom: {pointer}), to the construct or to a data \
             region around it"
        ),
        Kind::UnattachedPointer => format!(
            "add map(tofrom: POINTER[0:LENGTH]), or in Fortran map(tofrom: POINTER), to the construct, where POINTER is \
             that pointer in {name}, written as in s.values or s%values"
        ),
        Kind::IllegalAddress => {
            format!(
                "set {pointer} before the construct, and add map(tofrom: {pointer}[0:LENGTH]) unless that data is mapped"
            )
        }
        Kind::OutsideSection => format!("correct the index, or widen {name}; {SECTIONS}"),
        Kind::AfterRelease => format!("release {name} only after this construct, or add map(tofrom: {name}) to it"),
        Kind::UnwrittenRead => format!(
            "where it is first mapped, use map(to: {name}) in place of alloc, or map(tofrom: {name}) in place of from; if \
             the host sets it later, add `target update to({name})` after that"
        ),
        Kind::StaleRead => {
            format!("add `target update to({name})` after the host's change, or map(always, to: {name})")
        }
        Kind::OverwrittenHostData => {
            format!("add `target update to({name})` after the host's change, or do not download it: map(to: {name})")
        }
        Kind::UnwrittenDownload => format!(
            "if the host's other values are to stay, use map(tofrom: {name}) in place of from, or map(to: {name}) in place \
             of alloc, where it is first mapped"
        ),
        Kind::DiscardedResults => format!(
            "if the host needs them, use map(tofrom: {name}) in place of to, or add `target update from({name})` before the \
             release"
        ),
        // It may have been mapped more than once, and `release` or `from` would undo only one of those.
        Kind::LeftMapped => format!(
            "add `target exit data map(delete: {name})`, after `target update from({name})` if the host needs results"
        ),
        Kind::StaleHostRead => format!("add `target update from({name})` before the host reads it"),
        Kind::UnwaitedTransfer => format!("add `taskwait` before the host uses {name}"),
        Kind::UnwaitedResult => {
            "add `taskwait` before this construct, or give both constructs a depend clause".to_owned()
        }
        Kind::DevicePointerOnHost => "copy the data to the host with omp_target_memcpy, and use that copy".to_owned(),
        Kind::BeyondHostData => format!("shorten {name}; {SECTIONS}"),
        Kind::NotPresent => {
            format!("add map(tofrom: {name}) to a data region around this, in place of any shorter section")
        }
    }
}
