//! The C types and constants of `omp-tools.h` that this front end uses.
//!
//! Callbacks have safe function types: by registering one, a tool promises that it can be called as specified.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

/// `ompt_data_t` and `ompt_id_t`: a word that the tool may write through a pointer.
#[repr(transparent)]
pub(crate) struct Word(AtomicU64);

impl Word {
    /// Zero.
    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }
}

/// Where an entry point writes a pointer to a word.
pub(crate) type WordSlot = *mut *const Word;

pub(crate) const START_TOOL: &CStr = c"ompt_start_tool";

pub(crate) type StartTool = extern "C" fn(version: c_uint, runtime: *const c_char) -> *mut StartResult;
pub(crate) type Initialize = extern "C" fn(lookup: Lookup, host: c_int, data: *mut u64) -> c_int;
pub(crate) type Finalize = extern "C" fn(data: *mut u64);
pub(crate) type Lookup = unsafe extern "C" fn(name: *const c_char) -> usize;
pub(crate) type SetCallback = unsafe extern "C" fn(event: c_uint, callback: usize) -> SetResult;
pub(crate) type GetTaskInfo =
    unsafe extern "C" fn(c_int, *mut c_int, WordSlot, *mut c_void, WordSlot, *mut c_int) -> c_int;
pub(crate) type GetParallelInfo = unsafe extern "C" fn(c_int, WordSlot, *mut c_int) -> c_int;
pub(crate) type TaskCreate = extern "C" fn(*const Word, *const c_void, *const Word, c_int, c_int, usize);

/// `ompt_start_tool_result_t`.
#[repr(C)]
pub(crate) struct StartResult {
    pub(crate) initialize: Option<Initialize>,
    pub(crate) finalize: Option<Finalize>,
    pub(crate) data: u64,
}

impl StartResult {
    /// One for the host runtime to keep.
    pub(crate) fn leak(initialize: Initialize, finalize: Option<Finalize>) -> *mut Self {
        Box::into_raw(Box::new(Self { initialize: Some(initialize), finalize, data: 0 }))
    }
}

/// Looks an entry point up.
///
/// # Safety
/// `F` must be the pointer type of the function called `name`.
pub(crate) unsafe fn entry_point<F: Copy>(lookup: Lookup, name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe { frontend::loader::function_at(lookup(name.as_ptr())) }
}

/// `ompt_set_result_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct SetResult(c_int);

impl SetResult {
    pub(crate) const ERROR: Self = Self(0);
    pub(crate) const NEVER: Self = Self(1);
    pub(crate) const SOMETIMES: Self = Self(3);
    pub(crate) const ALWAYS: Self = Self(5);
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub(crate) enum Endpoint {
    Begin = 1,
    End = 2,
    BeginEnd = 3,
}

/// `ompt_target_data_op_t`, without the flag for its `_async` forms.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub(crate) enum DataOperation {
    Allocate = 1,
    ToDevice = 2,
    FromDevice = 3,
    Delete = 4,
    Associate = 5,
    Disassociate = 6,
    // The rest are from OpenMP 6.0.
    Transfer = 7,
    Memset = 8,
    TransferRectangle = 9,
}

impl DataOperation {
    pub(crate) fn is_copy(self) -> bool {
        matches!(self, Self::ToDevice | Self::FromDevice | Self::Transfer | Self::TransferRectangle)
    }
}

pub(crate) const ASYNC_OPERATION: c_int = 16;

/// Bits of `ompt_task_flag_t`.
pub(crate) const EXPLICIT_TASK: c_int = 0x4;
pub(crate) const TARGET_TASK: c_int = 0x8;
pub(crate) const NOWAIT_REGION: c_int = 8;

/// The `ompt_native_mon_flag_t` that have records.
pub(crate) const EXPLICIT_MOTION: u32 = 0x1;
pub(crate) const IMPLICIT_MOTION: u32 = 0x2;
pub(crate) const KERNEL_EXECUTION: u32 = 0x8;

/// An `ompt_callbacks_t`, whose callback has the type `F`.
#[derive(Clone, Copy)]
pub(crate) struct Event<F>(pub(crate) c_uint, PhantomData<F>);

/// Events are numbered from 1 to this.
pub(crate) const LAST_EVENT: c_uint = 37;

macro_rules! events {
    ($($name:ident = $id:literal: ($($argument:ty),*);)*) => {
        $(pub(crate) const $name: Event<extern "C" fn($($argument),*)> = Event($id, PhantomData);)*
    };
}

events! {
    TASK_CREATE = 5: (*const Word, *const c_void, *const Word, c_int, c_int, usize);
    TARGET = 8: (c_int, Endpoint, c_int, *const Word, u64, usize);
    DATA_OP = 9: (u64, u64, c_int, usize, c_int, usize, c_int, usize, usize);
    SUBMIT = 10: (u64, u64, c_uint);
    DEVICE_INITIALIZE = 12: (c_int, *const c_char, *const c_void, Lookup, *const c_char);
    DEVICE_FINALIZE = 13: (c_int);
    DEVICE_LOAD = 14: (c_int, *const c_char, i64, usize, usize, usize, usize, u64);
    DEVICE_UNLOAD = 15: (c_int, u64);
    MAP = 22: (u64, c_uint, *const usize, *const usize, *const usize, *const c_uint, usize);
    TARGET_EMI = 33: (c_int, Endpoint, c_int, *const Word, *const Word, *const Word, usize);
    DATA_OP_EMI = 34: (Endpoint, *const Word, *const Word, *const Word, c_int, usize, c_int, usize, c_int, usize, usize);
    SUBMIT_EMI = 35: (Endpoint, *const Word, *const Word, c_uint);
    MAP_EMI = 36: (*const Word, c_uint, *const usize, *const usize, *const usize, *const c_uint, usize);
}

/// The host runtime raises it for `omp_control_tool`, and not for any construct.
pub(crate) const CONTROL_TOOL: c_uint = 11;

/// The events that this library raises. The rest are the host runtime's.
pub(crate) const TARGET_EVENTS: [c_uint; 12] = [
    TARGET.0,
    DATA_OP.0,
    SUBMIT.0,
    DEVICE_INITIALIZE.0,
    DEVICE_FINALIZE.0,
    DEVICE_LOAD.0,
    DEVICE_UNLOAD.0,
    MAP.0,
    TARGET_EMI.0,
    DATA_OP_EMI.0,
    SUBMIT_EMI.0,
    MAP_EMI.0,
];

/// Those of them that LLVM never raises.
pub(crate) const NOT_IN_LLVM: [c_uint; 3] = [DEVICE_UNLOAD.0, MAP.0, MAP_EMI.0];

/// Gives the address of the function that `$name` names, from a list of names and functions.
macro_rules! look_up {
    ($name:expr, { $($known:literal => $function:expr,)* }) => {
        match $name {
            $($known => Some($function as *const () as usize),)*
            _ => None,
        }
    };
}
pub(crate) use look_up;

/// # Safety
/// `name` must be null or a C string that lasts for `'a`.
pub(crate) unsafe fn name_at<'a>(name: *const c_char) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    unsafe { frontend::abi::string(name) }.unwrap_or_default().to_bytes()
}
