//! `offload devices`.

use anyhow::Result;
use liboffload::{Device, DeviceInfo, Platform};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn text(options: &Options) -> Result<String> {
    let devices = Platform::global()?.devices();
    Ok(if options.json {
        format!("{:#}", json!({ "devices": devices.iter().map(describe).collect::<Value>() }))
    } else if devices.is_empty() {
        "There are no devices, since OFFLOAD_CPU_DEVICES is 0.".to_owned()
    } else {
        let heading = "DEVICE  KIND  UID     PROCESSORS      MEMORY  NAME".to_owned();
        [heading].into_iter().chain(devices.iter().map(row)).collect::<Vec<_>>().join("\n")
    })
}

fn row(device: &Device) -> String {
    let DeviceInfo { kind, name, uid, compute_units, memory_bytes, .. } = device.info();
    let gibibytes = *memory_bytes as f64 / f64::from(1 << 30);
    format!("{:<6}  {kind:<4}  {uid:<6}  {compute_units:>10}  {gibibytes:>6.1} GiB  {name}", device.id())
}

fn describe(device: &Device) -> Value {
    let info = device.info();
    json!({
        "number": device.id().0,
        "kind": info.kind.to_string(),
        "name": info.name,
        "uid": info.uid,
        "architecture": info.architecture,
        "compute_units": info.compute_units,
        "memory_bytes": info.memory_bytes,
    })
}
