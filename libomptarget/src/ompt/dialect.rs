//! The forms of OMPT that a tool can get, and which one it gets.

use frontend::{loader, settings};
use std::sync::OnceLock;

/// The libraries of tools that fail on events that LLVM never raises. `docs/tools.md` says how each fails.
const NEED_LLVM: [&str; 6] =
    ["libompt-printf", "libompdataperf", "librocprofiler-sdk", "libhpcrun", "libapex", "libapex_ompt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// All of OpenMP 5.2, and memsets.
    Complete,
    /// The same, with OpenMP 6.0's operations and record types.
    OpenMp6,
    /// What LLVM 22 gives, and tracing.
    Llvm,
    /// The same, with records and buffers as ROCm's fork of LLVM gives them.
    Rocm,
}

impl Dialect {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "complete" => Some(Self::Complete),
            "6.0" => Some(Self::OpenMp6),
            "llvm" => Some(Self::Llvm),
            "rocm" => Some(Self::Rocm),
            _ => None,
        }
    }

    /// For a tool that does not choose for itself, and has a function at `code`.
    pub(super) fn for_tool_at(code: usize) -> Self {
        let of_library = || {
            let path = loader::object_at(code)?.path();
            Some(Self::for_library(path.file_name()?.to_str()?))
        };
        forced().or_else(of_library).unwrap_or(Self::Complete)
    }

    fn for_library(file_name: &str) -> Self {
        let is_listed = file_name.split_once(".so").is_some_and(|(name, _)| NEED_LLVM.contains(&name));
        if is_listed { Self::Llvm } else { Self::Complete }
    }

    /// Whether it is limited to LLVM's events and values.
    #[inline]
    pub(super) fn follows_llvm(self) -> bool {
        matches!(self, Self::Llvm | Self::Rocm)
    }
}

/// What `OFFLOAD_OMPT_DIALECT` names, unless that is `auto`.
fn forced() -> Option<Dialect> {
    static CHOICE: OnceLock<Option<Dialect>> = OnceLock::new();
    let parse = |value: &str| if value == "auto" { Some(None) } else { Dialect::named(value).map(Some) };
    let read = || match settings::read("OFFLOAD_OMPT_DIALECT", "auto, complete, 6.0, llvm or rocm", parse) {
        Ok(choice) => choice.flatten(),
        Err(error) => frontend::stop::stop(error, || {}),
    };
    *frontend::sync::race_to_fill(&CHOICE, read, |_| {})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_known_by_its_whole_name_in_any_version() {
        for name in ["libompt-printf.so", "librocprofiler-sdk.so.1.0.0", "libapex_ompt.so"] {
            assert_eq!(Dialect::for_library(name), Dialect::Llvm, "{name}");
        }
        for name in ["libapex2.so", "mylibhpcrun.so", "libapex", "liboffload-recorder.so", ""] {
            assert_eq!(Dialect::for_library(name), Dialect::Complete, "{name}");
        }
    }
}
