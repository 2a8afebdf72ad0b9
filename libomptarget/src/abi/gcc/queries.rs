//! Entry points for the routines that libgomp would answer for the host, even in a region on a device.

use crate::abi::export::libgomp_entry_points;
use crate::host::libgomp::{self, Place, TeamsSetting};
use crate::runtime::Runtime;
use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

/// The host runtime's function of this name and type, if it has one.
macro_rules! host_function {
    ($name:literal: $type:ty) => {{
        static FUNCTION: OnceLock<Option<$type>> = OnceLock::new();
        const NAME: &CStr = $name;
        // SAFETY: that is its type in OpenMP.
        *frontend::sync::race_to_fill(&FUNCTION, || unsafe { libgomp::get().function(NAME) }, |_| {})
    }};
}

/// Defines a routine that has no arguments, under its C name and its Fortran name.
macro_rules! getters {
    ($($version:literal: $c:ident, $fortran:ident => $value:expr;)*) => {$(libgomp_entry_points! {
        version $version;
        fn $c() -> c_int { $value }
        fn $fortran() -> c_int { $value }
    })*};
}

/// Defines a routine that takes one integer, for C and for both kinds of Fortran integer.
macro_rules! setters {
    ($($version:literal: $c:ident, $fortran:ident, $long:ident => $set:expr;)*) => {$(libgomp_entry_points! {
        version $version;
        fn $c(value: c_int) { $set(value) }
        fn $fortran(value: &c_int) { $set(*value) }
        fn $long(value: &i64) { $set((*value).clamp(c_int::MIN.into(), c_int::MAX.into()) as c_int) }
    })*};
}

getters! {
    "OMP_4.0": omp_is_initial_device, omp_is_initial_device_ => (Place::current() == Place::Host).into();
    "OMP_4.0": omp_get_default_device, omp_get_default_device_ => libgomp::get().whereabouts().default_device;
    "OMP_5.1": omp_get_max_teams, omp_get_max_teams_ =>
        get(TeamsSetting::Teams, host_function!(c"omp_get_max_teams": Getter));
    "OMP_5.1": omp_get_teams_thread_limit, omp_get_teams_thread_limit_ =>
        get(TeamsSetting::ThreadLimit, host_function!(c"omp_get_teams_thread_limit": Getter));
}

setters! {
    "OMP_4.0": omp_set_default_device, omp_set_default_device_, omp_set_default_device_8_ =>
        |number| libgomp::get().choose_default_device(number);
    "OMP_5.1": omp_set_num_teams, omp_set_num_teams_, omp_set_num_teams_8_ =>
        |teams| set(TeamsSetting::Teams, host_function!(c"omp_set_num_teams": Setter), teams);
    "OMP_5.1": omp_set_teams_thread_limit, omp_set_teams_thread_limit_, omp_set_teams_thread_limit_8_ =>
        |limit| set(TeamsSetting::ThreadLimit, host_function!(c"omp_set_teams_thread_limit": Setter), limit);
}

libgomp_entry_points! {
    version "OMP_5.0";

    fn omp_pause_resource(kind: c_int, device: c_int) -> c_int {
        pause(kind, device)
    }

    fn omp_pause_resource_(kind: &c_int, device: &c_int) -> c_int {
        pause(*kind, *device)
    }
}

type Getter = extern "C" fn() -> c_int;
type Setter = extern "C" fn(c_int);

fn get(setting: TeamsSetting, on_host: Option<Getter>) -> c_int {
    match Place::current() {
        Place::Device(device) => setting.on_device(device),
        Place::Host => on_host.map_or(0, |get| get()),
    }
}

fn set(setting: TeamsSetting, on_host: Option<Setter>, value: c_int) {
    match (Place::current(), on_host) {
        (Place::Device(device), _) => setting.set_on_device(device, value),
        (Place::Host, Some(set)) => set(value),
        (Place::Host, None) => {}
    }
}

/// libgomp has another number for the host. A device keeps its data, which either kind of pause allows.
fn pause(kind: c_int, device: c_int) -> c_int {
    const FAILURE: c_int = -1;
    match Runtime::get().device(device.into()) {
        Ok(Some(_)) => 0,
        Ok(None) => (libgomp::get().pause_all)(kind),
        Err(_) => FAILURE,
    }
}
