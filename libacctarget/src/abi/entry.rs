//! What every entry point that can fail does around its work.

use crate::data::local_declares;
use crate::diagnostics::{Result, or_stop};
use frontend::abi::Caller;
use gcc_abi::source::Site;

/// Runs the directive or routine called `what`. A failure ends the program.
#[inline]
pub(super) fn run_or_stop<T>(caller: Caller, what: &str, work: impl FnOnce(Site) -> Result<T>) -> T {
    let site = Site::from(caller);
    or_stop(site, what, || {
        local_declares::release_abandoned(site)?;
        work(site)
    })
}

/// Defines entry points whose bodies return a `Result`. Each names its [`Site`] in brackets.
macro_rules! routines {
    (version $version:literal; $(
        fn $name:ident [$site:pat] ($($argument:tt: $type:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        frontend::entry_points! { version $version; $(
            fn $name[caller]($($argument: $type),*) $(-> $result)? {
                $crate::abi::entry::run_or_stop(caller, stringify!($name), |$site| $body)
            }
        )* }
    };
}
pub(super) use routines;
