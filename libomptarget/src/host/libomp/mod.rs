//! LLVM's libomp as the host runtime.

mod exit_guard;
pub(crate) mod fork;
pub(crate) mod group_memory;
mod last_tasks;
mod member;
mod ompt;
mod runtime;
mod shortcuts;
mod symbols;
mod team;
mod threads;
pub(crate) mod unfinished_tasks;

pub(crate) use last_tasks::finish_tasks_at_exit;
pub(crate) use member::Member;
pub(crate) use runtime::wait_for;
pub(crate) use shortcuts::{give_up_for_tool, loop_imports};
pub(super) use symbols::get;
pub(crate) use symbols::{Dependence, Ident};
pub(crate) use team::get_num_threads;
pub(crate) use threads::{Reduce, Threads};
