//! The helper process's side: it loads images and runs kernels until the program ends.

mod meeting;
mod traps;

pub(super) use meeting::Meeting;
pub use traps::{Decoder, Instruction, Registers};

use super::channel::{Message, PAYLOAD_BYTES, Slot};
use super::needs::{self, Need};
use crate::backend::Module;
use crate::backend::cpu::{self, SharedObject};
use crate::{DeviceId, Error, Import};
use std::ffi::CString;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::ptr::{self, with_exposed_provenance_mut as at};
use std::sync::atomic::Ordering;
use std::time::Duration;

const MOVED: &str = "OFFLOAD_ISOLATED_MOVED";

/// How often to look whether the program has ended while a child that it forked during our start has its lifeline.
const PATIENCE: Duration = Duration::from_millis(200);

/// Becomes the helper of the program that started this process. Returns, with the reason, only if that fails.
///
/// # Safety
/// The process must have no other thread, and use no descriptor but its output.
pub unsafe fn serve(decoder: Decoder) -> io::Error {
    let Some(meeting) = Meeting::from_environment() else {
        return io::Error::other("only the offload runtime starts this program, for an isolated device");
    };
    move_away();
    // SAFETY: the program passed the socket, and with one thread a child can do anything.
    let socket = unsafe {
        match libc::fork() {
            0 => UnixStream::from_raw_fd(libc::STDIN_FILENO),
            -1 => return io::Error::last_os_error(),
            _ => libc::_exit(0),
        }
    };
    detach();
    attend(&meeting, socket, decoder).map_or_else(|error| error, |()| leave())
}

fn leave() -> ! {
    // SAFETY: it has no preconditions. Kernels may still be running, so no exit handler may.
    unsafe { libc::_exit(0) }
}

/// Starts again with libraries and heap far from the program's, if the system allows it. Otherwise it is left to
/// chance, and a slim one, whether an address of the program's means something here.
fn move_away() {
    // SAFETY: it only sets a flag for the next `exec`, and gives the earlier flags.
    let before = unsafe { libc::personality(libc::ADDR_COMPAT_LAYOUT as _) };
    if before >= 0 && before & libc::ADDR_COMPAT_LAYOUT == 0 && std::env::var_os(MOVED).is_none() {
        _ = std::env::current_exe().map(|path| std::process::Command::new(path).env(MOVED, "1").exec());
    }
}

/// Lets go of the program's files, and leaves it to the program what a signal to the whole job means.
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

fn attend(meeting: &Meeting, mut socket: UnixStream, decoder: Decoder) -> io::Result<()> {
    let (region, alias): &'static _ = Box::leak(Box::new(meeting.regions()?));
    let (channel, shift) = (region.channel(), alias.start.wrapping_sub(region.start));
    traps::install(region, alias, decoder);
    let lifeline = meeting.lifeline()?;
    std::thread::Builder::new().spawn(move || {
        while lifeline.lock().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        leave()
    })?;
    // SAFETY: the program waits for the answer below, and the process ends with this function.
    unsafe { channel.helper.hold() };
    socket.write_all(&[0])?;
    let mut served = 0;
    // SAFETY: signal 0 only asks whether the process exists.
    while unsafe { libc::kill(meeting.program, 0) } == 0 {
        channel.more_served.wait(PATIENCE);
        for slot in &channel.slots[served..channel.served.load(Ordering::Relaxed)] {
            let spawn = |bytes| std::thread::Builder::new().stack_size(bytes).spawn(move || answer_all(slot, shift));
            host_process::thread::with_kernel_stack(spawn)?;
            served += 1;
        }
    }
    Ok(())
}

/// Device memory is never closed at `shift` from its address.
fn answer_all(slot: &'static Slot, shift: usize) {
    let mut arguments = Vec::new();
    loop {
        while !slot.to_helper.wait(Duration::from_secs(3600)) {}
        // SAFETY: the turn is ours until we answer, and the program vouches for what it asks.
        unsafe {
            let answer = |message, payload: &[u8]| slot.send(&slot.to_program, message, payload);
            let finish = |message, payload: &[u8]| {
                libc::fflush(ptr::null_mut());
                answer(message, payload);
            };
            match slot.message() {
                Message::Launch { function, bytes, guard } => {
                    arguments.clear();
                    arguments.extend(slot.payload(bytes).as_chunks().0.iter().copied().map(usize::from_ne_bytes));
                    traps::guarded(slot, guard, || cpu::call_function(function, &arguments));
                    finish(Message::Done, &[]);
                }
                Message::Read { from, bytes } => answer(Message::Done, std::slice::from_raw_parts(at(from), bytes)),
                Message::Write { to, bytes } => {
                    ptr::copy(slot.payload(bytes).as_ptr(), at(to), bytes);
                    answer(Message::Done, &[]);
                }
                Message::Load { image, image_bytes, bytes } => {
                    let image = std::slice::from_raw_parts(at(image.wrapping_add(shift)), image_bytes);
                    let (message, text) = load(image, &needs::decode(slot.payload(bytes)));
                    finish(message, &text);
                }
                Message::Unload { handle } => {
                    drop(Box::<SharedObject>::from_raw(at(handle)));
                    finish(Message::Done, &[]);
                }
                _ => unreachable!("the program starts with no other message"),
            }
        }
    }
}

unsafe fn load(image: &[u8], needs: &[Need]) -> (Message, Vec<u8>) {
    // What cannot be loaded here, as the program itself cannot, shows as an undefined symbol of the image.
    let bind = |need: &'_ Need| {
        let path = CString::new(need.library.as_os_str().as_bytes()).ok()?;
        // SAFETY: the program has loaded the same library, and a `link_map` starts with the load address.
        unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).cast::<usize>().as_ref().copied() }
    };
    let imports: Vec<_> = needs
        .iter()
        .filter_map(|need| Some(Import { name: &need.import, function: bind(need)? + need.offset }))
        .filter(|import| !import.name.is_empty())
        .collect();
    // SAFETY: the program vouches for the image and the imports.
    match unsafe { SharedObject::load(DeviceId(0), image, &imports, cpu::Keep::Always) } {
        Ok(object) => {
            let base = object.address().0;
            let path = needs::library_of(base).unwrap_or_default().0.into_os_string().into_encoded_bytes();
            let handle = Box::into_raw(Box::new(object)).expose_provenance();
            (Message::Loaded { handle, base, bytes: path.len() }, path)
        }
        Err(error) => {
            let reason = if let Error::ImageLoad { reason, .. } = error { reason } else { error.to_string() };
            let text: Vec<u8> = reason.bytes().take(PAYLOAD_BYTES).collect();
            (Message::Failed { bytes: text.len() }, text)
        }
    }
}
