//! Finds the program's own calls on a thread's stack.

use frontend::system_code::{has_name, is_host_openmp, is_system_library};
use frontend::{loader, stack};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow;

/// How far a walk follows a recursion, in search of the call that began it.
const MOST_FRAMES: usize = 4096;
/// This project's runtime has all these names, and LLVM's two of them.
const RUNTIMES: [&str; 4] = ["/libomptarget.so", "/libLLVMOffload.so", "/liboffload.so", "/libacctarget.so"];

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Stack {
    /// From the innermost outwards, with no function twice.
    pub(super) return_addresses: Vec<usize>,
    /// The loader's, since a closed library's addresses can be another's.
    generation: u64,
}

/// Whose code a call returns to.
#[derive(Clone, Copy)]
enum Code {
    /// With the start of its function.
    Program(usize),
    HostOpenMp,
    System,
}

impl Code {
    #[cold]
    fn at(return_address: usize) -> Self {
        match loader::object_at(return_address.wrapping_sub(1)) {
            Some(object) if is_host_openmp(&object) => Self::HostOpenMp,
            Some(object) if !is_system_library(&object) && !has_name(&object, &RUNTIMES) => {
                Self::Program(stack::function_of(return_address))
            }
            _ => Self::System,
        }
    }
}

/// One thread's. A walk allocates nothing once it has seen the same calls.
#[derive(Default)]
pub(crate) struct Walker {
    code: FxHashMap<usize, Code>,
    stack: Stack,
    /// One for each of the stack's addresses.
    functions: Vec<usize>,
}

impl Walker {
    /// It has the innermost frame, and up to `depth` more.
    pub(super) fn walk(&mut self, depth: usize) -> &Stack {
        let Self { code, stack: Stack { return_addresses, generation }, functions } = self;
        let now = loader::generation(Code::at as fn(usize) -> Code as usize);
        if std::mem::replace(generation, now) != now {
            code.clear();
        }
        return_addresses.clear();
        functions.clear();
        let mut frames = 0;
        stack::for_each_return_address(|address| {
            match *code.entry(address).or_insert_with(|| Code::at(address)) {
                Code::Program(function) => match functions.iter().position(|&inner| inner == function) {
                    // Only a recursion's innermost call is kept, or each level and branch would be a path.
                    Some(inner) => {
                        functions.truncate(inner + 1);
                        return_addresses.truncate(inner + 1);
                    }
                    None if functions.len() > depth => return ControlFlow::Break(()),
                    None => {
                        functions.push(function);
                        return_addresses.push(address);
                    }
                },
                // Beyond a parallel region or a task are only the calls of whichever thread happens to run it.
                Code::HostOpenMp if !functions.is_empty() => return ControlFlow::Break(()),
                Code::HostOpenMp | Code::System => {}
            }
            frames += 1;
            if frames < MOST_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        &self.stack
    }
}
