//! Decides whether gcc's OpenMP is left to libgomp. It is all or nothing, since data and regions must be on one runtime.

use crate::host::compiler::Compiler;
use crate::{library, settings, warning};
use frontend::abi::Caller;
use frontend::plugin;
use frontend::sync::race_to_fill;
use liboffload::{DeviceKind, Platform};
use std::sync::{Once, OnceLock};

/// The first call decides, by which time the program has registered its images.
#[inline]
pub(super) fn is_in_force() -> bool {
    static REASON: OnceLock<Option<&str>> = OnceLock::new();
    let tell = |reason: &Option<&str>| {
        if let Some(reason) = reason {
            plugin::left_to_host(format_args!("gcc's OpenMP is left to libgomp, since {reason}"));
        }
    };
    race_to_fill(&REASON, reason, tell).is_some()
}

/// For a routine that clang's code calls too.
#[inline]
pub(super) fn applies_to(caller: Caller) -> bool {
    // A program of clang's must not decide for a library of gcc's that it loads later.
    (settings::gcc_openmp() == settings::GccOpenMp::Libgomp || gcc_abi::images::is_any_registered())
        && (!library::LIBRARIES.has_any() || Compiler::of_code(caller.return_address()) == Some(Compiler::Gcc))
        && is_in_force()
}

/// For when a library's first construct comes here.
pub(super) fn warn_if_too_late() {
    static ONCE: Once = Once::new();
    if let Some(reason) = reason() {
        ONCE.call_once(|| {
            warning::print(format_args!(
                "{reason}, but that was loaded after gcc's OpenMP had begun here; set OFFLOAD_GCC_OPENMP=libgomp to use it"
            ));
        });
    }
}

fn reason() -> Option<&'static str> {
    let has_nvidia_gpu = || Platform::of(DeviceKind::Cuda).is_ok_and(|platform| !platform.devices().is_empty());
    if settings::gcc_openmp() == settings::GccOpenMp::Libgomp {
        Some("OFFLOAD_GCC_OPENMP says so")
    } else if gcc_abi::images::has_foreign() {
        Some("the program has code for a device that only libgomp can run it on, such as an AMD GPU")
    } else if gcc_abi::ptx::is_registered() && has_nvidia_gpu() {
        Some("the program has code for an NVIDIA GPU")
    } else {
        None
    }
}
