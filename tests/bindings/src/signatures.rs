//! Each function takes as many parameters as its header says, of the same sizes, and writes results of the same sizes.

use crate::table::{CudaCopy3d, Handle, HipCopy3d, Status, with_functions};
use std::any::type_name;
use std::ffi::{c_char, c_int, c_uint};

#[derive(Debug)]
struct Parameter {
    bytes: usize,
    /// What it points at, if that is a number or a pointer.
    target: Option<&'static str>,
}

impl Parameter {
    fn of<T>() -> Self {
        let pointee = ["*mut ", "*const "].iter().find_map(|prefix| type_name::<T>().strip_prefix(prefix));
        let target = pointee.and_then(|pointee| match pointee {
            "i8" | "u8" => Some("bytes"),
            "i32" | "u32" => Some("int"),
            "f32" => Some("float"),
            _ if ["usize", "u64", type_name::<Handle>()].contains(&pointee) || pointee.starts_with('*') => Some("word"),
            _ => None,
        });
        Self { bytes: size_of::<T>(), target }
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.target.zip(other.target).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// The result's type comes first.
trait Signature: Sized {
    fn parameters(_: Option<Self>) -> Vec<Parameter>;
}

macro_rules! signatures {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<Out, $first, $($rest),*> Signature for unsafe extern "C" fn($first, $($rest),*) -> Out {
            fn parameters(_: Option<Self>) -> Vec<Parameter> {
                vec![Parameter::of::<Out>(), Parameter::of::<$first>(), $(Parameter::of::<$rest>()),*]
            }
        }
        signatures!($($rest)*);
    };
}
signatures!(A B C D E F G H I J K);

macro_rules! inferred {
    ($type:ty) => {
        _
    };
}

/// Gives whether the vendor has the function.
macro_rules! check {
    ($vendor:ident _ $($type:ty),*) => { false };
    ($vendor:ident $symbol:ident $($type:ty),*) => {{
        // Only the type is wanted: the libraries that are linked to lack some of their headers' functions.
        let function = if false { Some($vendor::$symbol as unsafe extern "C" fn($(inferred!($type)),*) -> _) } else { None };
        let theirs = Signature::parameters(function);
        let ours = [Parameter::of::<Status>(), $(Parameter::of::<$type>()),*];
        let agrees = ours.iter().zip(&theirs).all(|(ours, theirs)| ours.agrees_with(theirs));
        assert!(agrees, "{}: {ours:?} against {theirs:?}", stringify!($symbol));
        true
    }};
}

mod cuda {
    // It is newer than the bindings, and NVIDIA's header gives it the parameters of the first version.
    pub(super) use cust::sys::{cuEventElapsedTime as cuEventElapsedTime_v2, *};

    // This one is newer too, and is copied from the header.
    unsafe extern "C" {
        pub(super) fn cuCtxGetId(context: CUcontext, identity: *mut std::ffi::c_ulonglong) -> CUresult;
    }
}

mod hip {
    pub(super) use hip_runtime_sys::*;
}

macro_rules! check_all {
    ($($need:ident $name:ident: $cuda:tt $hip:tt ($($parameter:ident: $type:ty),*);)*) => {
        #[test]
        fn cuda_functions_are_as_in_its_header() {
            assert!([$(check!(cuda $cuda $($type),*)),*].into_iter().filter(|&has| has).count() >= 45);
        }

        #[test]
        fn hip_functions_are_as_in_its_header() {
            assert!([$(check!(hip $hip $($type),*)),*].into_iter().filter(|&has| has).count() >= 35);
        }
    };
}
with_functions!(check_all);
