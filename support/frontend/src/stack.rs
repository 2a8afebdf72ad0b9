//! Finds out by unwinding whether a call of one of the program's functions has returned. Stack pointers alone do not
//! say, since a thread may switch between the stacks of fibers. Unwinding also gives a caller's registers.

use host_process::arch::{DWARF_PRESERVED_REGISTERS, DWARF_STACK_POINTER};
use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;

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

/// What a function that is among the callers will find in its frame when its call returns.
pub struct CallerFrame {
    preserved: [usize; DWARF_PRESERVED_REGISTERS.len()],
    stack_pointer: usize,
    canonical_address: usize,
}

impl CallerFrame {
    /// That of the innermost call whose code resumes at `return_address`. `None` if its function has no unwind table.
    pub fn resuming_at(return_address: usize) -> Option<Self> {
        let (mut own, mut found) = (None, None);
        unwind(&mut |context| {
            let frame = context.frame();
            if let Some((preserved, stack_pointer)) = own {
                found = Some(Self { preserved, stack_pointer, canonical_address: frame.stack_pointer });
                return ControlFlow::Break(());
            }
            if frame.return_address == return_address {
                own = Some((context.preserved_registers(), frame.stack_pointer));
            }
            ControlFlow::Continue(())
        });
        found
    }

    /// The frame that has `address`, if that is on this thread's stack, and where its code resumes.
    pub fn holding(address: usize) -> Option<(Self, usize)> {
        let (mut inner, mut found) = (None::<(_, Frame)>, None);
        unwind(&mut |context| {
            let frame = context.frame();
            if let Some((preserved, own)) = inner
                && (own.stack_pointer..frame.stack_pointer).contains(&address)
            {
                let (stack_pointer, canonical_address) = (own.stack_pointer, frame.stack_pointer);
                found = Some((Self { preserved, stack_pointer, canonical_address }, own.return_address));
                return ControlFlow::Break(());
            }
            inner = Some((context.preserved_registers(), frame));
            ControlFlow::Continue(())
        });
        found
    }

    /// From its stack pointer to its canonical address.
    pub fn addresses(&self) -> std::ops::Range<usize> {
        self.stack_pointer..self.canonical_address
    }

    /// Whether the register with DWARF's `number` is one of those that a frame has.
    pub fn has_register(number: u16) -> bool {
        number == DWARF_STACK_POINTER || DWARF_PRESERVED_REGISTERS.contains(&number)
    }

    /// The value of such a register.
    pub fn register(&self, number: u16) -> Option<usize> {
        let index = DWARF_PRESERVED_REGISTERS.iter().position(|&preserved| preserved == number);
        index.map(|index| self.preserved[index]).or((number == DWARF_STACK_POINTER).then_some(self.stack_pointer))
    }

    /// DWARF's canonical frame address: the stack pointer before the function was called.
    pub fn canonical_address(&self) -> usize {
        self.canonical_address
    }
}

/// Where each of this thread's calls returns to, from the innermost outwards.
pub fn return_addresses() -> Vec<usize> {
    let mut addresses = Vec::new();
    walk(&mut |frame| addresses.push(frame.return_address));
    addresses
}

/// Gives `visit` each of [`return_addresses`], until it breaks. It allocates nothing.
pub fn for_each_return_address(mut visit: impl FnMut(usize) -> ControlFlow<()>) {
    unwind(&mut |context| visit(context.frame().return_address));
}

/// Whether one of the innermost `depth` calls on this thread is of a function that starts at one of these addresses.
/// It allocates nothing.
pub fn is_inside_any(functions: &[usize], mut depth: usize) -> bool {
    let mut is_inside = false;
    unwind(&mut |context| {
        (is_inside, depth) = (functions.contains(&function_of(context.frame().return_address)), depth - 1);
        if is_inside || depth == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    is_inside
}

/// From the innermost frame outwards.
fn walk(visit: &mut dyn FnMut(Frame)) {
    unwind(&mut |context| {
        visit(context.frame());
        ControlFlow::Continue(())
    });
}

/// The unwinder's state for one frame, while it is at that frame.
struct Context(*mut c_void);

unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, argument: *mut c_void)
    -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

impl Context {
    fn frame(&self) -> Frame {
        // SAFETY: the context is live.
        unsafe { Frame { return_address: _Unwind_GetIP(self.0), stack_pointer: _Unwind_GetCFA(self.0) } }
    }

    fn preserved_registers(&self) -> [usize; DWARF_PRESERVED_REGISTERS.len()] {
        // SAFETY: the context is live, and the unwinder saves each of these registers as it starts.
        DWARF_PRESERVED_REGISTERS.map(|number| unsafe { _Unwind_GetGR(self.0, number.into()) })
    }
}

type Visit<'a> = &'a mut dyn FnMut(&Context) -> ControlFlow<()>;

fn unwind(mut visit: Visit<'_>) {
    unsafe extern "C" fn step(context: *mut c_void, visit: *mut c_void) -> c_int {
        const END_OF_STACK: c_int = 5;
        // SAFETY: `visit` is the reference passed below.
        let flow = unsafe { (*visit.cast::<Visit<'_>>())(&Context(context)) };
        if flow.is_break() { END_OF_STACK } else { 0 }
    }
    // SAFETY: `step` expects this type of argument.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}
