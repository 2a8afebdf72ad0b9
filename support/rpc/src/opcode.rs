//! The operations and their numbers, which are the same from LLVM 20 to 23.

use std::fmt;

/// Its top byte says which library defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Opcode(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Nothing,
    Exit,
    Abort,
    HostCall,
    Malloc,
    Free,
    Printf(Destination, Packing),
    Write(Destination),
    Puts,
    Fread,
    Fgets,
    Fopen,
    Fclose,
    Feof,
    Ferror,
    Clearerr,
    Fseek,
    Ftell,
    Fflush,
    Ungetc,
    Remove,
    Rename,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Stdout,
    Stderr,
    /// The call's first packet names it.
    Stream,
}

/// How a GPU lays out variadic arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    /// NVIDIA's: each at a multiple of its size.
    Aligned,
    /// AMD's: with no padding.
    Packed,
}

impl Opcode {
    fn parts(self) -> (u8, u32) {
        ((self.0 >> 24) as u8, self.0 & 0xff_ffff)
    }

    pub(crate) fn operation(self) -> Option<Operation> {
        use {Destination::*, Operation::*, Packing::*};
        Some(match self.parts() {
            (b'c', 0) => Nothing,
            (b'c', 1) => Exit,
            (b'c', 2) => Write(Stdout),
            (b'c', 3) => Write(Stderr),
            (b'c', 4) => Write(Stream),
            (b'c', 5) => Puts,
            (b'c', 6) => Fread,
            (b'c', 7) => Fgets,
            (b'c', 8) => Fopen,
            (b'c', 9) => Fclose,
            (b'c', 10) => Malloc,
            (b'c', 11) => Free,
            (b'c', 12) | (b'o', 0) => HostCall,
            (b'c', 13) => Abort,
            (b'c', 14) => Feof,
            (b'c', 15) => Ferror,
            (b'c', 16) => Clearerr,
            (b'c', 17) => Fseek,
            (b'c', 18) => Ftell,
            (b'c', 19) => Fflush,
            (b'c', 20) => Ungetc,
            (b'c', 21) => Printf(Stdout, Aligned),
            (b'c', 22) => Printf(Stderr, Aligned),
            (b'c', 23) => Printf(Stream, Aligned),
            (b'c', 24) => Printf(Stdout, Packed),
            (b'c', 25) => Printf(Stderr, Packed),
            (b'c', 26) => Printf(Stream, Packed),
            (b'c', 27) => Remove,
            (b'c', 28) => Rename,
            (b'c', 29) => System,
            _ => return None,
        })
    }

    /// Whether the client is known to wait for the server's last word, so that its kernel cannot end before the call does.
    pub(crate) fn ends_with_reply(self) -> bool {
        use Operation::{Abort, Exit, Free, Nothing};
        !matches!(self.operation(), None | Some(Nothing | Exit | Abort | Free))
    }
}

/// For one that is not served.
impl fmt::Display for Opcode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.parts() {
            (b'c', 0x8000) => "LIBC_TEST_INCREMENT",
            (b'c', 0x8001) => "LIBC_TEST_INTERFACE",
            (b'c', 0x8002) => "LIBC_TEST_STREAM",
            (b'c', _) => "an operation of a C library newer than LLVM 23's",
            (b'o', _) => "an operation of a device runtime newer than LLVM 23's",
            (b'f', _) => "Fortran I/O from flang's runtime",
            _ => "an operation that LLVM does not define",
        };
        write!(formatter, "{name} (opcode {:#010x})", self.0)
    }
}
