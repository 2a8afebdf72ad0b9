//! Questions about loaded objects that are cheap enough to ask at each construct, since they allocate nothing.

use super::list::{for_each_object, objects};
use super::object::Object;
use crate::sync::race_to_fill;
use liboffload::HostRange;
use std::ffi::CStr;
use std::ops::ControlFlow;
use std::sync::OnceLock;

/// A number that changes whenever the object at `address` may have been replaced by another. For the executable, which
/// is never unloaded, it takes no lock.
#[inline]
pub fn generation(address: usize) -> u64 {
    static EXECUTABLE: OnceLock<Option<HostRange>> = OnceLock::new();
    let executable = race_to_fill(&EXECUTABLE, || objects().first().map(Object::extent), |_| {});
    if executable.is_some_and(|own| (own.start()..own.end()).contains(&address)) {
        return 0;
    }
    let mut unloads = 0;
    for_each_object(|listed| {
        unloads = listed.0.dlpi_subs;
        ControlFlow::Break(())
    });
    unloads
}

/// How many objects have ever been loaded.
pub fn load_count() -> u64 {
    let mut loads = 0;
    for_each_object(|listed| {
        loads = listed.0.dlpi_adds;
        ControlFlow::Break(())
    });
    loads
}

/// Whether `range` is readable memory of an executable or library.
pub fn is_in_loaded_object(range: HostRange) -> bool {
    if_in_loaded_object(range, || ()).is_some()
}

/// The word at `address`, if that is in an executable or library. Another thread may be closing the library.
pub fn read_word(address: usize) -> Option<usize> {
    // SAFETY: the word is readable while this runs.
    let read = || unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_unaligned() };
    if_in_loaded_object(HostRange::new(address, size_of::<usize>())?, read)
}

/// The object stays loaded while `work` runs.
fn if_in_loaded_object<T>(range: HostRange, work: impl Fn() -> T) -> Option<T> {
    let mut outcome = None;
    for_each_object(|listed| {
        let readable =
            listed.segments().iter().filter(|own| own.p_type == libc::PT_LOAD && own.p_flags & libc::PF_R != 0);
        let mut spans = readable.filter_map(|own| {
            HostRange::new(listed.0.dlpi_addr.wrapping_add(own.p_vaddr) as usize, own.p_memsz as usize)
        });
        outcome = spans.any(|span| span.contains(range)).then(&work);
        if outcome.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    outcome
}

/// Whether the path of a loaded library contains `part`.
pub fn has_library(part: &str) -> bool {
    let mut is_found = false;
    for_each_object(|listed| {
        // SAFETY: the loader's name for a live object is a C string.
        is_found = unsafe { CStr::from_ptr(listed.0.dlpi_name) }.to_str().is_ok_and(|path| path.contains(part));
        if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    is_found
}
