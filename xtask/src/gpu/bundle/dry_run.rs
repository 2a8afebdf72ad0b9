//! Runs a bundle's script on the double, as a machine with no compiler would: elsewhere, and with a bare `PATH`.

use crate::command::execute;
use anyhow::{Result, ensure};
use drivers::Release;
use std::path::Path;
use std::process::Command;

/// All that the script may use besides the bundle.
const TOOLS: [&str; 10] = ["bash", "cat", "dirname", "head", "mktemp", "rm", "sort", "tee", "timeout", "uname"];

/// `folder` is the one in the archive.
pub(super) fn run(archive: &Path, folder: &str) -> Result<()> {
    let machine = tempfile::tempdir()?;
    let tools = machine.path().join("bin");
    std::fs::create_dir(&tools)?;
    for tool in TOOLS {
        std::os::unix::fs::symlink(Path::new("/bin").join(tool), tools.join(tool))?;
    }
    execute(Command::new("tar").arg("-xzf").arg(archive).current_dir(&machine))?;

    let script = |release: Release| {
        let mut script = Command::new(machine.path().join(folder).join("check.sh"));
        script.args(["--quick", "--jobs", "2"]).current_dir(&machine).env_clear();
        script.env("PATH", &tools).env("HOME", machine.path()).env("LD_LIBRARY_PATH", release.folder());
        // LLVM's runtime and libgomp rely on these.
        script.envs([("DOUBLE_PAGEABLE", "staged"), ("DOUBLE_CONTEXTS", "inferred"), ("DOUBLE_RULES", "errors")]);
        script.env("DOUBLE_FREES", "waiting");
        // These leave less to interpret.
        script.envs([("DOUBLE_ATTRIBUTES", "16=2"), ("SPINS", "100000"), ("WITHOUT_DELAYS", "1")]);
        script
    };
    let report = || std::fs::read_to_string(machine.path().join("offload-gpu-report.txt"));
    eprintln!("What follows runs on a double of the driver, so its times mean nothing.");
    for (release, devices) in [(Release::Cuda12, "sm_90"), (Release::Cuda13, "sm_90,sm_90")] {
        let ended = script(release).env("DOUBLE_CUDA", devices).status()?;
        ensure!(ended.success(), "the script ended with {ended}, and this report:\n{}", report()?);
    }
    // The last of the second's words shows that the script went on to its end.
    for (setting, value, status, words) in [
        ("DOUBLE_CUDA", "", 2, &["no NVIDIA GPU"][..]),
        ("DOUBLE_FAIL", "cuModuleLoadData:1+", 1, &["CUDA_ERROR_UNKNOWN", "== gcc's OpenACC"]),
    ] {
        let (ended, report) = (script(Release::Cuda13).env(setting, value).output()?.status, report()?);
        let is_right = ended.code() == Some(status) && words.iter().all(|word| report.contains(word));
        ensure!(is_right, "with {setting}={value}, the script ended with {ended}, and this report:\n{report}");
    }
    Ok(())
}
