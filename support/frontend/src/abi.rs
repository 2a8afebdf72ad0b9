//! Defines C entry points that have a symbol version, and know where they were called from, and reads their
//! arguments.

use std::ffi::{CStr, c_char};

/// The stack pointer on entry to the runtime. It is valid until that entry point returns.
///
/// It travels in a floating-point register, which leaves the C arguments where the caller put them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Caller(f64);

impl Caller {
    /// The address of the stack slot that holds the return address.
    #[inline]
    pub fn stack_pointer(self) -> usize {
        self.0.to_bits() as usize
    }

    /// The address in the program that the entry point returns to.
    #[inline]
    pub fn return_address(self) -> usize {
        // SAFETY: only an entry point gets a caller, and its return address is there while it runs.
        unsafe { *std::ptr::with_exposed_provenance(self.stack_pointer()) }
    }

    /// The `int` arguments after the sixth, for a variadic entry point.
    ///
    /// # Safety
    /// No more may be taken than the caller passed.
    #[inline]
    pub unsafe fn stack_integers(self) -> impl Iterator<Item = i32> {
        // SAFETY: each argument has an 8-byte slot above the return address.
        (1..).map(move |slot| unsafe { *std::ptr::with_exposed_provenance(self.stack_pointer() + 8 * slot) })
    }
}

/// Defines entry points under one symbol version, which the library's version script must list.
///
/// Each may name a [`Caller`] in brackets before its arguments, none of which may be floating-point. `also "V"` gives
/// one a second version, for programs that were linked against another library's definition.
#[macro_export]
macro_rules! entry_points {
    (version $default:literal; $(
        $(also $version:literal)?
        fn $name:ident $([$caller:ident])? ($($argument:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {$(
        // SAFETY: it changes only a scratch register, and jumps to a function that takes the same arguments.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            unsafe extern "C" fn body($($caller: $crate::abi::Caller,)? $($argument: $type),*) $(-> $result)? $body
            std::arch::naked_asm!(
                concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@", $default),
                $(
                    concat!(".globl offload_alias_", stringify!($name)),
                    concat!(".type offload_alias_", stringify!($name), ", @function"),
                    concat!(".symver offload_alias_", stringify!($name), ", ", stringify!($name), "@", $version),
                    concat!("offload_alias_", stringify!($name), ":"),
                )?
                "movq xmm0, rsp",
                "jmp {}",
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
