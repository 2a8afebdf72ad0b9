//! The C interface: entry points that decode their arguments, call, and encode the result.
//!
//! Each compiler's own entry points and data layouts are in a folder of their own. The rest are the routines that
//! OpenMP specifies, which any compiler's programs call.
//!
//! Every entry point takes its caller's word that the arguments are as the compiler or the specification lays down.
//! That is "the ABI" in the safety notes here.

mod clang;
mod export;
mod flang;
mod gcc;
mod handover;
mod interop;
mod routines;
