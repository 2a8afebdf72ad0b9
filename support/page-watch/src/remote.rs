//! Copies to or from another process, as MPI does between the ranks of a node. That process may have closed the pages.

use crate::footprint::buffers;
use arrayvec::ArrayString;
use host_process::arch::SystemCall;
use std::fmt::Write;

/// Makes a call of `process_vm_readv` or `process_vm_writev`, and gives its result.
///
/// # Safety
/// The call must be the program's, and its own buffers open.
pub(crate) unsafe fn copy(call: SystemCall) -> isize {
    let [process, local, local_count, remote, remote_count, _] = call.arguments;
    // SAFETY: the caller vouches for the call, and the kernel has read its lists.
    unsafe {
        let result = call.make_directly();
        if result < 0 && result != -libc::EFAULT as isize {
            return result;
        }
        let (mut local, mut remote) = (buffers(local, local_count), buffers(remote, remote_count));
        let total = [local.clone(), remote.clone()].map(|list| list.map(|buffer| buffer.len()).sum::<usize>());
        if usize::try_from(result) == Ok(total[0].min(total[1])) {
            return result;
        }
        // This file needs the same permission as the call, and ignores the pages' protection.
        let mut path = ArrayString::<40>::new();
        _ = write!(path, "/proc/{}/mem\0", process as libc::pid_t);
        let flags = libc::O_RDWR | libc::O_CLOEXEC;
        let open = [libc::AT_FDCWD as usize, path.as_ptr().expose_provenance(), flags as usize];
        let file = SystemCall::new(libc::SYS_openat, open).make_directly() as usize;
        let number = if call.number == libc::SYS_process_vm_readv { libc::SYS_pread64 } else { libc::SYS_pwrite64 };
        let (mut here, mut there, mut done) = (0..0, 0..0, 0);
        loop {
            if here.is_empty() {
                here = local.find(|buffer| !buffer.is_empty()).unwrap_or(0..0);
            }
            if there.is_empty() {
                there = remote.find(|buffer| !buffer.is_empty()).unwrap_or(0..0);
            }
            let piece = SystemCall::new(number, [file, here.start, here.len().min(there.len()), there.start]);
            let Ok(count @ 1..) = usize::try_from(piece.make_directly()) else { break };
            (here.start, there.start, done) = (here.start + count, there.start + count, done + count);
        }
        SystemCall::new(libc::SYS_close, [file]).make_directly();
        if done == 0 { result } else { result.max(done as isize) }
    }
}
