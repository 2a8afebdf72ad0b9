//! Why a run put no work on a device.

mod build;

use build::Fact;
use frontend::settings;
use offload_analysis::printable;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

/// A sentence about `program`, which has run with this process's settings.
pub(crate) fn reason(program: &OsStr) -> String {
    let facts = which::which(program).map(|path| build::facts(&path)).unwrap_or_default();
    let name = printable(&Path::new(program).display().to_string());
    let has = |fact| facts.contains(&fact);
    if has(Fact::Static) {
        format!("{name} is linked statically, so this runtime cannot serve it; link it without -static")
    } else if has(Fact::StaticLibgomp) {
        format!("{name} has libgomp linked into it, so its calls do not reach this runtime; link it to libgomp.so")
    } else if has(Fact::Privileged) {
        format!("{name} is set-user-ID or set-group-ID, so the loader does not give it this runtime")
    } else if let Some(setting) = setting_against(&facts) {
        setting
    } else if has(Fact::LlvmConstructs) || has(Fact::GccConstructs) || has(Fact::OpenAccConstructs) {
        format!("{name} has device constructs, but this run reached no kernel, or left it to the host or to libgomp")
    } else if has(Fact::CInterface) {
        format!("{name} uses the C interface, but this run launched no kernel through it")
    } else if has(Fact::LlvmImage) {
        format!("{name} is built for devices, but has no target construct")
    } else if has(Fact::LlvmOpenMp) {
        format!("{name} has OpenMP only for the host; build it with -fopenmp-targets, as `offload flags` does")
    } else if has(Fact::GccOpenMp) {
        format!("{name} has OpenMP only for the host: gcc found no target construct in it")
    } else {
        format!(
            "{name} itself has no OpenMP or OpenACC, and nothing that it started or loaded offloaded; \
             `offload flags` prints a compiler's flags for offloading"
        )
    }
}

/// A variable that keeps the program's constructs on the host.
fn setting_against(facts: &BTreeSet<Fact>) -> Option<String> {
    use Fact::{GccConstructs, LlvmConstructs, OpenAccConstructs};
    const ALL: &[Fact] = &[LlvmConstructs, GccConstructs, OpenAccConstructs];
    /// Each variable, its value, and the constructs that it concerns.
    const SETTINGS: [(&str, &str, &[Fact]); 4] = [
        ("OMP_TARGET_OFFLOAD", "disabled", ALL),
        ("ACC_DEVICE_TYPE", "host", &[OpenAccConstructs]),
        ("OFFLOAD_GCC_OPENMP", "libgomp", &[GccConstructs]),
        ("OFFLOAD_CPU_DEVICES", "0", ALL),
    ];
    // A script or an interpreter may lead to any of them.
    let concerns = |constructs: &[Fact]| facts.is_empty() || constructs.iter().any(|fact| facts.contains(fact));
    let is_set = |name, value| {
        settings::read(name, "", |own| Some(own.to_owned())).ok().flatten().is_some_and(|own| own == value)
    };
    let (name, value, _) =
        SETTINGS.into_iter().find(|&(name, value, constructs)| concerns(constructs) && is_set(name, value))?;
    Some(format!("{name} is set to {value}"))
}
