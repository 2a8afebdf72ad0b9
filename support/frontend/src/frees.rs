//! Sees the memory that the program frees, by redirecting its calls of the functions that do so.

use crate::loader::{self, Object, Scope, patch};
use crate::system_code::{has_name, is_this_library};
use host_process::fork::Handlers;
use std::cell::Cell;
use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering, fence};

/// How much a function frees, from the address that is its first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// A block of `malloc`'s.
    Block,
    /// As many bytes as its second argument says.
    Given,
    Unknown,
}

const FUNCTIONS: [(&CStr, Extent); 18] = [
    (c"free", Extent::Block),
    (c"realloc", Extent::Block),
    (c"reallocarray", Extent::Block),
    (c"munmap", Extent::Given),
    (c"mremap", Extent::Given),
    (c"omp_free", Extent::Unknown),
    (c"cudaFree", Extent::Unknown),
    (c"cudaFreeHost", Extent::Unknown),
    (c"hipFree", Extent::Unknown),
    (c"hipHostFree", Extent::Unknown),
    // The forms of `operator delete`, which an allocator such as tcmalloc defines without a call of `free`.
    (c"_ZdlPv", Extent::Unknown),
    (c"_ZdaPv", Extent::Unknown),
    (c"_ZdlPvm", Extent::Unknown),
    (c"_ZdaPvm", Extent::Unknown),
    (c"_ZdlPvSt11align_val_t", Extent::Unknown),
    (c"_ZdaPvSt11align_val_t", Extent::Unknown),
    (c"_ZdlPvmSt11align_val_t", Extent::Unknown),
    (c"_ZdaPvmSt11align_val_t", Extent::Unknown),
];

/// None of them has more arguments, or one of another kind.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize) -> usize;

/// It is told the address and, if known, the size, just before they are freed.
pub type Observer = fn(usize, Option<usize>);

static OBSERVER: OnceLock<Observer> = OnceLock::new();
/// [`loader::load_count`] when the calls were last redirected.
static LOADS: AtomicU64 = AtomicU64::new(0);
static TARGETS: [AtomicUsize; FUNCTIONS.len()] = [const { AtomicUsize::new(0) }; _];
/// `malloc_usable_size`, or 0 if the allocator has none.
static BLOCK_SIZE: AtomicUsize = AtomicUsize::new(0);

// Other libraries' handlers may free memory while no lock can be taken.
thread_local!(static IS_FORKING: Cell<bool> = const { Cell::new(false) });

/// Whether another library has redirected the calls of `free`, or the executable has its own, which needs no slot.
pub fn is_taken() -> bool {
    let Some(free) = definition(c"free") else { return true };
    let mut others = patch::bindings(c"free");
    others.retain(|&bound| bound != free && loader::object_at(bound).is_none_or(|own| !is_this_library(&own)));
    others.sort_unstable();
    // A slot that is not bound yet has a value of its own, while a stand-in is in many.
    others.windows(2).any(|pair| pair[0] == pair[1]) || loader::object_at(free).is_none_or(|own| own.is_executable())
}

/// For a tool, which must leave the calls to the runtime's labels if those have them. False if it does not watch.
pub fn watch_unless_taken(observer: Observer) -> bool {
    if LOADS.load(Ordering::Relaxed) != loader::load_count() && is_taken() {
        return false;
    }
    watch(observer);
    true
}

/// Covers the objects that have been loaded since the last call. A library has one observer, which is its first.
pub(crate) fn watch(observer: Observer) {
    OBSERVER.get_or_init(|| observer);
    macro_rules! stand_ins {
        ($($index:literal)*) => { [$(stand_in::<$index> as Function),*] };
    }
    let loads = loader::load_count();
    match LOADS.swap(loads, Ordering::Relaxed) {
        0 => prepare(),
        earlier if earlier == loads => return,
        _ => {}
    }
    // This library frees memory under its locks, and the C library inside its own.
    let is_callers = |object: &Object| !is_this_library(object) && !has_name(object, &["/libc.so"]);
    let callers = Vec::from_iter(loader::objects().into_iter().filter(is_callers).map(|own| own.extent().start()));
    let stand_ins: [Function; FUNCTIONS.len()] = stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17);
    for (((name, _), stand_in), target) in FUNCTIONS.into_iter().zip(stand_ins).zip(&TARGETS) {
        if let Some(function) = definition(name).filter(|&function| !ends_in_free(function)) {
            target.store(function, Ordering::Release);
            // SAFETY: the stand-in passes each call on as it came.
            unsafe { patch::redirect(&callers, name, stand_in as usize) };
        }
    }
}

fn prepare() {
    extern "C" fn begin_fork() {
        IS_FORKING.set(true);
    }
    extern "C" fn end_fork() {
        IS_FORKING.set(false);
    }
    Handlers { before: Some(begin_fork), in_parent: Some(end_fork), in_child: Some(end_fork) }.register();
    let allocator = definition(c"free").and_then(loader::object_at);
    let size = definition(c"malloc_usable_size").filter(|&size| allocator.is_some_and(|own| own.holds(size)));
    BLOCK_SIZE.store(size.unwrap_or(0), Ordering::Release);
}

/// `None` if a program that is not position-independent takes its address. That is then a stub of the program's, which
/// jumps through the slot that would be redirected.
fn definition(name: &CStr) -> Option<usize> {
    Scope::GLOBAL.address(name).filter(|&function| !patch::imports(function, name.to_bytes_with_nul()))
}

fn ends_in_free(function: usize) -> bool {
    loader::object_at(function).is_some_and(|object| has_name(&object, &["/libstdc++", "/libc++"]))
}

unsafe extern "C" fn stand_in<const INDEX: usize>(
    address: usize,
    second: usize,
    third: usize,
    fourth: usize,
    fifth: usize,
) -> usize {
    // SAFETY: both functions have these types, and the program frees a live block or null.
    unsafe {
        let bytes = match FUNCTIONS[INDEX].1 {
            _ if address == 0 => Some(0),
            Extent::Block => {
                loader::function_at::<unsafe extern "C" fn(usize) -> usize>(BLOCK_SIZE.load(Ordering::Acquire))
                    .map(|size| size(address))
            }
            Extent::Given => Some(second),
            Extent::Unknown => None,
        };
        if let Some(observer) = OBSERVER.get().filter(|_| !IS_FORKING.get()) {
            observer(address, bytes);
        }
        // The caller found this function with a plain load, which orders nothing.
        fence(Ordering::Acquire);
        std::mem::transmute::<usize, Function>(TARGETS[INDEX].load(Ordering::Acquire))(
            address, second, third, fourth, fifth,
        )
    }
}
