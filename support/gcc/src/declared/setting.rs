//! `OFFLOAD_GCC_DECLARED`.

/// Where the user wants declared variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wish {
    /// Separate where that is known to be right.
    Auto,
    Shared,
    /// Separate even in doubt, and a warning where that cannot be done.
    Separate,
}

impl Wish {
    pub(super) fn read() -> liboffload::Result<Self> {
        let parse = |value: &str| match value {
            "auto" => Some(Self::Auto),
            "shared" => Some(Self::Shared),
            "separate" => Some(Self::Separate),
            _ => None,
        };
        Ok(frontend::settings::read("OFFLOAD_GCC_DECLARED", "auto, shared or separate", parse)?.unwrap_or(Self::Auto))
    }
}
