//! Where gfortran encodes an OpenACC clause in another way than gcc, or wrongly.

use crate::clause::{Clause, Kind, Motion};
use frontend::abi::read_pointer;

const WORD: usize = size_of::<usize>();

/// # Safety
/// `clauses` must be all those of one directive, as the compiler passed them.
#[inline(never)]
pub(super) unsafe fn correct(clauses: &mut [Clause]) {
    for index in 0..clauses.len() {
        let (earlier, rest) = clauses.split_at_mut(index);
        let (mut kind, mut item) = (rest[0].kind(), rest[0].item());
        match &*rest {
            // The variable itself is on the device, and the clause that follows is the dummy argument's hidden pointer.
            [_, next, ..]
                if kind == Kind::DevicePointer
                    && next.kind() == Kind::Pointer
                    && next.pointee().section == item.address =>
            {
                kind = Kind::DeviceData;
            }
            _ if kind == Kind::DevicePointer => item.size = WORD,
            // For a `class` dummy, gfortran 12 maps half of the container, which is often the caller's temporary. A
            // kernel gets a fresh copy of all of it instead, as for any other `class` variable.
            [_, _, container, ..]
                if is_half_container(container) && item.address == container.address() && item.size == WORD =>
            {
                if matches!(kind, Kind::Data(Motion::NONE) | Kind::Delete(_)) {
                    kind = Kind::Ignored;
                    if let Some(header) = earlier.last_mut().filter(|header| header.kind() == Kind::Struct) {
                        // SAFETY: an ignored clause is never read.
                        *header = unsafe { Clause::new(Kind::Ignored, header.item()) };
                    }
                }
            }
            [container, ..] if is_half_container(container) => item.size = 2 * WORD,
            // For a member of a `class` variable, gfortran 13 wants the container's pointer present, and attaches nothing.
            // The kernel gets that pointer as for `present(p)`, which means the object.
            [header, pointer, ..] if is_present_container(earlier, header, pointer) => {
                (kind, item) = (Kind::Present, pointer.item());
            }
            _ => {}
        }
        // SAFETY: the kind and the size are now those of the variable that the compiler meant.
        rest[0] = unsafe { Clause::new(kind, item) };
    }
}

/// Whether `pointer` is the only member after `header`, and leads to a struct that has members in `earlier` clauses.
fn is_present_container(earlier: &[Clause], header: &Clause, pointer: &Clause) -> bool {
    let leads_to = |object: &Clause| {
        // SAFETY: a struct's member is in the host's memory, and this one has a pointer's size.
        object.kind() == Kind::Struct && object.address() == unsafe { read_pointer(pointer.address()) }
    };
    (header.kind(), header.size(), pointer.kind()) == (Kind::Struct, 1, Kind::Present)
        && pointer.is_word()
        && pointer.address() == header.address()
        && earlier.iter().any(leads_to)
}

fn is_half_container(clause: &Clause) -> bool {
    clause.kind() == Kind::Descriptor && clause.size() == WORD
}
