//! The C and Fortran interfaces: gcc's encodings, and entry points that convert, call and convert back.
//!
//! Every entry point takes its caller's word that the arguments are as gcc or the OpenACC specification lays down.
//! That is the "ABI" of the safety notes here. The symbol versions are libgomp's, and `OACC_3.3` for what it lacks.

mod directives;
mod fortran;
mod gcc;
mod gfortran;
mod images;
mod routines;

use crate::error::{self, Result};
use crate::local_declares;
use crate::source::Site;
use frontend::abi::Caller;

/// Runs the directive or routine called `what`. A failure ends the program.
#[inline(always)]
fn serve<T>(caller: Caller, what: &str, work: impl FnOnce(Site) -> Result<T>) -> T {
    let site = Site { return_address: caller.return_address(), stack_pointer: caller.stack_pointer() };
    error::or_stop(site, what, || {
        local_declares::release_abandoned(site)?;
        work(site)
    })
}

/// Defines entry points whose bodies give a `Result`, and may name their [`Site`] in brackets.
macro_rules! served {
    (version $version:literal; $(
        fn $name:ident [$site:pat] ($($argument:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        frontend::entry_points! { version $version; $(
            fn $name[caller]($($argument: $type),*) $(-> $result)? {
                $crate::abi::serve(caller, stringify!($name), |$site| $body)
            }
        )* }
    };
}
use served;
