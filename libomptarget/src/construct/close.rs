//! Under `unified_shared_memory`, which sections get the copy that `close` asks for.
//!
//! A pointer in the host's own data cannot be attached to a copy. A kernel that followed it would write the original, and
//! the copy would then come back over its results. `close` is only a hint, so such a section gets none.

use crate::abi::clauses::{Clause, Clauses, MapType};
use crate::call::Call;
use crate::invocation::Construct;
use liboffload::HostRange;

/// As far as the map type alone can tell.
#[inline]
pub(super) fn wants_own_copy(kind: MapType) -> bool {
    kind.contains(MapType::CLOSE) && !kind.contains(MapType::POINTER_AND_OBJECT) && kind.parent().is_none()
}

/// The clause at `index`, without its `close` if kernels get to the section through a pointer in memory.
#[cold]
pub(super) fn settle(call: &Call, construct: Construct, clauses: &Clauses<'_>, index: usize) -> Clause {
    let mut section = clauses.get(index);
    let is_mapped = |pointer: usize| {
        let maps_it = |other: Clause| {
            !other.kind.intersects(MapType::ATTACH | MapType::LITERAL | MapType::PRIVATE)
                && pointer.wrapping_sub(other.begin) < other.size as usize
        };
        clauses.iter().any(maps_it) || call.lease().data().find(HostRange::at(pointer)).is_some()
    };
    let is_argument = section.kind.contains(MapType::KERNEL_PARAMETER);
    let leads_to_it = |pointer: Clause| {
        pointer.kind.contains(MapType::ATTACH)
            && pointer.begin == section.begin
            && (construct == Construct::Target && !is_argument || is_mapped(pointer.base))
    };
    if wants_own_copy(section.kind) && clauses.iter().any(leads_to_it) {
        section.kind.remove(MapType::CLOSE);
    }
    section
}
