//! An interpreter of PTX, NVIDIA's virtual instruction set. It is for tests, and knows nothing of the driver's API.
//!
//! 1. [`Program::link`] reads the declarations of some PTX texts, and resolves their symbols.
//! 2. [`Module::load`] gives the program's variables memory on a [`Device`], which the embedder implements.
//! 3. [`Module::launch`] runs a kernel on the calling thread, to its end or its first [`Fault`].
//!
//! A function's body is decoded at its first call. An instruction is then dispatched once for a whole warp, and a value
//! that is the same in all lanes is computed once. All types are `Send` and `Sync`, and launches may run side by side.

mod arithmetic;
mod code;
mod decode;
mod device;
mod execute;
mod fault;
mod global;
mod heap;
mod launch;
mod module;
mod program;
mod syntax;

pub use device::{Device, Span};
pub use fault::{Fault, FaultKind};
pub use heap::Heap;
pub use launch::{Launch, Statistics};
pub use module::{LoadError, Module};
pub use program::{Header, Kernel, KernelId, LinkError, Program, Variable, VariableId};
