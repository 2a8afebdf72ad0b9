//! The calls that stop the program. The protocol has no way to refuse one, so its kernel would wait for ever.

use crate::opcode::Opcode;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// Each continues "a kernel on this device".
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "made a remote call for {0}, which this runtime does not serve; \
         remove the call, or serve it with __tgt_register_rpc_callback"
    )]
    Unserved(Opcode),

    #[error("made a remote call with opcode {:#010x}, for which the program's callback gave status {status:#x}", .opcode.0)]
    Callback { opcode: Opcode, status: u32 },

    #[error("called printf with {0}, which the host cannot do for a GPU; take it out of the format")]
    Conversion(String),

    #[error("called printf with a format that skips an argument; use every position from 1$ to the last")]
    SkippedArgument,

    #[error("passed a null pointer as the {0} of a remote call")]
    Null(&'static str),

    #[error("asked to read {0} bytes from a stream, and the host has no memory for that; read less at a time")]
    ReadSize(usize),
}
