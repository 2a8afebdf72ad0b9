//! The entry points. Each installed copy of the library hides those that its vendor and version do not have.

/// Each row has the names of a function, its parameters, and what it does with the locked state.
macro_rules! entry_points {
    (|$state:ident| $($($name:ident)|+: $parameters:tt => $body:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters -> $crate::status::Code {
            $crate::call::call(stringify!($name), #[allow(unused_variables)] |$state| $body)
        }
    )+)*};
}

mod common;
mod cuda;
mod hip;
