//! The executables and libraries whose constructs have called. gcc's code does not register unless it has a GPU image.

use super::error::AbiError;
use crate::abi::handover;
use crate::host::libgomp;
use crate::library::LIBRARIES;
use crate::{ompt, warning};
use frontend::loader::{self, Object, Scope, patch, unloads};
use frontend::sync::{Mutex, lock};
use liboffload::HostRange;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::CStr;

/// What gcc's code must get from this library, and libomp has too.
const ALSO_IN_LIBOMP: [&CStr; 19] = [
    c"GOMP_target_end_data",
    c"omp_is_initial_device",
    c"omp_is_initial_device_",
    c"omp_get_device_num",
    c"omp_get_device_num_",
    c"omp_get_default_device",
    c"omp_get_default_device_",
    c"omp_set_default_device",
    c"omp_set_default_device_",
    c"omp_get_max_teams",
    c"omp_get_max_teams_",
    c"omp_set_num_teams",
    c"omp_set_num_teams_",
    c"omp_get_teams_thread_limit",
    c"omp_get_teams_thread_limit_",
    c"omp_set_teams_thread_limit",
    c"omp_set_teams_thread_limit_",
    c"omp_get_uid_from_device_",
    c"omp_get_device_from_uid_",
];

#[derive(Clone, Copy)]
struct Known {
    extent: HostRange,
    /// How many libraries had been unloaded when it was read.
    unloads: u64,
}

impl Known {
    #[inline]
    fn has(&self, address: usize) -> bool {
        address.wrapping_sub(self.extent.start()) < self.extent.len() && self.unloads == unloads::count()
    }
}

/// By their first addresses.
static KNOWN: Mutex<BTreeMap<usize, Known>> = Mutex::new(BTreeMap::new());

thread_local!(static LAST: Cell<Option<Known>> = const { Cell::new(None) });

/// Notes the object that has the code at `address`, which is running. Devices learn of a new one when they are next used.
#[inline]
pub(super) fn meet(address: usize) {
    if !LAST.get().is_some_and(|last| last.has(address)) {
        look_up(address);
    }
}

#[inline(never)]
fn look_up(address: usize) {
    let known = lock(&KNOWN).range(..=address).next_back().map(|(_, &known)| known);
    let known = known.filter(|known| known.has(address)).unwrap_or_else(|| {
        let known = read(address);
        LIBRARIES.advance();
        lock(&KNOWN).insert(known.extent.start(), known);
        known
    });
    LAST.set(Some(known));
}

#[cold]
fn read(address: usize) -> Known {
    let unloads = unloads::count();
    let Some(object) = loader::object_at(address) else {
        // Generated code is in no object.
        let extent = HostRange::new(address, 1).unwrap_or(HostRange::at(address));
        return Known { extent, unloads };
    };
    if !object.is_executable() {
        // SAFETY: its code is running.
        unsafe { unloads::watch(&object) };
    }
    handover::warn_if_too_late();
    if let Some(version) = gcc_abi::program::version_that_folds_routines(&object) {
        let problem = AbiError::FoldedRoutines(version);
        warning::once_for(object.extent().start(), format_args!("{}: {problem}", object.path().display()));
    }
    if !libgomp::get().serves(&object) {
        let error = AbiError::SecondHostRuntime;
        frontend::stop::stop(format_args!("{}: {error}", object.path().display()), ompt::close_devices);
    }
    if libgomp::get().is_libomp() {
        bind_to_this_library(&object);
    }
    Known { extent: object.extent(), unloads }
}

/// libomp comes before this library, or the object has asked for libomp's symbol versions.
fn bind_to_this_library(object: &Object) {
    let this = loader::object_at(read as fn(_) -> _ as usize).and_then(|this| Scope::loaded(this.name()));
    // A device may have loaded the object a second time already.
    let loads = loader::objects().into_iter().filter(Object::is_second_load).chain([object.clone()]);
    let starts = Vec::from_iter(loads.map(|load| load.extent().start()));
    for name in ALSO_IN_LIBOMP {
        if let Some(ours) = this.and_then(|this| this.address(name)) {
            // SAFETY: it is the same routine, and an object whose code is running is relocated.
            unsafe { patch::redirect(&starts, name, ours) };
        }
    }
}
