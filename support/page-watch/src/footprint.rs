//! The memory that a system call may use.

use crate::pages::EVERYTHING;
use host_process::arch::{FaultKind, SystemCall};
use libc::*;
use std::ops::Range;
use std::ptr::with_exposed_provenance as at;

/// No path is longer, and nor is any record of a fixed size.
const MOST_RECORD_BYTES: usize = PATH_MAX as usize;
/// The size of a time, a signal mask or a status, at most.
const SMALL: usize = 16;

#[rustfmt::skip]
const WITHOUT_MEMORY: &[c_long] = &[
    SYS_close, SYS_dup, SYS_dup2, SYS_dup3, SYS_lseek, SYS_fsync, SYS_fdatasync, SYS_ftruncate, SYS_fallocate,
    SYS_flock, SYS_pause, SYS_kill, SYS_tgkill, SYS_alarm, SYS_membarrier, SYS_getuid, SYS_geteuid, SYS_getgid,
    SYS_getegid, SYS_getppid, SYS_socket, SYS_listen, SYS_shutdown, SYS_eventfd2, SYS_umask, SYS_set_robust_list, SYS_msync,
];

/// Each argument of these is a number, or the address of a path or a record.
#[rustfmt::skip]
const WITH_RECORDS: &[c_long] = &[
    SYS_open, SYS_openat, SYS_stat, SYS_lstat, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs,
    SYS_access, SYS_faccessat, SYS_faccessat2, SYS_readlink, SYS_readlinkat, SYS_unlink, SYS_unlinkat, SYS_rename,
    SYS_mkdir, SYS_rmdir, SYS_chdir, SYS_pipe2, SYS_socketpair, SYS_accept, SYS_accept4, SYS_connect, SYS_bind,
    SYS_epoll_ctl, SYS_fcntl, SYS_waitid, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_rt_sigprocmask,
    SYS_rt_sigaction, SYS_clock_gettime, SYS_gettimeofday, SYS_getrusage, SYS_times, SYS_uname, SYS_sysinfo,
    SYS_prlimit64, SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_rseq,
];

/// One piece of memory that a call gets.
pub(crate) enum Use {
    /// The kernel reads or writes all of it, or as much as it can.
    Data(Range<usize>, FaultKind),
    /// It may use any part.
    Other(Range<usize>),
}

fn bytes(start: usize, count: usize) -> Range<usize> {
    if start == 0 { 0..0 } else { start..start.saturating_add(count) }
}

/// # Safety
/// There must be `count` of them at `start`, unless the kernel refuses so many.
pub(crate) unsafe fn buffers(start: usize, count: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    // SAFETY: the caller vouches for them.
    let one = move |index| unsafe { at::<iovec>(start).add(index).read_unaligned() };
    let count = if start == 0 || count > UIO_MAXIOV as usize { 0 } else { count };
    (0..count).map(one).map(|buffer| bytes(buffer.iov_base.addr(), buffer.iov_len))
}

/// Gives `visit` each piece. A call that is not listed may use anything.
///
/// # Safety
/// The call's lists of buffers must be readable.
pub(crate) unsafe fn for_each_use(call: SystemCall, mut visit: impl FnMut(Use)) {
    use FaultKind::{Read, Write};
    let [first, second, third, fourth, fifth, sixth] = call.arguments;
    let mut others = |pieces: &[(usize, usize)]| {
        pieces.iter().for_each(|&(start, count)| visit(Use::Other(bytes(start, count))));
    };
    let array = |count: usize, size: usize| (count as u32 as usize).saturating_mul(size);
    let direction = |reader: &[c_long]| if reader.contains(&call.number) { Read } else { Write };
    #[expect(non_upper_case_globals, reason = "they are the system's names")]
    match call.number {
        SYS_read | SYS_pread64 | SYS_getdents64 => visit(Use::Data(bytes(second, third), Write)),
        SYS_write | SYS_pwrite64 => visit(Use::Data(bytes(second, third), Read)),
        SYS_getrandom | SYS_getcwd => visit(Use::Data(bytes(first, second), Write)),
        SYS_sendto | SYS_recvfrom => {
            others(&[(fifth, size_of::<sockaddr_storage>()), (sixth, SMALL)]);
            visit(Use::Data(bytes(second, third), direction(&[SYS_sendto])));
        }
        SYS_readv
        | SYS_preadv
        | SYS_preadv2
        | SYS_writev
        | SYS_pwritev
        | SYS_pwritev2
        | SYS_process_vm_readv
        | SYS_process_vm_writev => {
            let remote = if [SYS_process_vm_readv, SYS_process_vm_writev].contains(&call.number) { fourth } else { 0 };
            others(&[(second, array(third, size_of::<iovec>())), (remote, array(fifth, size_of::<iovec>()))]);
            let kind = direction(&[SYS_writev, SYS_pwritev, SYS_pwritev2, SYS_process_vm_writev]);
            // SAFETY: the caller vouches for the list.
            unsafe { buffers(second, third) }.for_each(|buffer| visit(Use::Data(buffer, kind)));
        }
        SYS_sendmsg | SYS_recvmsg if second != 0 => {
            // SAFETY: as above.
            let message = unsafe { at::<msghdr>(second).read_unaligned() };
            others(&[
                (second, size_of::<msghdr>()),
                (message.msg_name.addr(), message.msg_namelen as usize),
                (message.msg_control.addr(), message.msg_controllen),
                (message.msg_iov.addr(), array(message.msg_iovlen, size_of::<iovec>())),
            ]);
            // SAFETY: as above.
            let buffers = unsafe { buffers(message.msg_iov.addr(), message.msg_iovlen) };
            buffers.for_each(|buffer| visit(Use::Data(buffer, direction(&[SYS_sendmsg]))));
        }
        SYS_futex => others(&[(first, 4), (fourth, SMALL), (fifth, 4)]),
        SYS_poll => others(&[(first, array(second, size_of::<pollfd>()))]),
        SYS_ppoll => others(&[(first, array(second, size_of::<pollfd>())), (third, SMALL), (fourth, SMALL)]),
        SYS_epoll_wait => others(&[(second, array(third, size_of::<epoll_event>()))]),
        SYS_epoll_pwait => others(&[(second, array(third, size_of::<epoll_event>())), (fifth, SMALL)]),
        SYS_select | SYS_pselect6 => {
            let set = array(first, 1).div_ceil(64) * 8;
            // SAFETY: as above. The last argument leads to the signal mask's address.
            let mask =
                (call.number == SYS_pselect6 && sixth != 0).then(|| unsafe { at::<usize>(sixth).read_unaligned() });
            others(&[
                (second, set),
                (third, set),
                (fourth, set),
                (fifth, SMALL),
                (sixth, SMALL),
                (mask.unwrap_or(0), SMALL),
            ]);
        }
        SYS_nanosleep => others(&[(first, SMALL), (second, SMALL)]),
        SYS_clock_nanosleep => others(&[(third, SMALL), (fourth, SMALL)]),
        SYS_wait4 => others(&[(second, SMALL), (fourth, size_of::<rusage>())]),
        SYS_madvise => others(&[(first, second)]),
        number if WITHOUT_MEMORY.contains(&number) => {}
        number if WITH_RECORDS.contains(&number) => {
            let [first, second, third, fourth, fifth, _] = call.arguments.map(|start| (start, MOST_RECORD_BYTES));
            others(&[first, second, third, fourth, fifth]);
        }
        _ => visit(Use::Other(EVERYTHING)),
    }
}
