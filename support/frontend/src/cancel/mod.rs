//! Keeps a shared library's own calls to the C library from being cancellation points.
//!
//! The linker sends each such call, the standard library's too, through a wrapper that postpones cancellation. For
//! that, the library includes `points.rs` twice: in its code as
//! [`wrap_cancellation_points`](crate::wrap_cancellation_points), and in its build script to pass `--wrap` for each name.
//! Calls to tools, drivers and kernels need [`postpone`] around them.

pub use host_process::cancel::{Postponed, postpone, postpone_if_threaded};

/// Defines the wrappers that the linker's `--wrap` asks for, hidden from other libraries.
#[macro_export]
macro_rules! wrap_cancellation_points {
    ($($name:ident)*) => {$(
        mod $name {
            unsafe extern "C" {
                #[link_name = concat!("__real_", stringify!($name))]
                fn real(first: usize, ...) -> usize;
            }

            unsafe extern "C" fn wrapper(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                let _postponed = $crate::cancel::postpone();
                // SAFETY: each function takes at most six integers or pointers, which are passed on as they came.
                unsafe { real(a, b, c, d, e, f) }
            }

            // In a section of its own, so that the linker drops it if nothing calls the function.
            std::arch::global_asm!(
                concat!(".pushsection .text.__wrap_", stringify!($name), ", \"ax\", @progbits"),
                concat!(".globl __wrap_", stringify!($name)),
                concat!(".hidden __wrap_", stringify!($name)),
                concat!(".type __wrap_", stringify!($name), ", @function"),
                concat!("__wrap_", stringify!($name), ":"),
                $crate::abi::tail_call_asm!(),
                ".popsection",
                sym wrapper,
            );
        }
    )*};
}
