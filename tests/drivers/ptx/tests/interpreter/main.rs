//! Each rule of the interpreter, on small kernels that are written by hand.

mod arithmetic;
mod calls;
mod grids;
mod linking;
mod memory;
mod support;
mod warps;
