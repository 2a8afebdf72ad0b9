//! The example plugins, built as their comments say.

use super::{THREE, plugin, scenario};
use crate::support::{Binary, place, repository, run, scratch};
use std::process::Command;

#[test]
fn the_c_example_times_every_language() {
    let times = plugin(&repository("examples/plugin/times.c"), &[]);
    let launch = format!("{}ol ran increment in ", place("plugins/three.c", "the C launch"));
    let expected =
        ["OpenACC starts on cpu 0", "OpenMP uploaded cells, 256 bytes, in ", "OpenACC ran add_with_", &launch];
    run(scenario(&mut THREE.with_tools(&[&times]), "share")).passed().says(&expected);
}

#[test]
fn the_rust_example_adds_up_every_language() {
    let rustc = |file: &str, kind: &str| {
        let mut command = Command::new("rustc");
        command.arg(repository(file)).args(["--edition=2024", "--crate-type", kind]);
        command
    };
    let folder = scratch();
    let interface = folder.path().join("liboffload_plugin.rlib");
    run(rustc("support/plugin/src/lib.rs", "rlib").arg("--crate-name=offload_plugin").arg("-o").arg(&interface))
        .success();
    let moved = Binary::from(
        rustc("examples/plugin/moved.rs", "cdylib").args(["--extern=offload_plugin", "-L"]).arg(folder.path()),
    );
    let expected = ["OpenMP moved 512 bytes of cells\nOpenACC moved 512 bytes of ", "ol moved 512 bytes of mine\n"];
    run(scenario(&mut THREE.with_tools(&[&moved]), "queues")).passed().says(&expected);
}
