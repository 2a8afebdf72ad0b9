//! Member pointers whose data has entered while their struct was absent.
//!
//! gcc would have such a pointer mapped by itself. But a kernel reaches it through the struct, and would find no other
//! member beside it. So the pointer is only remembered, and a kernel that uses the struct maps that and attaches it.

use crate::clause::{Clause, Kind};
use frontend::lock;
use frontend::sync::Mutex;
use liboffload::HostRange;
use liboffload::mapping::Release;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub(crate) struct Unattached {
    /// By the pointer's address.
    all: Mutex<BTreeMap<usize, Pointer>>,
    is_used: AtomicBool,
}

struct Pointer {
    /// Its value at the time. Another value later means that the memory may be another variable's.
    value: usize,
    bias: usize,
    /// From its struct's start to its own end, if gcc has said where that starts.
    prefix: Option<HostRange>,
    count: u32,
}

impl Unattached {
    #[inline]
    pub(crate) fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Acquire)
    }

    pub(crate) fn add(&self, attach: &Clause, prefix: Option<HostRange>) {
        let (all, value) = (&mut *lock(&self.all), attach.pointee().value);
        let earlier =
            all.get(&attach.address()).filter(|pointer| pointer.value == value).map_or(0, |pointer| pointer.count);
        all.insert(attach.address(), Pointer { value, bias: attach.size(), prefix, count: earlier.saturating_add(1) });
        self.is_used.store(true, Ordering::Release);
    }

    pub(crate) fn remove(&self, address: usize, release: Release) {
        let all = &mut *lock(&self.all);
        match all.get_mut(&address) {
            Some(pointer) if pointer.count > 1 && release == Release::One => pointer.count -= 1,
            _ => _ = all.remove(&address),
        }
        self.is_used.store(!all.is_empty(), Ordering::Release);
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        lock(&self.all).contains_key(&address)
    }

    /// The clauses that attach the pointers in `object`.
    ///
    /// # Safety
    /// The host must be able to read `object` for as long as the clauses are used.
    pub(crate) unsafe fn within(&self, object: HostRange) -> SmallVec<[Clause; 4]> {
        let mut clauses = SmallVec::new();
        for (&address, pointer) in lock(&self.all).range(object.start()..object.end()) {
            if address + size_of::<usize>() <= object.end() {
                // SAFETY: the pointer lies in `object`.
                let clause = unsafe { Clause::at(Kind::Attach, address, pointer.bias) };
                clauses.extend((clause.pointee().value == pointer.value).then_some(clause));
            }
        }
        clauses
    }

    /// As much as is known of the struct that starts at `start`.
    pub(crate) fn prefix(&self, start: usize) -> Option<HostRange> {
        let all = lock(&self.all);
        all.range(start..).map_while(|(_, pointer)| pointer.prefix.filter(|prefix| prefix.start() == start)).last()
    }
}
