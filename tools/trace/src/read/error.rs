//! Why a trace cannot be read.

use crate::VERSION;

/// Why a trace cannot be read. The message is written to follow the file's name.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is empty, so nothing was recorded to it; the disk may have been full")]
    Empty,
    #[error("it is not a trace from `offload record`{hint}")]
    Foreign { hint: &'static str },
    #[error("it has format version {0}, and this offload reads only up to {VERSION}; use a newer offload")]
    Newer(u32),
    #[error("it is truncated after {0} bytes, before its first event")]
    Stub(u64),
    #[error("it is damaged at byte {offset}: {cause}")]
    Damaged { offset: u64, cause: &'static str },
}

impl Error {
    /// For a file that starts with `start`, which is often one that a user has mistaken for a trace.
    pub(super) fn foreign(start: &[u8]) -> Self {
        let hint = match start {
            [0x7f, b'E', b'L', b'F', ..] => ", but a program; record that with `offload record -- PROGRAM`",
            [0x1f, 0x8b, ..] => ", but a gzip file; unpack it first",
            [b'{' | b'[', ..] => ", but JSON; a Chrome trace opens in Perfetto",
            _ if start.windows(6).any(|word| word == b"OFLTRC") => " any more, since it has been converted as text",
            _ => "",
        };
        Self::Foreign { hint }
    }
}
