//! A pointer in the host's own storage cannot be attached. So the data that it leads to is mapped in place too, and
//! so on for the pointers in that data.

use super::{Doubt, Placement};
use liboffload::mapping::{Batch, IfAbsent, Mapping};
use liboffload::{HostRange, Lease};
use smallvec::SmallVec;
use std::ops::Range;

type Few<T> = SmallVec<[T; 16]>;

/// A pointer that a construct attaches.
#[derive(Clone, Copy)]
pub struct Pointer {
    /// Where the pointer itself is.
    pub address: usize,
    /// The start of the section that it is attached to.
    pub section: usize,
}

impl Placement {
    /// Makes `batch` share the sections of those `pointers` that are in shared storage, or will be after this batch.
    /// gcc passes an inner section before the outer one as well as after it.
    pub fn share_pointees(
        &self,
        pointers: impl Iterator<Item = Pointer>,
        batch: &mut Batch,
        lease: &Lease,
    ) -> Option<Doubt> {
        let mut pointers = Few::from_iter(pointers.map(|pointer| (pointer.address, pointer.section)));
        if pointers.is_empty() {
            return None;
        }
        pointers.sort_unstable();
        let mut items = Few::from_iter(batch.items().iter().map(|item| item.range.start()).zip(0..));
        items.sort_unstable();

        let is_in_place = |address| {
            lease.data().find(HostRange::at(address)).map(|found: Mapping| found.address.0 == found.range.start())
        };
        let sections_from = |range: HostRange| within(&pointers, range.start()..range.end());
        let is_hosts = |address| self.is_shared(address) || is_in_place(address) == Some(true);
        let mut pending = Few::from_iter(pointers.iter().filter(|pair| is_hosts(pair.0)).map(|pair| pair.1));
        for item in batch.items().iter().filter(|item| item.if_absent == IfAbsent::Share) {
            if is_in_place(item.range.start()).is_none() {
                pending.extend(sections_from(item.range));
            }
        }

        let mut doubt = None;
        while let Some(section) = pending.pop() {
            if is_in_place(section) == Some(false) {
                doubt = Some(Doubt::NotAttached);
                continue;
            }
            for index in within(&items, section..section.saturating_add(1)) {
                let item = &mut batch.items_mut()[index];
                if item.if_absent == IfAbsent::Create && !item.range.is_empty() {
                    item.if_absent = IfAbsent::Share;
                    pending.extend(sections_from(item.range));
                }
            }
        }
        doubt
    }
}

/// The values of the pairs whose addresses are in `addresses`.
fn within(sorted: &[(usize, usize)], addresses: Range<usize>) -> impl Iterator<Item = usize> {
    let [start, end] = [addresses.start, addresses.end].map(|bound| sorted.partition_point(|&(at, _)| at < bound));
    sorted[start..end].iter().map(|&(_, value)| value)
}
