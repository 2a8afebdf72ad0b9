//! The helper process of an isolated device, which loads images and runs kernels where the program's addresses are not
//! mapped.
//!
//! The core starts a [`Helper`] and sends it requests through the [`protocol`]. The `offload-isolated` binary calls
//! [`serve`].

mod client;
#[cfg(feature = "decoder")]
pub mod decode;
mod helper;
pub mod protocol;

pub use client::{Crash, Helper};
pub use helper::{Decoder, Instruction, Registers, serve};
