//! Finds out by unwinding whether a call of one of the program's functions has returned. Stack pointers alone do not
//! say, since a thread may switch between the stacks of fibers.

use std::ffi::{c_int, c_void};

/// A stack frame.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
struct Frame {
    return_address: usize,
    stack_pointer: usize,
}

/// One call of a function.
#[derive(Clone, Copy)]
pub struct Activation {
    /// Where its code starts.
    function: usize,
    caller: Frame,
    /// The outermost frame's stack pointer, which tells its stack from any other.
    stack: usize,
}

/// What the current stack shows of an [`Activation`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallState {
    /// It is among the callers.
    Running,
    /// Its caller is still at the same call, but the callee's code starts at this address. That is another function, or
    /// a part of this one that the compiler has split off.
    Replaced(usize),
    /// It was on this stack, and has returned.
    Returned,
    /// It is on another stack.
    Unknown,
}

impl Activation {
    /// The innermost call whose code resumes at `return_address`. `None` if its function has no unwind table.
    pub fn containing(return_address: usize) -> Option<Self> {
        let (mut caller, mut last) = (None, Frame::default());
        walk(&mut |frame| {
            if caller.is_none() && last.return_address == return_address {
                caller = Some(frame);
            }
            last = frame;
        });
        Some(Self { function: function_of(return_address), caller: caller?, stack: last.stack_pointer })
    }

    /// Where its code starts.
    pub fn function(self) -> usize {
        self.function
    }

    /// Unwinds the stack, which takes microseconds.
    pub fn state(self) -> CallState {
        let (mut callee, mut last) = (None, Frame::default());
        walk(&mut |frame| {
            if callee.is_none() && frame == self.caller {
                callee = Some(last.return_address);
            }
            last = frame;
        });
        match callee.map(function_of) {
            Some(function) if function == self.function => CallState::Running,
            Some(other) => CallState::Replaced(other),
            None if last.stack_pointer == self.stack => CallState::Returned,
            None => CallState::Unknown,
        }
    }
}

/// The start of the code that a call returns to, or 0 if that has no unwind table.
pub fn function_of(return_address: usize) -> usize {
    unsafe extern "C" {
        safe fn _Unwind_FindEnclosingFunction(return_address: usize) -> usize;
    }
    _Unwind_FindEnclosingFunction(return_address)
}

/// From the innermost frame outwards.
fn walk(mut visit: &mut dyn FnMut(Frame)) {
    type Step = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: Step, argument: *mut c_void) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }
    unsafe extern "C" fn step(context: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a live context, and `visit` is the reference passed below.
        unsafe {
            let frame = Frame { return_address: _Unwind_GetIP(context), stack_pointer: _Unwind_GetCFA(context) };
            (*visit.cast::<&mut dyn FnMut(Frame)>())(frame);
        }
        0
    }
    // SAFETY: `step` expects this type of argument.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}
