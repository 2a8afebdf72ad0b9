//! Stands in front of functions of the program's libraries, by rewriting the slots through which they are called.

use frontend::loader::{self, Scope, patch};
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering, fence};

/// A function of up to 12 integers or pointers. One that takes fewer ignores the rest, which are its caller's stack.
pub(crate) type Function =
    unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize) -> usize;

/// A list of functions, and what happens around each call of one.
pub(crate) trait Wrapper: 'static {
    const NAMES: &[&CStr];

    fn state() -> &'static Interposed;

    /// # Safety
    /// The arguments must be those of a call of `name`.
    unsafe fn around(name: &'static CStr, arguments: &[usize; 12], call: impl FnOnce() -> usize) -> usize;
}

const MOST_NAMES: usize = 40;

pub(crate) struct Interposed {
    /// The functions themselves, or 0.
    targets: [AtomicUsize; MOST_NAMES],
    /// The loader's count of objects when they were last gone through.
    loads: AtomicU64,
}

impl Interposed {
    pub(crate) const fn new() -> Self {
        Self { targets: [const { AtomicUsize::new(0) }; _], loads: AtomicU64::new(0) }
    }
}

#[rustfmt::skip]
unsafe extern "C" fn stand_in<W: Wrapper, const INDEX: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize, j: usize, k: usize, l: usize,
) -> usize {
    // The caller found this function with a plain load, which orders nothing.
    fence(Ordering::Acquire);
    // SAFETY: it is installed only in place of that function, once its address is known.
    unsafe {
        let target = std::mem::transmute::<usize, Function>(W::state().targets[INDEX].load(Ordering::Acquire));
        W::around(W::NAMES[INDEX], &[a, b, c, d, e, f, g, h, i, j, k, l], || target(a, b, c, d, e, f, g, h, i, j, k, l))
    }
}

/// Covers the objects that have been loaded since the last call, and gives whether there are any.
pub(crate) fn install<W: Wrapper>() -> bool {
    macro_rules! stand_ins {
        ($($index:literal)*) => { [$(stand_in::<W, $index> as Function),*] };
    }
    let loads = loader::load_count();
    if W::state().loads.swap(loads, Ordering::Relaxed) == loads {
        return false;
    }
    let stand_ins: [Function; MOST_NAMES] = stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39);
    const { assert!(W::NAMES.len() <= MOST_NAMES) };
    let objects = Vec::from_iter(loader::objects().iter().map(|object| object.extent().start()));
    for ((name, stand_in), target) in W::NAMES.iter().zip(stand_ins).zip(&W::state().targets) {
        if let Some(function) = find(name) {
            target.store(function, Ordering::Release);
            // SAFETY: the stand-in passes each call on as it came.
            unsafe { patch::redirect(&objects, name, stand_in as usize) };
        }
    }
    true
}

/// A library that was opened at run time may have its dependencies to itself.
pub(crate) fn find(name: &CStr) -> Option<usize> {
    Scope::GLOBAL.address(name).or_else(|| Scope::all_defining(name).first()?.address(name))
}
