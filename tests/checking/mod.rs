//! The isolated device, and `offload check`.

mod bounds;
mod c_interface;
mod ci;
mod command;
mod correct;
mod coverage;
mod fixes;
mod gcc;
mod host;
mod in_kernels;
mod isolated;
mod twins;
mod wait_policy;

use crate::support::{Binary, Output, offload, run, scratch};
use serde_json::Value;

/// What the command printed, and its JSON.
fn check(program: &Binary, arguments: &[&str]) -> (Output, Value) {
    let folder = scratch();
    let json = folder.path().join("findings.json");
    let mut command = offload();
    command.args(["check", "--json"]).arg(&json).args(["--", program.name()]).args(arguments);
    let output = run(command.env("OMP_TARGET_OFFLOAD", "mandatory"));
    let report = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap_or_else(|_| panic!("{output:?}"));
    (output, report)
}
