//! Where gfortran encodes a clause in another way than gcc, or wrongly.

use crate::clause::{Clause, Kind, Motion};

const WORD: usize = size_of::<usize>();

#[inline(never)]
pub(super) fn mend(clauses: &mut [Clause]) {
    for start in 0..clauses.len() {
        match &mut clauses[start..] {
            // The variable itself is on the device, and the clause that follows is the dummy argument's hidden pointer.
            [data, next, ..]
                if data.kind == Kind::DevicePointer
                    && next.kind == Kind::Pointer
                    && next.pointee().1 == data.address =>
            {
                data.kind = Kind::DeviceData;
            }
            [pointer, ..] if pointer.kind == Kind::DevicePointer => pointer.size = WORD,
            // For a `class` dummy, gfortran 12 maps half of the container, which is often the caller's temporary. A
            // kernel gets a fresh copy of all of it instead, as for any other `class` variable.
            [half, _, container, ..]
                if is_half(container) && half.address == container.address && half.size == WORD =>
            {
                if matches!(half.kind, Kind::Data(Motion::NONE) | Kind::Delete(_)) {
                    half.kind = Kind::Ignored;
                    if let Some(group) = clauses[..start].last_mut().filter(|group| group.kind == Kind::Struct) {
                        group.kind = Kind::Ignored;
                    }
                }
            }
            [container, ..] if is_half(container) => container.size = 2 * WORD,
            _ => {}
        }
    }
}

fn is_half(container: &Clause) -> bool {
    container.kind == Kind::Descriptor && container.size == WORD
}
