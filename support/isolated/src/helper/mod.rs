//! The helper process's side: it loads images and runs kernels until the program ends.

mod debugger;
mod layout;
mod requests;
mod traps;
mod variables;

pub use traps::{Decoder, Instruction, Registers};

use crate::protocol::handshake::Handshake;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::ptr;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// How often to check that the program still exists. Its lifeline does not tell, if a child that it forked during our
/// start has inherited it.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Becomes the helper of the program that started this process. Returns, with the reason, only if that fails.
///
/// # Safety
/// The process must have no other thread, and use no descriptor but its output.
pub unsafe fn serve(decoder: Decoder) -> io::Error {
    let Some(handshake) = Handshake::from_environment() else {
        return io::Error::other("only the offload runtime starts this program, for an isolated device");
    };
    layout::move_away_from(handshake.library);
    // SAFETY: the program passed the socket, and with one thread a child can do anything.
    let socket = unsafe {
        match libc::fork() {
            0 => UnixStream::from_raw_fd(libc::STDIN_FILENO),
            -1 => return io::Error::last_os_error(),
            _ => libc::_exit(0),
        }
    };
    detach();
    match run(&handshake, socket, decoder) {
        Ok(()) => exit_now(),
        Err(error) => error,
    }
}

fn exit_now() -> ! {
    // SAFETY: it has no preconditions. Kernels may still be running, so no exit handler may.
    unsafe { libc::_exit(0) }
}

/// Closes the program's files, and ignores signals that go to the whole job, since the program decides what they mean.
fn detach() {
    // SAFETY: nothing here uses those descriptors, and the set is plain integers.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), ptr::null_mut());
        let jobs = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];
        let limits = [libc::SIGALRM, libc::SIGVTALRM, libc::SIGXCPU, libc::SIGXFSZ, libc::SIGPWR, libc::SIGIO];
        for signal in jobs.into_iter().chain(limits).chain(libc::SIGRTMIN()..=libc::SIGRTMAX()) {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
}

fn run(handshake: &Handshake, mut socket: UnixStream, decoder: Decoder) -> io::Result<()> {
    let (region, alias): &'static _ = Box::leak(Box::new(handshake.regions()?));
    let channel = region.channel();
    let alias_offset = alias.start().wrapping_sub(region.start());
    traps::install(region, alias_offset, decoder);
    let lifeline = handshake.lifeline()?;
    std::thread::Builder::new().spawn(move || {
        while lifeline.lock().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        exit_now()
    })?;
    // SAFETY: the program waits for the answer below, and the process ends with this function.
    unsafe { channel.helper.hold() };
    socket.write_all(&[0])?;
    let mut served = 0;
    // SAFETY: signal 0 only asks whether the process exists.
    while unsafe { libc::kill(handshake.program, 0) } == 0 {
        channel.slot_opened.wait(POLL_INTERVAL);
        for slot in &channel.slots[served..channel.open_slots.load(Ordering::Relaxed)] {
            let spawn = |bytes| {
                std::thread::Builder::new().stack_size(bytes).spawn(move || requests::serve_slot(slot, alias_offset))
            };
            host_process::thread::with_kernel_stack(spawn)?;
            served += 1;
        }
    }
    Ok(())
}
