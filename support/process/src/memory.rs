//! Reading memory that may not be there.

/// Copies the bytes at `address` in this process, and gives how many could be read. `None` if none could, or the system
/// forbids the call.
pub fn read_own_memory(address: usize, bytes: &mut [u8]) -> Option<usize> {
    let to = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let from = libc::iovec { iov_base: std::ptr::without_provenance_mut(address), iov_len: bytes.len() };
    // Not the C library's function, which sanitizers watch. The process's own id is of no use once its main thread has ended.
    // SAFETY: the system checks the source, and the destination has room.
    let read = unsafe {
        libc::syscall(
            libc::SYS_process_vm_readv,
            crate::thread::id(),
            &raw const to,
            1_usize,
            &raw const from,
            1_usize,
            0_usize,
        )
    };
    read.try_into().ok()
}

/// Whether all these addresses belong to a mapping, whatever its protection.
pub fn is_mapped(bytes: std::ops::Range<usize>) -> bool {
    let start = crate::arch::page_floor(bytes.start);
    let call = crate::arch::SystemCall::new(libc::SYS_msync, [start, bytes.end - start, libc::MS_ASYNC as usize]);
    // SAFETY: with that flag it does nothing else.
    unsafe { call.make_directly() != -libc::ENOMEM as isize }
}
