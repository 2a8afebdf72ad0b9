//! `--spread`: gives the ranks on a node its devices in turn.

use anyhow::{Context, Result};
use liboffload::{DeviceKind, Platform};
use offload_trace::Rank;
use std::process::Command;

/// Leaves a process that is not one of several ranks as it is.
pub(crate) fn choose_device(command: &mut Command, named: Option<&str>) -> Result<()> {
    let Some(rank) = Rank::from_environment() else { return Ok(()) };
    let on_node = rank.on_node.context(
        "--spread needs the rank within the node, and this launcher does not give it; name its variables with \
         OFFLOAD_RANK_VARIABLES=RANK,SIZE,LOCAL_RANK",
    )?;
    // A program's default devices are of the first kind that has any.
    let named = DeviceKind::ALL.iter().find(|kind| Some(kind.name()) == named).map(|&kind| vec![kind]);
    let kinds = named.or(frontend::settings::device_kinds()?).unwrap_or(vec![
        DeviceKind::Cuda,
        DeviceKind::Hip,
        DeviceKind::Cpu,
    ]);
    let mut counts = kinds.into_iter().filter_map(|kind| Some(Platform::of(kind).ok()?.devices().len()));
    let count = counts.find(|&count| count > 0).unwrap_or(0);
    if let Some(device) = (on_node as usize).checked_rem(count) {
        command.env("OMP_DEFAULT_DEVICE", device.to_string()).env("ACC_DEVICE_NUM", device.to_string());
    }
    Ok(())
}
