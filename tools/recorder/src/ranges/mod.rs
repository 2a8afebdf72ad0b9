//! The program's own ranges and marks, from NVTX and ROCTx. A pause does not hide them.

mod nvtx;
mod roctx;
mod stacks;
mod text;

pub(crate) use stacks::end_thread;
pub(crate) use text::Names;

use crate::{pause, thread};
use offload_trace::{Annotation, NameId};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering};
use text::Message;

/// A set of ranges that has its own stack on each thread.
#[derive(Clone, Copy)]
struct Domain<'a> {
    id: u32,
    /// What comes before the names in it, if it is not empty.
    name: &'a [u8],
}

impl Domain<'_> {
    const DEFAULT: Self = Self { id: 0, name: b"" };
    const ROCTX: Self = Self { id: 1, name: b"" };
    /// The ids from here on are for the domains that a program makes.
    const FIRST_NAMED: u32 = 2;

    fn annotate(self, message: Message<'_>, annotation: impl FnOnce(NameId) -> Annotation) {
        thread::with_state(|state| {
            pause::keep_trace_current(state);
            let name = state.range_names.id(self.name, message, state.local.stream.writer());
            state.local.stream.annotate(&annotation(name));
        });
    }

    fn mark(self, message: Message<'_>) {
        self.annotate(message, |name| Annotation::Marker { name });
    }

    /// Gives the range's level, from 0.
    fn push(self, message: Message<'_>) -> c_int {
        self.annotate(message, |name| Annotation::PushRange { domain: self.id, name });
        stacks::push(self.id)
    }

    /// Gives the range's level, or a negative number if there is none.
    fn pop(self) -> c_int {
        let level = stacks::pop(self.id);
        if level != stacks::EMPTY {
            self.annotate(Message::None, |_| Annotation::PopRange { domain: self.id });
        }
        level
    }

    fn start(self, id: u64, message: Message<'_>) {
        self.annotate(message, |name| Annotation::StartRange { id, name });
    }

    fn end(self, id: u64) {
        self.annotate(Message::None, |_| Annotation::EndRange { id });
    }
}

/// Never 0.
fn new_range_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
