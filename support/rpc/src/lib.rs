//! A server for LLVM's RPC, through which a GPU kernel prints, uses files, allocates, exits and calls host functions.
//!
//! An image's client and the server share an array of *ports* in pinned memory. A warp takes a free port, writes an opcode
//! and the mask of its active lanes there, and then the two sides pass the port back and forth, with one 64-byte packet for
//! each lane. Each call is an `async` function that is polled whenever its port is on the server's side. So one thread
//! serves many warps at once, and never waits for one, which may have faulted.
//!
//! # Reading order
//!
//! A module uses only those that come before it here.
//!
//! | Modules | Job |
//! |---|---|
//! | `opcode`, `error` | The operations, and those that stop the program |
//! | `ports`, `port` | The shared memory, and the server's side of one call |
//! | `usage`, `client` | Whether an image's code uses its client, and how each LLVM lays that out |
//! | `format`, `printf`, `stdio`, `heap`, `callbacks`, `call` | What each operation does |
//! | `channel`, `server` | One image's calls, and the thread that polls them |
//! | `connection` | What a front end uses |

mod call;
mod callbacks;
mod channel;
mod client;
mod connection;
mod error;
mod format;
mod heap;
mod opcode;
mod port;
mod ports;
mod printf;
mod server;
mod stdio;
mod usage;

pub use callbacks::{Callback, register_callback};
pub use connection::{Connection, Serving, wait_if_ending};
