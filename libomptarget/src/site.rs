//! Where in the program a construct or routine is.

use frontend::loader;
use std::fmt;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) file: String,
    pub(crate) function: String,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// A source position in a compiler's own encoding, which is decoded only for a message or a tool.
pub(crate) trait EncodedPosition: Sync {
    /// `None` if the program was compiled without debug information.
    fn decode(&self) -> Option<Position>;
}

/// The place in the program that called the runtime.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// `None` if the compiler passes none. It is a constant of the calling library, and goes with that.
    pub(crate) position: Option<&'static dyn EncodedPosition>,
    pub(crate) return_address: usize,
}

impl Site {
    /// For work that no line of the program asked for.
    pub(crate) const UNKNOWN: Self = Self::returning_to(0);

    #[inline]
    pub(crate) const fn returning_to(return_address: usize) -> Self {
        Self { position: None, return_address }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { file, line, .. }) = self.position.and_then(EncodedPosition::decode) {
            return write!(f, "{file}:{line}");
        }
        // One byte back is still inside the call, which is what `addr2line` needs.
        f.write_str(&loader::describe(self.return_address.wrapping_sub(1)))
    }
}
