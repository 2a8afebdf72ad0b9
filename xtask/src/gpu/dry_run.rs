//! Runs a bundle's script on the double, as a machine with no compiler would: elsewhere, and with a bare `PATH`.

use crate::command::execute;
use anyhow::{Result, ensure};
use drivers::Release;
use std::path::Path;
use std::process::Command;

/// All that the script may use besides the bundle.
const TOOLS: [&str; 4] = ["bash", "dirname", "sort", "timeout"];

/// `folder` is the one in the archive.
pub(super) fn run(archive: &Path, folder: &str, twins: &Path) -> Result<()> {
    let machine = tempfile::tempdir()?;
    let tools = machine.path().join("bin");
    std::fs::create_dir(&tools)?;
    for tool in TOOLS {
        std::os::unix::fs::symlink(Path::new("/bin").join(tool), tools.join(tool))?;
    }
    execute(Command::new("tar").arg("-xzf").arg(archive).current_dir(&machine))?;
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "liboffload/tests/conformance/kernels.c", "-o"]).arg(twins.join("kernels.so"));
    execute(&mut compiler)?;
    let twins = std::env::join_paths(twins.read_dir()?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?)?;

    let script = |release: Release| {
        let mut script = Command::new(machine.path().join(folder).join("check.sh"));
        script.arg("--quick").current_dir(&machine).env_clear().env("PATH", &tools).env("HOME", machine.path());
        script.env("LD_LIBRARY_PATH", release.folder()).env("DOUBLE_TWINS", &twins).env("KMP_WARNINGS", "0");
        // LLVM's runtime and libgomp rely on these.
        script.envs([("DOUBLE_PAGEABLE", "staged"), ("DOUBLE_CONTEXTS", "inferred"), ("DOUBLE_RULES", "errors")]);
        script
    };
    eprintln!("What follows runs on a double of the driver, so its times mean nothing.");
    execute(&mut script(Release::Cuda12))?;
    execute(script(Release::Cuda13).env("DOUBLE_CUDA", "sm_90,sm_90"))?;
    for (setting, value, status) in [("DOUBLE_CUDA", "", 2), ("DOUBLE_FAIL", "cuModuleLoadData:1+", 1)] {
        let ended = script(Release::Cuda13).env(setting, value).output()?.status;
        ensure!(ended.code() == Some(status), "with {setting}={value}, the script ended with {ended}, not {status}");
    }
    Ok(())
}
