//! The address space of the devices. The host cannot touch it; the double reaches it through a second mapping, and
//! opens a device's live blocks while one of its twins runs. Addresses are the same in every run, and never reused.

use crate::settings::SETTINGS;
use crate::status::die;
use libc::{MAP_FIXED_NOREPLACE, MAP_NORESERVE, MAP_SHARED, PROT_NONE, PROT_READ, PROT_WRITE, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, OnceLock};
use std::{mem, ptr};

pub(crate) const PAGE: usize = 4096;
const SIZE: usize = 1 << 42;
/// All that the vendors promise.
const ALIGNMENT: usize = 256;
/// Linux allows a process 65530 mappings, so a kernel with more blocks than this gets all of the arena.
const MOST_OPENED: usize = 10_000;

struct Arena {
    start: usize,
    alias: usize,
    used: AtomicUsize,
}

static ARENA: LazyLock<Arena> = LazyLock::new(map);
/// The blocks that the running kernel may touch, if one is running.
static OPEN: AtomicPtr<&[Range<usize>]> = AtomicPtr::new(ptr::null_mut());
static FORMER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

fn start() -> usize {
    if SETTINGS.is_cuda() { 0x2000_0000_0000 } else { 0x3000_0000_0000 }
}

fn map() -> Arena {
    let (start, flags) = (start(), MAP_SHARED | MAP_NORESERVE);
    // SAFETY: both mappings are of a new file, and neither replaces another. The handler has the signature that
    // `SA_SIGINFO` asks for.
    unsafe {
        let file = libc::memfd_create(c"device memory".as_ptr(), libc::MFD_CLOEXEC);
        libc::ftruncate(file, SIZE as i64);
        let front = libc::mmap(start as *mut c_void, SIZE, PROT_NONE, flags | MAP_FIXED_NOREPLACE, file, 0);
        let alias = libc::mmap(ptr::null_mut(), SIZE, PROT_READ | PROT_WRITE, flags, file, 0);
        if front as usize != start || alias == libc::MAP_FAILED {
            die("cannot reserve the devices' address space");
        }
        libc::close(file);
        for mapping in [front, alias] {
            libc::madvise(mapping, SIZE, libc::MADV_DONTDUMP);
        }
        let (mut action, mut former): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &raw const action, &raw mut former);
        FORMER_HANDLER.get_or_init(|| former);
        Arena { start, alias: alias as usize, used: AtomicUsize::new(PAGE) }
    }
}

unsafe extern "C" fn on_fault(_: c_int, fault: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a description of the fault.
    let address = unsafe { (*fault).si_addr() } as usize;
    if contains(address) {
        // SAFETY: the list outlives the kernel, which is stopped here.
        let Some(blocks) = (unsafe { OPEN.load(SeqCst).as_ref() }) else { die("the host touched device memory") };
        let Some(pages) = blocks.iter().cloned().map(pages_of).find(|pages| pages.contains(&address)) else {
            die("a kernel touched device memory that is freed, out of bounds or another device's")
        };
        return protect(pages, PROT_READ | PROT_WRITE);
    }
    // SAFETY: this puts back what was there before, which then gets the repeated fault.
    unsafe { libc::sigaction(libc::SIGSEGV, FORMER_HANDLER.get().map_or(ptr::null(), ptr::from_ref), ptr::null_mut()) };
}

pub(crate) fn contains(address: usize) -> bool {
    (start()..start() + SIZE).contains(&address)
}

/// Where the double itself reads and writes `address`, which may also be the host's.
pub(crate) fn reach(address: usize) -> *mut u8 {
    (if contains(address) { address - ARENA.start + ARENA.alias } else { address }) as *mut u8
}

/// The block ends just before a page that is never opened, and its first bytes are not zero.
pub(crate) fn reserve(size: usize) -> usize {
    let pages = size.next_multiple_of(PAGE);
    let offset = ARENA.used.fetch_add(pages + PAGE, SeqCst);
    if offset + pages >= SIZE {
        die("the devices' address space is used up");
    }
    let address = ARENA.start + offset + pages - size.next_multiple_of(ALIGNMENT);
    // SAFETY: the bytes are in the block that was just reserved.
    unsafe { reach(address).write_bytes(0xa5, size.min(64 << 10)) };
    address
}

pub(crate) fn release(block: Range<usize>) {
    let pages = pages_of(block);
    // SAFETY: the pages are the arena's, and no other block has any of them.
    unsafe { libc::madvise(reach(pages.start).cast(), pages.len(), libc::MADV_REMOVE) };
}

/// Runs a kernel that may touch `blocks`. Each is opened at its first touch, since most kernels use few of them. The
/// caller runs one kernel at a time.
pub(crate) fn with_open(mut blocks: &[Range<usize>], kernel: impl FnOnce()) {
    let all = ARENA.start..ARENA.start + ARENA.used.load(SeqCst);
    if blocks.len() > MOST_OPENED {
        protect(all.clone(), PROT_READ | PROT_WRITE);
    }
    OPEN.store((&raw mut blocks).cast(), SeqCst);
    kernel();
    protect(all, PROT_NONE);
    OPEN.store(ptr::null_mut(), SeqCst);
}

fn pages_of(block: Range<usize>) -> Range<usize> {
    block.start / PAGE * PAGE..block.end.next_multiple_of(PAGE)
}

fn protect(pages: Range<usize>, protection: c_int) {
    // SAFETY: the pages are the arena's, and no Rust reference points into it.
    if unsafe { libc::mprotect(pages.start as *mut c_void, pages.len(), protection) } != 0 {
        die("cannot change the protection of device memory");
    }
}
