//! The entry points of LLVM's device runtime for GPUs that flang 22's CPU images call. libomp has none of them.
//!
//! They are exported because an image is linked against this library, and may have no undefined symbols.

use super::export::entry_points;
use crate::flang::{Sharers, run_loop, run_parallel};
use crate::host::libomp::Ident;
use std::ffi::c_void;

/// One iteration of a loop, counted from 0.
type Body<Count> = unsafe extern "C" fn(Count, *mut c_void);

/// # Safety
/// `body` must take `data`, and any number below `count`.
#[inline]
unsafe fn share<Count: Into<u64> + TryFrom<u64>>(sharers: Sharers, body: Body<Count>, data: *mut c_void, count: Count) {
    run_loop(sharers, count.into(), |iteration| {
        if let Ok(iteration) = iteration.try_into() {
            // SAFETY: the caller vouches for the body.
            unsafe { body(iteration, data) }
        }
    });
}

entry_points! {
    // -1 lets this thread run the kernel's code. A GPU holds its other threads back here.
    fn __kmpc_target_init(_: *const c_void, _: *const c_void) -> i32 {
        -1
    }

    fn __kmpc_target_deinit() {}

    // `proc_bind` arrives through libomp, the wrapper is null, and `num_threads` is never strict.
    fn __kmpc_parallel_60(
        location: *const Ident,
        _thread: i32,
        condition: i32,
        num_threads: i32,
        _proc_bind: i32,
        function: usize,
        _wrapper: usize,
        arguments: *const usize,
        count: usize,
    ) {
        let threads = if condition == 0 { Some(1) } else { u32::try_from(num_threads).ok().filter(|&count| count > 0) };
        // SAFETY: the ABI.
        unsafe { run_parallel(location, threads, function, frontend::abi::slice(arguments, count)) }
    }
}

/// The further arguments add nothing: the number of threads, chunk sizes that are always 0, and a promise that there is
/// a thread for each iteration.
macro_rules! loops {
    ($($name:ident: $count:ty, $sharers:ident;)*) => {
        entry_points! {$(
            fn $name(_: *const Ident, body: Body<$count>, data: *mut c_void, count: $count) {
                // SAFETY: the ABI.
                unsafe { share(Sharers::$sharers, body, data, count) }
            }
        )*}
    };
}

loops! {
    __kmpc_for_static_loop_4u: u32, Threads;
    __kmpc_for_static_loop_8u: u64, Threads;
    __kmpc_distribute_static_loop_4u: u32, Teams;
    __kmpc_distribute_static_loop_8u: u64, Teams;
    __kmpc_distribute_for_static_loop_4u: u32, ThreadsOfAllTeams;
    __kmpc_distribute_for_static_loop_8u: u64, ThreadsOfAllTeams;
}
