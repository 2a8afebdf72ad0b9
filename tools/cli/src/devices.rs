//! `offload devices`.

use anyhow::Result;
use liboffload::{Device, DeviceInfo, DeviceKind, Platform};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn text(options: &Options) -> Result<String> {
    Platform::global()?;
    let (mut devices, mut absent) = (Vec::new(), Vec::new());
    // Isolated devices stand in for the CPU devices, and only on request.
    for &kind in DeviceKind::ALL.iter().filter(|&&kind| kind != DeviceKind::Isolated) {
        match Platform::of(kind).map(Platform::devices) {
            Ok([]) => absent.push((kind, "OFFLOAD_CPU_DEVICES is 0".to_owned())),
            Ok(found) => devices.extend(found),
            Err(error) => absent.push((kind, error.to_string())),
        }
    }
    // GPUs come first, as in a program that is built for every kind.
    devices.sort_by_key(|device| device.info().gpu.is_none());
    if options.json {
        let absent: Value =
            absent.iter().map(|(kind, reason)| json!({ "kind": kind.name(), "reason": reason })).collect();
        return Ok(format!(
            "{:#}",
            json!({ "devices": devices.into_iter().map(describe).collect::<Value>(), "absent": absent })
        ));
    }
    // These go to standard error, since scripts read the table.
    for (kind, reason) in absent.iter().filter(|&&(kind, _)| kind != DeviceKind::Cpu) {
        eprintln!("offload: no {kind} device: {reason}");
    }
    Ok(if devices.is_empty() {
        "There are no devices, since OFFLOAD_CPU_DEVICES is 0.".to_owned()
    } else {
        table(&devices)
    })
}

fn table(devices: &[&Device]) -> String {
    let width = devices.iter().map(|device| device.info().uid.len()).fold(6, usize::max);
    let row = |device: &&Device| {
        let DeviceInfo { kind, name, uid, architecture, compute_units, memory_bytes, gpu, .. } = device.info();
        let gibibytes = *memory_bytes as f64 / f64::from(1 << 30);
        let model =
            gpu.as_ref().map_or(String::new(), |gpu| format!(" ({architecture}, driver {})", gpu.driver_version));
        format!(
            "{:<6}  {kind:<4}  {uid:<width$}  {compute_units:>10}  {gibibytes:>6.1} GiB  {name}{model}",
            device.id()
        )
    };
    let heading = format!("DEVICE  KIND  {:<width$}  PROCESSORS      MEMORY  NAME", "UID");
    [heading].into_iter().chain(devices.iter().map(row)).collect::<Vec<_>>().join("\n")
}

fn describe(device: &Device) -> Value {
    let info = device.info();
    json!({
        "number": device.id().index(),
        "kind": info.kind.to_string(),
        "name": info.name,
        "uid": info.uid,
        "architecture": info.architecture,
        "compute_units": info.compute_units,
        "memory_bytes": info.memory_bytes,
        "driver_version": info.gpu.as_ref().map(|gpu| &gpu.driver_version),
    })
}
