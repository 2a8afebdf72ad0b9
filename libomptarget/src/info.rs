//! `LIBOMPTARGET_INFO`: a running account on standard error.

use crate::abi::clauses::{Clause, Clauses, MapType};
use crate::call::{Call, Kind};
use crate::device::Device;
use crate::report;
use liboffload::mapping::{Batch, Mapping, Presence};
use liboffload::{EventMask, Geometry, Operation, Place};
use std::fmt::Display;

bitflags::bitflags! {
    /// The flags have the values that LLVM gives them.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Topics: u32 {
        const CLAUSES = 0x1;
        const ALREADY_MAPPED = 0x2;
        const TABLE = 0x4;
        const TABLE_CHANGES = 0x8;
        const LAUNCHES = 0x10;
        const TRANSFERS = 0x20;
        const NOT_MAPPED = 0x40;
        /// Not the user's to set: under `offload check`, it takes every call off the shortest way.
        const CHECKS = 1 << 31;
    }
}

impl Topics {
    /// What holds if the user asks for these.
    pub(crate) fn in_force(mut self) -> u32 {
        self.set(Self::CHECKS, checker::Checker::get().is_some());
        self.bits()
    }

    pub(crate) fn events(self) -> EventMask {
        let mut events = EventMask::empty();
        events.set(EventMask::MAPPING | EventMask::ASSOCIATION, self.contains(Self::TABLE_CHANGES));
        events.set(EventMask::LAUNCH, self.contains(Self::LAUNCHES));
        events.set(EventMask::COPY | EventMask::FILL, self.contains(Self::TRANSFERS));
        if self.contains(Self::CHECKS) {
            events |= checker::Checker::EVENTS;
        }
        events
    }
}

fn say(device: &Device, text: impl Display) {
    report::line(format_args!("device {}: {text}", device.number()));
}

#[inline(always)]
pub(crate) fn construct_begins(call: &Call, kind: Kind, clauses: &Clauses<'_>) {
    #[cold]
    fn list(call: &Call, kind: Kind, clauses: &Clauses<'_>) {
        say(call.device(), format_args!("{} at {}", kind.name(), call.request.site));
        clauses.iter().for_each(|clause| say(call.device(), format_args!("  {}", describe_clause(&clause))));
    }
    if call.topics.contains(Topics::CLAUSES) {
        list(call, kind, clauses);
    }
}

#[inline]
pub(crate) fn construct_ends(call: &Call) {
    if call.topics.contains(Topics::TABLE) {
        dump_table(call.device());
    }
}

fn describe_clause(clause: &Clause) -> String {
    let has = |flags| clause.kind.contains(flags);
    let kinds = [
        (MapType::LITERAL, "literal"),
        (MapType::PRIVATE, "firstprivate"),
        (MapType::ATTACH, "attach"),
        (MapType::MOTION, "tofrom"),
        (MapType::TO, "to"),
        (MapType::FROM, "from"),
        (MapType::DELETE, "delete"),
        (MapType::RETURNED, "use_device"),
    ];
    let kind = kinds.into_iter().find(|&(flags, _)| has(flags)).map_or("alloc", |(_, word)| word);
    let name = clause.label().variable().map_or_else(|| "?".to_owned(), |variable| variable.name);
    let size = if has(MapType::STRIDED) { "strided".to_owned() } else { format!("{} bytes", clause.size) };
    format!("{kind}({name}), {size}{}", if has(MapType::IMPLICIT) { ", implicit" } else { "" })
}

/// Tells which of a batch's items were found in the table, and which were not.
#[inline]
pub(crate) fn lookups(call: &Call, batch: &Batch) {
    if call.topics.intersects(Topics::ALREADY_MAPPED | Topics::NOT_MAPPED) {
        list_lookups(call, batch);
    }
}

fn list_lookups(call: &Call, batch: &Batch) {
    for (index, item) in batch.items().iter().enumerate() {
        match (batch.presence(index), call.lease().data().find(item.range)) {
            (Presence::Present, Some(mapping)) if call.topics.contains(Topics::ALREADY_MAPPED) => {
                say(call.device(), format_args!("found {} in {}", item.label, describe_mapping(&mapping)));
            }
            (Presence::Absent, _) if call.topics.contains(Topics::NOT_MAPPED) => {
                say(call.device(), format_args!("{}, {}, is not mapped", item.label, item.range));
            }
            _ => {}
        }
    }
}

fn describe_mapping(mapping: &Mapping) -> String {
    let Mapping { range, address, dynamic_count, structured_count, .. } = mapping;
    let count = if mapping.lender.is_some() { "infinite".to_owned() } else { dynamic_count.to_string() };
    format!("{range}, device address {address}, count {count}, hold count {structured_count}")
}

pub(crate) fn dump_table(device: &Device) {
    let Some(lease) = device.lease() else { return };
    let mappings = lease.data().mappings();
    say(device, format_args!("mapped ranges: {}", mappings.len()));
    for mapping in mappings {
        say(device, format_args!("  {}, {}", mapping.label, describe_mapping(&mapping)));
    }
}

#[cold]
pub(crate) fn operation(call: &Call, operation: &Operation<'_>) {
    let place = |place| match place {
        Place::Host(address) => format!("host {address:#x}"),
        Place::Device(device, address) => format!("device {device} {address}"),
    };
    let (topic, text) = match *operation {
        Operation::Map { range, address, label, .. } => {
            (Topics::TABLE_CHANGES, format!("map {label}, {range}, to {address}"))
        }
        Operation::Unmap { range, address, label, .. } => {
            (Topics::TABLE_CHANGES, format!("unmap {label}, {range}, from {address}"))
        }
        Operation::Associate { range, address, .. } => {
            (Topics::TABLE_CHANGES, format!("associate {range} with {address}"))
        }
        Operation::Disassociate { range, address, .. } => {
            (Topics::TABLE_CHANGES, format!("disassociate {range} from {address}"))
        }
        Operation::Copy { to, from, bytes, label, .. } => {
            (Topics::TRANSFERS, format!("copy {bytes} bytes of {label} from {} to {}", place(from), place(to)))
        }
        Operation::Fill { to, value, bytes, .. } => {
            (Topics::TRANSFERS, format!("fill {bytes} bytes at {to} with {value}"))
        }
        Operation::Launch { kernel, geometry: Geometry { groups, threads, .. }, .. } => {
            let amount = |count| if count == 0 { "default".to_owned() } else { format!("{count}") };
            (Topics::LAUNCHES, format!("launch {kernel}, teams {}, threads {}", amount(groups[0]), amount(threads[0])))
        }
        _ => return,
    };
    if call.topics.contains(topic) {
        say(call.device(), text);
    }
}
