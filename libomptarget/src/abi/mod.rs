//! The C interface: clang's data layouts, and entry points that convert, call and convert back.
//!
//! Every entry point takes its caller's word that the arguments are as clang or the OpenMP specification lays down.
//! That is the "ABI" of the safety notes here.

pub(crate) mod clauses;
mod constructs;
pub(crate) mod descriptor;
mod interop;
mod registration;
mod routines;

/// Where an entry point was called from.
///
/// It travels in a floating-point register, which leaves the C arguments where the caller put them.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Caller(f64);

impl Caller {
    fn site(self, location: crate::source::Location) -> crate::source::Site {
        crate::source::Site { location, return_address: self.0.to_bits() as usize }
    }

    fn routine(self) -> crate::source::Site {
        self.site(crate::source::Location::UNKNOWN)
    }
}

/// Defines entry points under LLVM's symbol version. Each may name a [`Caller`] in brackets before its arguments,
/// none of which may be floating-point.
///
/// `also "VERSION"` adds libomp's symbol version. It is for routines that libomp forwards to the next library in the
/// search order, which this one is not when it is preloaded.
macro_rules! entry_points {
    ($(
        $(also $version:literal)?
        fn $name:ident $([$caller:ident])? ($($argument:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {$(
        // SAFETY: it changes only a scratch register, and jumps to a function that takes the same arguments.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            unsafe extern "C" fn body($($caller: $crate::abi::Caller,)? $($argument: $type),*) $(-> $result)? $body
            std::arch::naked_asm!(
                concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@VERS1.0"),
                $(
                    concat!(".globl offload_alias_", stringify!($name)),
                    concat!(".type offload_alias_", stringify!($name), ", @function"),
                    concat!(".symver offload_alias_", stringify!($name), ", ", stringify!($name), "@", $version),
                    concat!("offload_alias_", stringify!($name), ":"),
                )?
                "movq xmm0, qword ptr [rsp]",
                "jmp {}",
                sym body,
            )
        }
    )*};
}
use entry_points;

/// # Safety
/// Unless `len` is 0, `start` must point at `len` values that last for `'a`.
#[inline]
unsafe fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if len == 0 || start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}
