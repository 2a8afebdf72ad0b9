//! Reverse offload from a CPU device: a region with `device(ancestor: 1)`, which runs on the host.
//!
//! Its list items have the device's addresses. One that is a copy of host data stands for that data, which counts as
//! present. Any other gets a copy of its own, unless it is to be copied back anyway.

use super::directive::Directive;
use super::error::AbiError;
use super::frame::Slot;
use crate::clause::{Clause, MapType};
use crate::construct::{self, DeviceClause};
use crate::device::Device;
use crate::invocation::{Construct, Mode};
use crate::site::Site;
use gcc_abi::map::ListItem;
use liboffload::mapping::Mapping;

/// The host's side of one such region.
pub(super) struct HostData {
    pub(super) parameters: Vec<usize>,
    /// The updates that `always` asks for.
    before: Directive,
    after: Directive,
}

impl HostData {
    /// Finds the host's data for a directive on `device`, whose slots it changes where they need a copy.
    pub(super) fn find(directive: &mut Directive, device: &Device) -> Result<Self, AbiError> {
        let mut mappings = device.lease().map(|lease| lease.data().mappings()).unwrap_or_default();
        mappings.sort_unstable_by_key(|mapping| mapping.address.0);
        let mut data = Self { parameters: Vec::new(), before: Directive::default(), after: Directive::default() };
        let mut copies = Vec::new();
        for clause in &directive.clauses {
            let distance = distance_to_host(&mappings, clause.begin);
            if distance.is_none() && clause.parent.is_some() || clause.map_type.contains(MapType::ATTACH) {
                return Err(AbiError::DeepReverseOffload);
            }
            if !clause.map_type.contains(MapType::PARAMETER) {
                continue;
            }
            data.parameters.push(clause.base.wrapping_add(distance.unwrap_or(0)));
            let is_own = distance.is_none() && !device.shares_memory() && !clause.map_type.contains(MapType::FROM);
            copies.push(usize::try_from(clause.size).ok().filter(|&size| size > 0 && is_own));
            if let Some(distance) = distance {
                data.add_updates(clause, clause.begin.wrapping_add(distance));
            }
        }
        for slot in &mut directive.slots {
            if let Slot::Mapped { host: address, parameter } = *slot
                && let Some(size) = copies[parameter]
            {
                *slot = Slot::private(ListItem { address, size, alignment: 1 << (address | 256).trailing_zeros() });
            }
        }
        Ok(data)
    }

    /// The directions are the other way round, since the host is the region's device.
    fn add_updates(&mut self, clause: &Clause, host: usize) {
        let update = |map_type| Clause { base: host, begin: host, map_type, parent: None, ..*clause };
        // The host's descriptor has the right bounds already.
        if clause.map_type & (MapType::ALWAYS | MapType::IF_PRESENT) == MapType::ALWAYS {
            self.before.clauses.extend(clause.map_type.contains(MapType::TO).then(|| update(MapType::FROM)));
            self.after.clauses.extend(clause.map_type.contains(MapType::FROM).then(|| update(MapType::TO)));
        }
    }

    /// Calls `region` between the updates.
    pub(super) fn around(&self, site: Site, device: &Device, region: impl FnOnce()) {
        let update = |directive: &Directive| {
            if !directive.clauses.is_empty() {
                let device = DeviceClause::Number(device.number().into());
                construct::data(site, Construct::Update, Mode::Blocking, device, directive);
            }
        };
        update(&self.before);
        region();
        update(&self.after);
    }
}

/// What to add to a device address, with wrapping, to get the host's. The mappings are in order of device address.
fn distance_to_host(mappings: &[Mapping], address: usize) -> Option<usize> {
    let mapping = mappings[..mappings.partition_point(|mapping| mapping.address.0 <= address)].last()?;
    (address - mapping.address.0 < mapping.range.len()).then(|| mapping.range.start().wrapping_sub(mapping.address.0))
}
