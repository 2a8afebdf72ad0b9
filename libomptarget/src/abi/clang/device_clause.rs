//! How clang passes a `device` clause.

use crate::construct::DeviceClause;

/// `device(omp_initial_device)` has the same encoding as no clause.
#[inline]
pub(super) fn decode(number: i64) -> DeviceClause {
    if number == -1 { DeviceClause::Absent } else { DeviceClause::Number(number) }
}
