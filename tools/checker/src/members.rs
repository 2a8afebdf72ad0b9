//! Names the member that a byte of mapped data belongs to.

use crate::finding::Problem;
use frontend::system_code::is_system_library;
use frontend::{loader, stack};

/// A pointer in mapped data, which a problem's message calls "the pointer".
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) data_bytes: usize,
    pub(crate) offset: usize,
}

/// Adds that pointer's name, if the calls on this thread's stack have the variable in sight. No lock may be held.
pub(crate) fn name_pointer(mut problem: Problem) -> Problem {
    let name = problem.member.zip(problem.variable.as_deref()).and_then(|(Member { data_bytes, offset }, data)| {
        let calls = stack::return_addresses().into_iter().map(|address| address.saturating_sub(1));
        let mut own = calls.filter(|&call| loader::object_at(call).is_some_and(|object| !is_system_library(&object)));
        own.find_map(|call| gcc_abi::names::pointer_in(data, data_bytes, offset, call))
    });
    if let Some(name) = name {
        problem.message = problem.message.replacen("the pointer", &format!("the pointer '{name}'"), 1);
    }
    problem
}
