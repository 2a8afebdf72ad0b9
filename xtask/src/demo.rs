//! Records an example, and shows its report.

use crate::apt;
use crate::command::execute;
use crate::workspace::{build_offload, offloading_clang, scratch};
use anyhow::Result;
use std::process::Command;

pub(crate) fn run() -> Result<()> {
    apt::install(&[apt::CLANG_22])?;
    let offload = build_offload()?;
    let (program, trace, page) = (scratch("heat")?, scratch("heat.trace")?, scratch("heat.html")?);
    execute(offloading_clang().arg("examples/heat.c").arg("-o").arg(&program))?;
    execute(Command::new(&offload).args(["record", "--quiet", "-o"]).arg(&trace).arg("--").arg(program))?;
    execute(Command::new(&offload).arg("report").arg(&trace).arg("--html").arg(page))?;
    execute(Command::new(&offload).arg("report").arg(&trace))
}
