//! Frees a deferred construct from gfortran's descriptors, bounds and hidden pointers on the stack.
//!
//! The procedure that met the construct may have returned by the time that it runs. Their places may then belong to other
//! variables, even mapped ones, so they must be neither read nor looked up.

use super::directive::Directive;
use super::frame::Slot;
use crate::clause::{Clause, MapType};
use crate::device::Device;
use host_process::thread::is_on_stack;
use liboffload::HostRange;

/// The clauses for them have one of these, and do something only if their item is present.
const IMPLIED: MapType = MapType::IF_PRESENT.union(MapType::BASE_POINTER);

/// Treats those as absent that are neither mapped on `device` now, nor a part of what the construct itself maps.
pub(super) fn leave_behind(directive: &mut Directive, device: Option<&Device>) {
    for index in 0..directive.clauses.len() {
        let Clause { base, map_type, .. } = directive.clauses[index];
        if !map_type.intersects(IMPLIED) || !is_temporary(base, directive, device) {
            continue;
        }
        let clause = &mut directive.clauses[index];
        clause.map_type = clause.map_type & MapType::PARAMETER | MapType::BY_VALUE;
        clause.base_pointer = None;
        for slot in &mut directive.slots {
            match slot {
                &mut Slot::Descriptor { item, source, .. } if item.address == base => {
                    *slot = Slot::Private { item, source };
                }
                Slot::Pointer(pointer) if pointer.address == base => pointer.is_private = true,
                _ => {}
            }
        }
    }
}

fn is_temporary(address: usize, directive: &Directive, device: Option<&Device>) -> bool {
    let maps_it = |clause: &Clause| {
        !clause.map_type.intersects(IMPLIED | MapType::ATTACH | MapType::BY_VALUE)
            && clause.checked_range().is_some_and(|range| (range.start()..range.end()).contains(&address))
    };
    let is_mapped =
        || device.and_then(Device::lease).and_then(|lease| lease.data().find(HostRange::at(address))).is_some();
    is_on_stack(address) && !directive.clauses.iter().any(maps_it) && !is_mapped()
}
