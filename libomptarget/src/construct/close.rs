//! Under `unified_shared_memory`, which sections get the copy that `close` asks for.
//!
//! A pointer in the host's own data cannot be attached to a copy. A kernel that followed it would write the original, and
//! the copy would then come back over its results. `close` is only a hint, so such a section gets none.

use crate::clause::{Clause, ClauseList, MapType};
use crate::invocation::Construct;
use liboffload::{HostRange, Lease};

/// As far as the item alone can tell.
#[inline]
pub(super) fn wants_own_copy(clause: &Clause) -> bool {
    clause.map_type.contains(MapType::CLOSE)
        && !clause.map_type.contains(MapType::BASE_POINTER)
        && clause.parent.is_none()
}

/// The item at `index`, without its `close` if kernels get to the section through a pointer in memory.
#[cold]
pub(super) fn resolve(lease: &Lease, construct: Construct, clauses: &impl ClauseList, index: usize) -> Clause {
    let mut section = clauses.get(index);
    let is_mapped = |pointer: usize| {
        let maps_it = |other: Clause| {
            !other.map_type.intersects(MapType::ATTACH | MapType::BY_VALUE | MapType::PRIVATE)
                && pointer.wrapping_sub(other.begin) < other.size as usize
        };
        clauses.iter().any(maps_it) || lease.data().find(HostRange::at(pointer)).is_some()
    };
    let is_parameter = section.map_type.contains(MapType::PARAMETER);
    let leads_to_it = |pointer: Clause| {
        pointer.map_type.contains(MapType::ATTACH)
            && pointer.begin == section.begin
            && (construct == Construct::Target && !is_parameter || is_mapped(pointer.base))
    };
    if wants_own_copy(&section) && clauses.iter().any(leads_to_it) {
        section.map_type.remove(MapType::CLOSE);
    }
    section
}
