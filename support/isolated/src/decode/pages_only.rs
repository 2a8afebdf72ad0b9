//! A processor whose instructions are not decoded. Of a fault, only the address and the kind are known.

use crate::{Instruction, Registers};
use std::ops::Range;

/// Never known.
pub fn has_atomic_update(_code: &[u8]) -> bool {
    false
}

/// Never known.
///
/// # Safety
/// There are no conditions on this processor.
pub unsafe fn repeated_at(_: &Registers, _fault: usize) -> Option<Range<usize>> {
    None
}

/// Never known.
///
/// # Safety
/// There are no conditions on this processor.
pub unsafe fn instruction_at(_: &Registers, _fault: usize) -> Option<Instruction> {
    None
}
