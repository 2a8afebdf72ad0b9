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
    /// What it held, since the memory may have come to be another variable.
    value: usize,
    bias: usize,
    /// From its struct's start to its own end, if gcc has said where that starts.
    prefix: Option<HostRange>,
    count: u32,
}

impl Unattached {
    #[inline]
    pub(super) fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Acquire)
    }

    pub(super) fn add(&self, attach: &Clause, prefix: Option<HostRange>) {
        let (all, value) = (&mut *lock(&self.all), attach.pointee().0);
        let earlier = all.get(&attach.address).filter(|own| own.value == value).map_or(0, |own| own.count);
        all.insert(attach.address, Pointer { value, bias: attach.size, prefix, count: earlier.saturating_add(1) });
        self.is_used.store(true, Ordering::Release);
    }

    pub(super) fn remove(&self, address: usize, release: Release) {
        let all = &mut *lock(&self.all);
        match all.get_mut(&address) {
            Some(pointer) if pointer.count > 1 && release == Release::One => pointer.count -= 1,
            _ => _ = all.remove(&address),
        }
        self.is_used.store(!all.is_empty(), Ordering::Release);
    }

    pub(super) fn contains(&self, address: usize) -> bool {
        lock(&self.all).contains_key(&address)
    }

    /// The clauses that attach those in `object`, which must be one of the program's variables.
    pub(super) fn within(&self, object: HostRange) -> SmallVec<[Clause; 4]> {
        let all = lock(&self.all);
        let inside = all
            .range(object.start()..object.end())
            .filter(|(address, _)| **address + size_of::<usize>() <= object.end());
        let clauses = inside.map(|(&address, own)| (Clause::new(Kind::Attach, address, own.bias), own.value));
        clauses.filter(|(clause, value)| clause.pointee().0 == *value).map(|(clause, _)| clause).collect()
    }

    /// As much as is known of the struct that starts at `start`.
    pub(super) fn prefix(&self, start: usize) -> Option<HostRange> {
        let all = lock(&self.all);
        all.range(start..).map_while(|(_, own)| own.prefix.filter(|prefix| prefix.start() == start)).last()
    }
}
