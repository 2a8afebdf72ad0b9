//! The crate's error type.

use std::path::PathBuf;

/// Why a run cannot be read, or its result written.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Trace { path: PathBuf, cause: offload_trace::Error },
    #[error("there is no trace called {path}; make one with `offload record -o {path} -- PROGRAM`", path = .0.display())]
    Missing(PathBuf),
    #[error(transparent)]
    Output(#[from] std::io::Error),
    #[error("OTF2 output needs version 3 of the OTF2 library, which is libopen-trace-format2-10 on Debian: {0}")]
    NoOtf2(String),
    #[error("the OTF2 library failed: {0}")]
    Otf2(String),
}

/// A result with this crate's error.
pub type Result<T> = std::result::Result<T, Error>;
