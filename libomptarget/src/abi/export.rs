//! How entry points are exported.

/// Defines entry points under LLVM's symbol version.
///
/// `also "VERSION"` adds libomp's. It is for routines that libomp forwards to the next library in the search order,
/// which this one is not when it is preloaded.
macro_rules! entry_points {
    ($($definitions:tt)*) => { frontend::entry_points! { version "VERS1.0"; $($definitions)* } };
}
pub(super) use entry_points;

/// Returns what libgomp's function of this name and type does, if it has one.
macro_rules! pass_to_libgomp {
    ($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?) => {{
        const NAME: &std::ffi::CStr = match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        };
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = *frontend::sync::race_to_fill(&ADDRESS, || crate::host::libgomp::own_function(NAME), |_| {});
        // SAFETY: both libraries give the function the same type, and the call is passed on as it came.
        unsafe {
            if let Some(function) = frontend::loader::function_at::<unsafe extern "C" fn($($type),*) $(-> $result)?>(address) {
                return function($($argument),*);
            }
        }
    }};
}
pub(super) use pass_to_libgomp;

/// Defines entry points that only gcc's code calls, under one of libgomp's symbol versions.
///
/// While gcc's OpenMP is left to libgomp, each passes its call on.
macro_rules! libgomp_entry_points {
    (version $version:literal; $(
        fn $name:ident $([$caller:ident])? ($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        frontend::entry_points! { version $version; $(
            fn $name $([$caller])? ($($argument: $type),*) $(-> $result)? {
                if crate::abi::handover::is_in_force() {
                    crate::abi::export::pass_to_libgomp!($name($($argument: $type),*) $(-> $result)?);
                }
                $body
            }
        )* }
    };
}
pub(super) use libgomp_entry_points;

/// Defines routines that any compiler's code calls, under LLVM's symbol version and those after `also`.
///
/// While gcc's OpenMP is left to libgomp, each passes on the calls of gcc's code.
macro_rules! shared_entry_points {
    ($(
        $(also $version:literal)+
        fn $name:ident [$caller:ident] ($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        crate::abi::export::entry_points! {$(
            $(also $version)+
            fn $name[$caller]($($argument: $type),*) $(-> $result)? {
                if crate::abi::handover::applies_to($caller) {
                    crate::abi::export::pass_to_libgomp!($name($($argument: $type),*) $(-> $result)?);
                }
                $body
            }
        )*}
    };
}
pub(super) use shared_entry_points;
