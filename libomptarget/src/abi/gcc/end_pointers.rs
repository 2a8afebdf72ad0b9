//! Translates a region's pointer that points just past a mapped range, as libgomp does on a GPU.
//!
//! Such an address is as likely to be the next object's. So it counts as an end only if the region has another pointer
//! into that range, or a clause for an array in it.

use crate::clause::{Clause, MapType};
use liboffload::{HostRange, Lease};

const LARGEST_SCALAR: i64 = 16;

/// `parameters` are those of the clauses, once they have been mapped.
#[inline]
pub(super) fn translate(lease: &Lease, clauses: &[Clause], parameters: &mut [usize]) {
    let own = clauses.iter().filter(|clause| clause.map_type.contains(MapType::PARAMETER));
    for (clause, parameter) in own.zip(parameters) {
        if *parameter == clause.begin && clause.size == 0 {
            *parameter = as_end(lease, clauses, clause.begin).unwrap_or(*parameter);
        }
    }
}

#[cold]
fn as_end(lease: &Lease, clauses: &[Clause], address: usize) -> Option<usize> {
    let find = |address| lease.data().find(HostRange::at(address));
    let before = find(address.checked_sub(1)?).filter(|_| find(address).is_none())?;
    let is_for_it = |clause: &Clause| {
        let is_named_array = clause.size > LARGEST_SCALAR && !clause.map_type.contains(MapType::IMPLICIT);
        (clause.size == 0 || is_named_array) && (before.range.start()..address).contains(&clause.begin)
    };
    clauses.iter().any(is_for_it).then(|| before.translate(address).0)
}
