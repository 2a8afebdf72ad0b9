//! The source lines of a binary's instructions.

use addr2line::Loader;
use host_process::{on_large_stack, without_cancellation};
use std::path::Path;

/// One file's debug information and symbols. Its methods are safe on a small stack, and with a cancellation pending.
pub struct DebugInfo(Option<Box<Loader>>);

// SAFETY: the loader's shared pointers all stay inside it.
unsafe impl Send for DebugInfo {}

/// What is known of one instruction.
#[derive(Default)]
pub struct SourcePlace {
    /// The source file.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The function in the source, which may have been inlined, or else the symbol.
    pub function: Option<String>,
    /// The function in the binary.
    pub symbol: Option<String>,
}

impl DebugInfo {
    /// A file that cannot be read knows nothing.
    pub fn open(path: &Path) -> Self {
        Self(without_cancellation(|| on_large_stack(|| Loader::new(path).ok().map(Box::new))).flatten())
    }

    /// `address` is as the file counts, without the load bias.
    pub fn place(&self, address: u64) -> SourcePlace {
        let Some(info) = &self.0 else { return SourcePlace::default() };
        let look_up = || {
            let symbol = info.find_symbol(address).map(str::to_owned);
            let frame = info.find_frames(address).ok().and_then(|mut frames| frames.next().ok()?);
            let (function, location) = frame.map_or((None, None), |frame| (frame.function, frame.location));
            SourcePlace {
                file: location.as_ref().and_then(|location| location.file).map(str::to_owned),
                line: location.and_then(|location| location.line),
                function: function.and_then(|function| Some(function.raw_name().ok()?.into())).or(symbol.clone()),
                symbol,
            }
        };
        // Split debug information is opened at its first use.
        without_cancellation(|| on_large_stack(look_up)).unwrap_or_default()
    }
}
