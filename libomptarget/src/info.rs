//! `LIBOMPTARGET_INFO`: a plugin that logs OpenMP's calls to standard error.

use frontend::plugin::{self, CallInfo, Language, Plugin, Step};
use frontend::settings;
use liboffload::mapping::{Batch, Mapping, Presence};
use liboffload::{Completion, EventMask, Geometry, Lease, Operation, OperationInfo, Place, Token};
use std::ffi::c_int;
use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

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
    }
}

impl Topics {
    fn current() -> Self {
        Self::from_bits_retain(Self::cell().load(Ordering::Relaxed))
    }

    /// Replaces what the environment asked for.
    pub(crate) fn make_current(self) {
        Self::cell().store(self.bits(), Ordering::Relaxed);
        plugin::wake(Language::OpenMp);
    }

    fn cell() -> &'static AtomicU32 {
        static TOPICS: OnceLock<AtomicU32> = OnceLock::new();
        let parse = |value: &str| settings::parse_number(value).map(|bits: i64| Self::from_bits_truncate(bits as u32));
        let read =
            || settings::read_or_warn("LIBOMPTARGET_INFO", "a sum of flags such as 48 or 0x30, or -1 for all", parse);
        frontend::sync::race_to_fill(&TOPICS, || read().unwrap_or_default().bits().into(), |_| {})
    }

    fn events(self) -> EventMask {
        let mut events = EventMask::empty();
        events.set(EventMask::MAPPING | EventMask::ASSOCIATION, self.contains(Self::TABLE_CHANGES));
        events.set(EventMask::LAUNCH, self.contains(Self::LAUNCHES));
        events.set(EventMask::COPY | EventMask::FILL, self.contains(Self::TRANSFERS));
        events
    }
}

pub(crate) struct InfoLog;

impl Plugin for InfoLog {
    fn interest(&self, language: Language) -> Option<EventMask> {
        (language == Language::OpenMp).then(Topics::current).filter(|topics| !topics.is_empty()).map(Topics::events)
    }

    fn begin(&self, call: &CallInfo<'_>, info: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
        if let Some(text) = describe_operation(&info.operation) {
            log(call.device_number, text);
        }
        None
    }

    fn step(&self, call: &CallInfo<'_>, step: Step<'_>) {
        let topics = Topics::current();
        match step {
            Step::Begin(list_items) if topics.contains(Topics::CLAUSES) => {
                log(call.device_number, format_args!("{} at {}", call.construct, call.site));
                for item in list_items() {
                    log(call.device_number, format_args!("  {item}"));
                }
            }
            Step::Items(lease, batch) => list_lookups(call, topics, lease, batch),
            Step::End(lease) if topics.contains(Topics::TABLE) => dump_table(call.device_number, lease),
            _ => {}
        }
    }
}

fn log(device_number: c_int, text: impl Display) {
    frontend::line(format_args!("device {device_number}: {text}"));
}

/// Tells which of a batch's items were found in the table, and which were not.
fn list_lookups(call: &CallInfo<'_>, topics: Topics, lease: &Lease, batch: &Batch) {
    for (index, item) in batch.items().iter().enumerate() {
        match batch.presence(index) {
            Presence::Present if topics.contains(Topics::ALREADY_MAPPED) => {
                if let Some(mapping) = lease.data().find(item.range) {
                    log(call.device_number, format_args!("found {} in {}", item.label, describe_mapping(&mapping)));
                }
            }
            Presence::Absent if topics.contains(Topics::NOT_MAPPED) => {
                log(call.device_number, format_args!("{}, {}, is not mapped", item.label, item.range));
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

pub(crate) fn dump_table(device_number: c_int, lease: &Lease) {
    let mappings = lease.data().mappings();
    log(device_number, format_args!("mapped ranges: {}", mappings.len()));
    for mapping in mappings {
        log(device_number, format_args!("  {}, {}", mapping.label, describe_mapping(&mapping)));
    }
}

fn describe_operation(operation: &Operation<'_>) -> Option<String> {
    let place = |place| match place {
        Place::Host(address) => format!("host {address:#x}"),
        Place::Device(device, address) => format!("device {device} {address}"),
    };
    Some(match *operation {
        Operation::Map { range, address, label, .. } => {
            format!("map {label}, {range}, to {address}")
        }
        Operation::Unmap { range, address, label, .. } => {
            format!("unmap {label}, {range}, from {address}")
        }
        Operation::Associate { range, address, .. } => {
            format!("associate {range} with {address}")
        }
        Operation::Disassociate { range, address, .. } => {
            format!("disassociate {range} from {address}")
        }
        Operation::Copy { to, from, bytes, label, .. } => {
            format!("copy {bytes} bytes of {label} from {} to {}", place(from), place(to))
        }
        Operation::Fill { to, value, bytes, .. } => {
            format!("fill {bytes} bytes at {to} with {value}")
        }
        Operation::Launch { kernel, geometry: Geometry { groups, threads, .. }, .. } => {
            let amount = |count| if count == 0 { "default".to_owned() } else { format!("{count}") };
            format!("launch {kernel}, teams {}, threads {}", amount(groups[0]), amount(threads[0]))
        }
        _ => return None,
    })
}
