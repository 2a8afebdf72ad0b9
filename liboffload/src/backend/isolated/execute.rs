//! Carries out a command, and waits for it.

use super::device::Isolated;
use crate::backend::{Command, Function, cpu, solid_parts};
use crate::listener::Completion;
use crate::sync::lock;
use crate::{Error, Place, Result};
use offload_isolated::protocol::{ArgumentForm, CodePlace, LaunchMode, Message, PAYLOAD_BYTES, Verdict, Watcher};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as at;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

impl Isolated {
    /// # Safety
    /// The addresses in `command` must be valid.
    pub(super) unsafe fn execute(
        &self,
        command: &Command<'_>,
        completion: Option<Completion>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> Result<()> {
        self.link.refuse_if_forked()?;
        if matches!(command, Command::Launch { arguments, .. } if size_of_val(&**arguments) > PAYLOAD_BYTES) {
            return Err(Error::Unsupported { device: self.link.device, what: "give a kernel over 8192 arguments" });
        }
        let (id, mut outcome) = (self.link.device, Ok(()));
        // SAFETY: the caller vouches for the addresses.
        Completion::time(completion, || unsafe {
            outcome = match *command {
                Command::Copy { to, from, bytes, ref holes } => self.copy_around(to, from, bytes, holes),
                Command::Write { to, ref data, ref holes } => {
                    let from = Place::Host(data.as_ptr().expose_provenance());
                    self.copy_around(Place::Device(id, to), from, data.len(), holes)
                }
                Command::Fill { to, value, bytes } => self.fill(Place::Device(id, to), value, bytes),
                Command::Launch { ref function, ref arguments, .. } => self.launch(function, arguments, watcher),
            }
        });
        outcome
    }

    /// An image's variables, and what a kernel gets from `malloc`, are in the helper alone.
    fn is_private(&self, place: Place) -> bool {
        !place.is_in_process() && !self.link.region().holds(place.address())
    }

    unsafe fn copy_around(&self, to: Place, from: Place, bytes: usize, holes: &[Range<usize>]) -> Result<()> {
        // SAFETY: the caller vouches for both places, and the holes lie within them.
        solid_parts(bytes, holes)
            .try_for_each(|part| unsafe { self.copy(to.offset(part.start), from.offset(part.start), part.len()) })
    }

    unsafe fn copy(&self, to: Place, from: Place, bytes: usize) -> Result<()> {
        let (target, source) = (to.address(), from.address());
        // SAFETY: the caller vouches for both places, and those that are not private are in this process.
        unsafe {
            match (self.is_private(to), self.is_private(from)) {
                (false, false) => cpu::copy_bytes(target, source, bytes),
                (true, false) => self.write_private(target, std::slice::from_raw_parts(at(source), bytes))?,
                (false, true) => self.read_private(source, std::slice::from_raw_parts_mut(at(target), bytes))?,
                (true, true) => {
                    let mut between = vec![0; bytes];
                    self.read_private(source, &mut between)?;
                    self.write_private(target, &between)?;
                }
            }
        }
        Ok(())
    }

    unsafe fn fill(&self, to: Place, value: u8, bytes: usize) -> Result<()> {
        if self.is_private(to) {
            return self.write_private(to.address(), &vec![value; bytes]);
        }
        // SAFETY: the caller vouches for the place, which is in this process.
        unsafe { at::<u8>(to.address()).write_bytes(value, bytes) };
        Ok(())
    }

    fn write_private(&self, start: usize, data: &[u8]) -> Result<()> {
        let mut pieces = (start..).step_by(PAYLOAD_BYTES).zip(data.chunks(PAYLOAD_BYTES));
        self.link.with_slot(|helper| {
            pieces.try_for_each(|(to, piece)| helper.ask(Message::Write { to, bytes: piece.len() }, piece).map(drop))
        })
    }

    fn read_private(&self, start: usize, out: &mut [u8]) -> Result<()> {
        self.link.with_slot(|helper| {
            for (from, piece) in (start..).step_by(PAYLOAD_BYTES).zip(out.chunks_mut(PAYLOAD_BYTES)) {
                helper.ask(Message::Read { from, bytes: piece.len() }, &[])?;
                piece.copy_from_slice(helper.payload(piece.len()));
            }
            Ok(())
        })
    }

    /// No watched kernel runs meanwhile, which could write to the pages as they move.
    pub(super) fn share_variable(&self, variable: Range<usize>, accept: &mut dyn FnMut(usize)) -> Result<()> {
        let _no_kernel = lock(&self.watch_lock);
        let request = Message::Share { start: variable.start, end: variable.end };
        match self.link.with_slot(|helper| helper.ask(request, &[]))? {
            Message::Shared { at } => accept(at),
            Message::Done => {}
            _ => return Err(Error::Unsupported { device: self.link.device, what: "fit a variable in shared memory" }),
        }
        Ok(())
    }

    /// The arguments must fit a message.
    fn launch(&self, function: &Function, arguments: &[usize], mut watcher: Option<&mut Watcher<'_>>) -> Result<()> {
        let bytes = size_of_val(arguments);
        // SAFETY: words are valid as bytes. What the program has printed is to come before what the kernel prints.
        let arguments = unsafe {
            libc::fflush(stdout);
            std::slice::from_raw_parts(arguments.as_ptr().cast(), bytes)
        };
        let watching = watcher.is_some().then(|| lock(&self.watch_lock));
        let mode = if watching.is_some() { LaunchMode::Watched } else { LaunchMode::Unwatched };
        self.link.with_slot(|helper| {
            let launch = match function.form {
                ArgumentForm::Separate => Message::Launch { function: function.handle, bytes, mode },
                ArgumentForm::Array => Message::LaunchWithArray { function: function.handle, bytes, mode },
            };
            let mut answer = helper.ask(launch, arguments)?;
            while let Message::Trapped(access) = answer {
                let code = lock(&self.code).iter().find(|code| code.extent.contains(&access.instruction)).cloned();
                let place = code
                    .as_ref()
                    .map(|code| CodePlace { image: &code.path, offset: access.instruction - code.extent.start });
                let verdict = watcher.as_mut().map_or(Verdict::Stop, |watcher| watcher(&access, place));
                answer = helper.ask(Message::Judged(verdict), &[])?;
            }
            Ok(())
        })
    }
}
