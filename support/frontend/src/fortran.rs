//! Finds and calls the functions that write out a Fortran runtime's buffers.
//!
//! flang's runtime is always linked statically, and gfortran's may be. So a process can have several of each.

use crate::loader::{self, Object};
use host_process::arch::{self, weak_symbol};

/// `ExternalFileUnit::FlushAll` of flang's runtime, for [`call_with_error_handler`].
pub const FLANG_FLUSH_ALL: &str = "_ZN7Fortran7runtime2io16ExternalFileUnit8FlushAllERNS1_14IoErrorHandlerE";
const FLANG_CLOSE_ALL: &str = "_ZN7Fortran7runtime2io16ExternalFileUnit8CloseAllERNS1_14IoErrorHandlerE";
const GFORTRAN_CLOSE_ALL: &str = "_gfortrani_close_units";

/// Calls a function of a Fortran runtime that takes nothing, or only flang's `IoErrorHandler`.
///
/// # Safety
/// `function` must be such a one, and no other thread may be using a unit unless the process is ending.
pub unsafe fn call_with_error_handler(function: usize) {
    // A new handler is all zeros: no source position, no `iostat` and no error. In flang 22 it takes 5 of these words.
    let mut handler = [0usize; 32];
    // SAFETY: the caller vouches for the function.
    unsafe { arch::call(function, [handler.as_mut_ptr().expose_provenance()].as_ptr(), 1) }
}

/// The functions that close all units, for [`call_with_error_handler`]. Each may be called more than once.
///
/// Both runtimes' `flush` routines wait for a unit's lock, which this thread holds if it is inside an I/O statement.
pub(crate) fn unit_closers() -> Vec<usize> {
    // Since this library names it, a program that is linked against the library exports it, and `strip` keeps it.
    let exported = weak_symbol!("_ZN7Fortran7runtime2io16ExternalFileUnit8CloseAllERNS1_14IoErrorHandlerE");
    let mut closers = Vec::from_iter(Some(exported.addr()).filter(|&address| address != 0));
    for object in loader::objects() {
        let [flangs, gfortrans] = object.functions([FLANG_CLOSE_ALL, GFORTRAN_CLOSE_ALL]);
        closers.extend(flangs.into_iter().chain(gfortrans));
        if gfortrans.is_none() {
            closers.extend(gfortrans_destructors(&object));
        }
    }
    closers
}

/// Without symbols, gfortran's units can only be closed by its destructor, which cannot be told from the object's others.
fn gfortrans_destructors(object: &Object) -> Vec<usize> {
    let has_text = |text: &[u8]| {
        object.loaded_section(".rodata").is_some_and(|constants| constants.windows(text.len()).any(|part| part == text))
    };
    let is_library = object.path().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libgfortran"));
    if !(is_library || object.is_executable() && has_text(b"GFORTRAN_UNBUFFERED_ALL")) {
        return Vec::new();
    }
    // The first is the start-up code's, which would run the exit handlers.
    loader::patch::destructors(object).into_iter().skip(1).collect()
}
