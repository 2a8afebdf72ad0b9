//! LLVM's libomp as the host runtime.

mod exit_guard;
pub(crate) mod group_memory;
mod ompt;
mod runtime;
mod symbols;
mod team;

pub(crate) use runtime::wait_for;
pub(super) use symbols::get;
pub(crate) use symbols::{Dependence, Ident};
