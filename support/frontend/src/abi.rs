//! Defines C entry points that have a symbol version and know their caller, and reads their arguments.

pub use host_process::arch::Caller;
#[doc(hidden)]
pub use host_process::arch::{tail_call_asm, tail_call_with_caller_asm};

use std::ffi::{CStr, c_char};

/// Defines entry points under one symbol version, which the library's version script must list.
///
/// Each may name a [`Caller`] in brackets before its arguments, none of which may be floating-point. `also "V"` gives
/// one a further version, for programs that were linked against another library's definition.
#[macro_export]
macro_rules! entry_points {
    (version $default:literal; $(
        $(also $version:literal)*
        fn $name:ident $([$caller:ident])? ($($argument:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {$(
        // SAFETY: it changes only scratch registers, and jumps to a function that takes the same arguments.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            unsafe extern "C" fn body($($caller: $crate::abi::Caller,)? $($argument: $type),*) $(-> $result)? {
                let _entered = $crate::plugin::Entered::now();
                $body
            }
            std::arch::naked_asm!(
                concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@", $default),
                $(
                    concat!(".globl offload_alias_", stringify!($name), $version),
                    concat!(".type offload_alias_", stringify!($name), $version, ", @function"),
                    concat!(".symver offload_alias_", stringify!($name), $version, ", ", stringify!($name), "@", $version),
                    concat!("offload_alias_", stringify!($name), $version, ":"),
                )*
                $crate::abi::tail_call_with_caller_asm!(),
                sym body,
            )
        }
    )*};
}

/// A C array, which may be null.
///
/// # Safety
/// Unless `len` is 0 or `start` is null, it must point at `len` values that last for `'a`.
#[inline]
pub unsafe fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if len == 0 || start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

/// A C string, which may be null.
///
/// # Safety
/// Unless it is null, `text` must be a C string that lasts for `'a`.
#[inline]
pub unsafe fn string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// The value of the program's pointer at `address`, which may be in a packed struct.
///
/// # Safety
/// There must be eight readable bytes at `address`.
#[inline]
pub unsafe fn read_pointer(address: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_unaligned() }
}
