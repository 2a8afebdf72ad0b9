//! Decides whether gcc's OpenMP is left to libgomp. It is all or nothing, since data and regions must be on one runtime.

use crate::device::gcc_ptx;
use crate::host::compiler::Compiler;
use crate::runtime::Runtime;
use crate::settings::{self, Policy};
use crate::{library, ompt, warning};
use frontend::abi::Caller;
use frontend::plugin;
use frontend::sync::race_to_fill;
use std::borrow::Cow;
use std::sync::{Once, OnceLock};

/// The first call decides, by which time the program has registered its images.
#[inline]
pub(super) fn is_in_force() -> bool {
    static REASON: OnceLock<Option<Cow<str>>> = OnceLock::new();
    let tell = |reason: &Option<Cow<str>>| {
        if let Some(reason) = reason {
            let message = format_args!("gcc's OpenMP is left to libgomp, since {reason}");
            plugin::left_to_host(message);
            let is_asked_for = settings::gcc_openmp() == settings::GccOpenMp::Libgomp || gcc_abi::images::has_foreign();
            if ompt::is_tool_named() {
                warning::print(format_args!("{message}. Tools get none of its events"));
            } else if !is_asked_for {
                warning::print(message);
            }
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

fn reason() -> Option<Cow<'static, str>> {
    if settings::gcc_openmp() == settings::GccOpenMp::Libgomp {
        Some("OFFLOAD_GCC_OPENMP says so".into())
    } else if gcc_abi::images::has_foreign() {
        Some("the program has code for a device that only libgomp can run it on, such as an AMD GPU".into())
    } else if gcc_ptx::wanted_gpus().is_empty() {
        None
    } else {
        let is_unlisted = || Runtime::get().policy() != Policy::Disabled && !Runtime::get().has_sought_nvidia();
        let unlisted = "its NVIDIA GPUs are not among OpenMP's devices, which other code has decided";
        gcc_ptx::obstacle().map(Cow::from).or_else(|| is_unlisted().then_some(unlisted.into()))
    }
}
