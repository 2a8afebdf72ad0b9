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

use crate::source::{Location, Site};
use frontend::abi::{Caller, slice};

/// Says where the program made a call.
trait Sited {
    fn site(self, location: Location) -> Site;

    fn routine(self) -> Site;
}

impl Sited for Caller {
    #[inline]
    fn site(self, location: Location) -> Site {
        Site { location, return_address: self.return_address() }
    }

    #[inline]
    fn routine(self) -> Site {
        self.site(Location::UNKNOWN)
    }
}

/// Defines entry points under LLVM's symbol version.
///
/// `also "VERSION"` adds libomp's. It is for routines that libomp forwards to the next library in the search order,
/// which this one is not when it is preloaded.
macro_rules! entry_points {
    ($($definitions:tt)*) => { frontend::entry_points! { version "VERS1.0"; $($definitions)* } };
}
use entry_points;
