//! Where the memory of each operation was allocated. With callers, that tells apart the arrays behind one helper.

use crate::run::Process;
use offload_trace::{Activity, Event, SiteId};
use std::collections::BTreeMap;

/// The size and place of each live allocation, by its device and address.
pub(super) struct Origins(BTreeMap<(i32, u64), (u64, SiteId)>);

impl Origins {
    /// `None` unless callers were recorded.
    pub(super) fn if_wanted(process: Process<'_>) -> Option<Self> {
        let mut sites = (1..=process.trace().sites().len() as u32).map(SiteId);
        sites.any(|site| process.trace().caller(site).is_some()).then(|| Self(BTreeMap::new()))
    }

    pub(super) fn allocate(&mut self, allocation: &Event) {
        self.0.insert((allocation.device, allocation.address), (allocation.bytes, allocation.site));
    }

    /// For the begin of an event. A free's memory is then forgotten.
    pub(super) fn of(&mut self, event: &Event) -> SiteId {
        let (device, address) = (event.device, event.address);
        let found = match event.activity {
            Activity::Allocate => return event.site,
            Activity::Free => self.0.remove(&(device, address)),
            activity if activity.is_transfer() => {
                let before = self.0.range((device, 0)..=(device, address)).next_back();
                before.filter(|((_, start), (bytes, _))| address - start < *bytes).map(|(_, &found)| found)
            }
            _ => None,
        };
        found.map_or(SiteId::NONE, |(_, site)| site)
    }
}
