//! The live log, which turns what a plugin hears into events of `tracing`.

mod lines;
mod topics;

pub use topics::{Topics, UnknownTopic};

use crate::output::Output;
use crate::{names, or_stop};
use lines::Lines;
use offload_plugin::{Construct, Device, Language, Mode, Operation, OperationKind as Kind, Plugin, Setup};
use std::time::Instant;
use topics::{CONSTRUCT, COPY, DEVICE, IMAGE, LAUNCH, MAP, MEMORY, WAIT};
use tracing::field::display;
use tracing::{Level, Value, event, info};

/// Writes a line for each event in the topics of `OFFLOAD_LOG`, and for each operation that fails.
pub struct Log(());

impl Plugin for Log {
    fn start(_: &mut Setup) -> Option<Self> {
        let topics = std::env::var_os(Topics::SETTING)?.to_string_lossy().parse::<Topics>();
        let topics = or_stop(topics.map_err(|error| format!("{}: {error}", Topics::SETTING)));
        if topics.is_empty() {
            return None;
        }
        let lines = Lines { topics, output: Output::named_by("OFFLOAD_LOG_FILE"), start: Instant::now() };
        // The shared library has a copy of `tracing` to itself, so this is not the program's default.
        tracing::subscriber::set_global_default(lines).ok().map(Self)
    }

    fn device_initialize(&self, device: &'static Device) {
        log_device("initialize", device);
    }

    fn device_finalize(&self, device: &'static Device) {
        log_device("finalize", device);
    }

    fn construct_begin(&self, construct: &Construct, _: &mut u64) {
        info!(
            target: CONSTRUCT,
            at = names::place(construct.location),
            name = construct.name.as_str(),
            language = %construct.device.language,
            device = %names::device(construct.device),
            nowait = (construct.mode == Mode::Nowait).then_some(true),
            "async" = async_value(construct.device, construct.mode, construct.async_value),
            "construct"
        );
    }

    /// The line comes first, so that the last one says what has crashed or hangs.
    fn operation_begin(&self, operation: &Operation, _: &mut u64) {
        // Its address is not known yet.
        if operation.kind != Kind::Allocate {
            log_operation(operation, None);
        }
    }

    fn operation_end(&self, operation: &Operation, _: u64, error: Option<&str>) {
        if operation.kind == Kind::Allocate || error.is_some() {
            log_operation(operation, error);
        }
    }
}

fn log_device(change: &str, device: &Device) {
    info!(target: DEVICE, name = device.name.as_str(), language = %device.language, device = %names::device(device), "{change}");
}

fn log_operation(operation: &Operation, error: Option<&str>) {
    let &Operation { kind, name, device, .. } = operation;
    let is_launch = kind == Kind::Launch;
    // Addresses are what tells unnamed data apart, and what memory and maps are about.
    let shows_addresses = !kind.is_device_work() || name.as_ptr().is_null();
    let address = |address: usize| (address != 0 && shows_addresses).then(|| display(format!("{address:#x}")));
    // An event's target and level are constants, and its fields are computed only if it is enabled.
    macro_rules! log {
        ($topic:expr, $level:ident) => {
            event!(
                target: $topic,
                Level::$level,
                at = names::place(operation.location),
                kernel = names::subject(kind, name).filter(|_| is_launch),
                variable = name.as_str().filter(|_| !is_launch),
                bytes = Some(operation.bytes).filter(|&bytes| bytes != 0),
                groups = shape(operation.groups),
                threads = shape(operation.threads),
                host = address(operation.host_address),
                address = address(operation.device_address),
                language = %device.language,
                device = %names::device(device),
                peer = operation.peer.map(|peer| display(names::device(peer))),
                nowait = (operation.mode == Mode::Nowait).then_some(true),
                "async" = async_value(device, operation.mode, operation.async_value),
                error,
                "{kind}{}", if error.is_some() { " failed" } else { "" }
            )
        };
    }
    match kind {
        _ if error.is_some() => log!("failure", ERROR),
        Kind::Upload | Kind::Download | Kind::Copy | Kind::Fill => log!(COPY, INFO),
        Kind::Launch => log!(LAUNCH, INFO),
        Kind::Allocate | Kind::Release => log!(MEMORY, INFO),
        Kind::Map | Kind::Unmap | Kind::Associate | Kind::Disassociate => log!(MAP, INFO),
        Kind::Load | Kind::Unload => log!(IMAGE, INFO),
        Kind::Wait => log!(WAIT, INFO),
        _ => {}
    }
}

/// Only OpenACC's programs give their queues numbers.
fn async_value(device: &Device, mode: Mode, value: i32) -> Option<impl Value> {
    let text = || if device.language == Language::OpenAcc { value.to_string() } else { "true".to_owned() };
    (mode == Mode::Async).then(|| display(text()))
}

/// Such as `128` or `32x4x1`. `None` if the choice is left to the device.
fn shape([x, y, z]: [u32; 3]) -> Option<impl Value> {
    (x != 0).then(|| display(if y <= 1 && z <= 1 { x.to_string() } else { format!("{x}x{y}x{z}") }))
}
