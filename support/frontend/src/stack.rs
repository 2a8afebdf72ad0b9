//! Whether a call of one of the program's functions is still under way. Stack pointers alone do not say, since a thread
//! may switch between the stacks of fibers.

use std::ffi::{c_int, c_void};

/// A call that is waiting to return.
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
pub enum Fate {
    /// It is among the callers.
    Running,
    /// Its caller is, at the same call, but that has led to code which starts here. This is another function, or a part
    /// that the compiler has split off.
    Replaced(usize),
    /// It was on this stack, and is no more.
    Returned,
    /// It is on another stack.
    Unknown,
}

impl Activation {
    /// The innermost call that is to go on at `return_address`. `None` if its function has no unwind table.
    pub fn containing(return_address: usize) -> Option<Self> {
        let (mut caller, mut last) = (None, Frame::default());
        walk(&mut |frame| {
            caller = caller.or((last.return_address == return_address).then_some(frame));
            last = frame;
        });
        Some(Self { function: function_of(return_address), caller: caller?, stack: last.stack_pointer })
    }

    /// Where its code starts.
    pub fn function(self) -> usize {
        self.function
    }

    /// Unwinds the stack, which takes microseconds.
    pub fn fate(self) -> Fate {
        let (mut callee, mut last) = (None, Frame::default());
        walk(&mut |frame| {
            callee = callee.or((frame == self.caller).then_some(last.return_address));
            last = frame;
        });
        match callee.map(function_of) {
            Some(function) if function == self.function => Fate::Running,
            Some(other) => Fate::Replaced(other),
            None if last.stack_pointer == self.stack => Fate::Returned,
            None => Fate::Unknown,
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
    // SAFETY: `step` expects this very type of argument.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}
