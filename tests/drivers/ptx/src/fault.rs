//! Why a kernel stopped early.

use thiserror::Error;

/// What went wrong.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum FaultKind {
    /// An access outside the memory that the thread may use, or a `free` of what `malloc` did not give.
    #[error("illegal address {0:#x}")]
    IllegalAddress(u64),
    /// An access at an address that is no multiple of its size.
    #[error("misaligned address {0:#x}")]
    MisalignedAddress(u64),
    /// A call of something that is not a function of the module.
    #[error("call of {0:#x}, which is not a function")]
    IllegalInstructionPointer(u64),
    /// The instruction `trap` or `brkpt`, or a barrier with impossible operands.
    #[error("trap")]
    Trap,
    /// A call of `__assertfail`, with the line that CUDA prints for it, less the newline. It has not been printed.
    #[error("{0}")]
    Assertion(String),
    /// Recursion or `alloca` went past the stack's limit.
    #[error("stack overflow")]
    StackOverflow,
    /// All threads of a block wait, at barriers that cannot complete. The text says who waits for what.
    #[error("deadlock: {0}")]
    Deadlock(String),
    /// A statement that the interpreter cannot read or does not implement, or that names an undefined symbol.
    #[error("unknown instruction: {0}")]
    UnknownInstruction(String),
    /// The launch used up its budget of instructions.
    #[error("over the budget of instructions")]
    OverBudget,
    /// The device asked to stop.
    #[error("cancelled")]
    Cancelled,
}

/// A fault and its place.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error(
    "{kind}, in kernel {kernel}, block {block:?}, thread {thread:?}, function {function}, \
     line {line} of PTX text {text}: {statement}"
)]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The kernel that was launched.
    pub kernel: String,
    /// The function that was running, which may be the kernel.
    pub function: String,
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in the block.
    pub thread: [u32; 3],
    /// Which of the linked texts has the function, from 0.
    pub text: usize,
    /// The line in that text, from 1.
    pub line: usize,
    /// That line.
    pub statement: String,
}
