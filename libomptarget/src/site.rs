//! Where in the program a construct or routine is.

use frontend::abi::Caller;
use frontend::loader;
use gcc_abi::source;
use std::ffi::CStr;
use std::{fmt, ptr};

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

/// An instruction of the program, whose position is in the debug information. Only its address is used.
struct Instruction;

impl EncodedPosition for Instruction {
    fn decode(&self) -> Option<Position> {
        position_of(ptr::from_ref(self).addr())
    }
}

fn position_of(instruction: usize) -> Option<Position> {
    let source::Position { file, line, function, .. } = source::position(instruction);
    let text = |text: &CStr| text.to_string_lossy().into_owned();
    Some(Position { file: text(file?), function: function.map(text).unwrap_or_default(), line: line?, column: 0 })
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

    /// For a call that comes with no position, as all of gcc's do. One byte back is still inside the call.
    #[inline]
    pub(crate) fn of_call(caller: Caller) -> Self {
        let return_address = caller.return_address();
        // SAFETY: any address but null is that of a value without bytes.
        let call = unsafe { ptr::without_provenance::<Instruction>(return_address.saturating_sub(1)).as_ref() };
        Self { position: call.map(|call| call as _), return_address }
    }

    /// Where the compiler has passed an empty position, as flang does, the debug information may still have one.
    pub(crate) fn decode(&self) -> Option<Position> {
        self.position?.decode().or_else(|| position_of(self.return_address.saturating_sub(1)))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { file, line, .. }) = self.decode() {
            return write!(f, "{file}:{line}");
        }
        // One byte back is still inside the call, which is what `addr2line` needs.
        f.write_str(&loader::describe(self.return_address.wrapping_sub(1)))
    }
}
