//! How deep this thread's stacks of ranges are.

use offload_trace::{Annotation, Stream};
use std::cell::Cell;
use std::ffi::c_int;

/// What a pop gives when no range is open.
pub(super) const EMPTY: c_int = -1;
/// `NVTX_NO_PUSH_POP_TRACKING`, for a thread that has ranges open in more domains than there are slots.
const UNTRACKED: c_int = -2;

#[derive(Clone, Copy)]
struct Stack {
    domain: u32,
    /// 0 if the slot is free.
    depth: c_int,
}

struct Stacks {
    slots: [Cell<Stack>; 16],
    untracked: Cell<u64>,
}

// Without a destructor, since the destructors of the program's objects pop ranges.
thread_local!(static STACKS: Stacks = const {
    Stacks { slots: [const { Cell::new(Stack { domain: 0, depth: 0 }) }; _], untracked: Cell::new(0) }
});

impl Stacks {
    fn of(&self, domain: u32) -> Option<&Cell<Stack>> {
        self.slots.iter().find(|slot| slot.get().domain == domain && slot.get().depth > 0)
    }
}

pub(super) fn push(domain: u32) -> c_int {
    STACKS.with(|stacks| {
        let Some(slot) = stacks.of(domain).or_else(|| stacks.slots.iter().find(|slot| slot.get().depth == 0)) else {
            stacks.untracked.update(|count| count + 1);
            return UNTRACKED;
        };
        slot.replace(Stack { domain, depth: slot.get().depth.saturating_add(1) }).depth
    })
}

pub(super) fn pop(domain: u32) -> c_int {
    STACKS.with(|stacks| match stacks.of(domain) {
        Some(slot) => {
            slot.update(|stack| Stack { depth: stack.depth - 1, ..stack });
            slot.get().depth
        }
        None if stacks.untracked.get() == 0 => EMPTY,
        None => {
            stacks.untracked.update(|count| count - 1);
            UNTRACKED
        }
    })
}

/// Ends the ranges that this thread has left open, which would otherwise last as long as the process.
pub(crate) fn end_thread(stream: &mut Stream) {
    STACKS.with(|stacks| {
        for Stack { domain, depth } in stacks.slots.iter().map(|slot| slot.replace(Stack { domain: 0, depth: 0 })) {
            (0..depth).for_each(|_| stream.annotate(&Annotation::PopRange { domain }));
        }
    });
}
