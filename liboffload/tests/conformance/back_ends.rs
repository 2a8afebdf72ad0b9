//! Runs the rest of the suite on an isolated device, on each release of each driver's double, and on the machine's own GPUs.

use crate::images;
use crate::support::KIND_SETTING;
use drivers::{Cuda, Release, toolkit};
use liboffload::{DeviceKind, Platform};
use std::process::Command;

/// One test at a time, since they all use the same device, which stops between them.
fn suite(kind: DeviceKind) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--test-threads=1", "--skip", "back_ends::"]).env(KIND_SETTING, kind.name());
    command
}

/// Then the tests of failures, in which a double must answer a bad launch as a driver does.
fn assert_passes(suite: &mut Command) {
    assert_runs(suite, "images::");
    assert_runs(suite.arg("--ignored").env("DOUBLE_RULES", "errors"), "failures::");
}

fn assert_runs(suite: &mut Command, module: &str) {
    let output = suite.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && stdout.contains(module), "{}\n{stdout}{stderr}", output.status);
}

fn on_double(kind: DeviceKind, release: Release, settings: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let twin = folder.path().join("twin.so");
    std::fs::write(&twin, images::built_for_host()).unwrap();
    let mut suite = suite(kind);
    // With the other vendor's double too, for copies between the two.
    let other = if kind == DeviceKind::Cuda { Release::Rocm6 } else { Release::Cuda13 };
    suite.env("LD_LIBRARY_PATH", std::env::join_paths([release.folder(), other.folder()]).unwrap());
    suite.env("DOUBLE_TWINS", twin).env("DOUBLE_CUDA", "sm_90,sm_90").env("DOUBLE_HIP", "gfx90a,gfx90a");
    assert_passes(suite.envs(settings.iter().copied()));
}

#[test]
fn isolated() {
    assert_passes(suite(DeviceKind::Isolated).env("OFFLOAD_ISOLATED_HELPER", std::env::current_exe().unwrap()));
}

/// So that this program can be its own helper.
#[used]
#[unsafe(link_section = ".init_array")]
static SERVE_IF_ASKED: extern "C" fn() = {
    extern "C" fn serve_if_asked() {
        if std::env::var_os("OFFLOAD_ISOLATED_MEETING").is_some() {
            // SAFETY: `main` has not begun.
            panic!("{}", unsafe { liboffload::isolated::serve(|_, _| None) });
        }
    }
    serve_if_asked
};

#[test]
fn cuda_12() {
    on_double(DeviceKind::Cuda, Release::Cuda12, &[("DOUBLE_PAGEABLE", "staged"), ("DOUBLE_PEERS", "none")]);
}

#[test]
fn cuda_13() {
    on_double(DeviceKind::Cuda, Release::Cuda13, &[]);
}

#[test]
fn rocm_5() {
    on_double(DeviceKind::Hip, Release::Rocm5, &[("DOUBLE_PAGEABLE", "staged")]);
}

#[test]
fn rocm_6() {
    on_double(DeviceKind::Hip, Release::Rocm6, &[]);
}

#[test]
fn rocm_7() {
    on_double(DeviceKind::Hip, Release::Rocm7, &[("DOUBLE_PEERS", "none")]);
}

/// The double's interpreter checks less than the driver's compiler.
#[test]
fn the_suites_ptx_assembles() {
    let mut ptxas = Command::new(toolkit::cuda(Cuda::V13).join("bin/ptxas"));
    ptxas.args([
        "-arch=sm_90",
        "-o",
        "/dev/null",
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/kernels.ptx"),
    ]);
    assert!(ptxas.status().unwrap().success());
}

#[test]
fn hardware() {
    for kind in [DeviceKind::Cuda, DeviceKind::Hip] {
        match Platform::of(kind) {
            Ok(platform) => {
                assert_passes(&mut suite(kind));
                println!("the suite passed on {}", platform.devices()[0].info().name);
            }
            Err(reason) => println!("the suite did not run on {kind}: {reason}"),
        }
    }
}
