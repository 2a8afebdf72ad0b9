//! Questions about loaded objects that are cheap enough to ask at each construct, since they allocate nothing.

use crate::sync::race_to_fill;
use liboffload::HostRange;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

/// A number that changes whenever the object at `address` may have been replaced by another. For the executable, which
/// stays, it takes no lock.
#[inline]
pub fn generation(address: usize) -> u64 {
    static EXECUTABLE: OnceLock<Option<HostRange>> = OnceLock::new();
    let executable = race_to_fill(&EXECUTABLE, || super::objects().first().map(super::Object::extent), |_| {});
    if executable.is_some_and(|own| (own.start()..own.end()).contains(&address)) {
        return 0;
    }
    let mut unloads = 0;
    any_object(&mut |object| {
        unloads = object.dlpi_subs;
        true
    });
    unloads
}

/// Whether `range` is readable memory of an executable or library.
pub fn is_in_loaded_object(range: HostRange) -> bool {
    any_object(&mut |object| {
        // SAFETY: the loader describes a live object.
        let segments = unsafe { crate::abi::slice(object.dlpi_phdr, object.dlpi_phnum.into()) };
        let readable = segments.iter().filter(|own| own.p_type == libc::PT_LOAD && own.p_flags & libc::PF_R != 0);
        let mut spans = readable.filter_map(|own| {
            HostRange::new(object.dlpi_addr.wrapping_add(own.p_vaddr) as usize, own.p_memsz as usize)
        });
        spans.any(|span| span.contains(range))
    })
}

type Test<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info) -> bool;

fn any_object(mut test: Test<'_>) -> bool {
    unsafe extern "C" fn step(object: *mut libc::dl_phdr_info, _: usize, test: *mut c_void) -> c_int {
        // SAFETY: the loader describes a live object, and `test` is the reference passed below.
        unsafe { (*test.cast::<Test<'_>>())(&*object).into() }
    }
    // SAFETY: `step` expects this very type of argument.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut test).cast()) != 0 }
}
