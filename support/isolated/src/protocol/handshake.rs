//! What a new helper is told about its program, in an environment variable.

use super::region::{Backing, Region};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

pub(crate) struct Handshake {
    pub(crate) program: libc::pid_t,
    /// The thread that waits for the helper. The program's first thread may have ended, and then shows no descriptors.
    thread: usize,
    lifeline: usize,
    start: usize,
    bytes: usize,
    memory: Memory,
    /// An address in one of the program's libraries.
    pub(crate) library: usize,
}

enum Memory {
    Descriptor(usize),
    Segment(usize),
}

impl Handshake {
    pub(crate) const VARIABLE: &str = "OFFLOAD_ISOLATED_MEETING";

    /// The variable's value.
    pub(crate) fn encode(region: &Region, backing: &Backing, lifeline: &File) -> String {
        let memory = match backing {
            Backing::File(file) => format!("file {}", file.as_raw_fd()),
            Backing::Segment(id) => format!("segment {id}"),
        };
        let (program, thread) = (std::process::id(), host_process::thread::id());
        let (lifeline, library) = (lifeline.as_raw_fd(), libc::personality as *const () as usize);
        format!("{memory} {program} {thread} {lifeline} {} {} {library}", region.start(), region.bytes())
    }

    pub(crate) fn from_environment() -> Option<Self> {
        let value = std::env::var(Self::VARIABLE).ok()?;
        let (kind, numbers) = value.split_once(' ')?;
        let numbers: Vec<usize> = numbers.split(' ').filter_map(|number| number.parse().ok()).collect();
        let [memory, program, thread, lifeline, start, bytes, library] = numbers[..] else { return None };
        let memory = if kind == "file" { Memory::Descriptor(memory) } else { Memory::Segment(memory) };
        Some(Self { program: program as libc::pid_t, thread, lifeline, start, bytes, memory, library })
    }

    fn open(&self, descriptor: usize) -> io::Result<File> {
        File::options().read(true).write(true).open(format!("/proc/{}/fd/{descriptor}", self.thread))
    }

    /// Locking it waits until the program has released its device.
    pub(crate) fn lifeline(&self) -> io::Result<File> {
        self.open(self.lifeline)
    }

    /// The shared memory at the program's address for it, and again at another.
    pub(crate) fn regions(&self) -> io::Result<(Region, Region)> {
        let backing = match self.memory {
            Memory::Descriptor(descriptor) => Backing::File(self.open(descriptor)?),
            Memory::Segment(id) => Backing::Segment(id as _),
        };
        Ok((Region::map(&backing, self.bytes, Some(self.start))?, Region::map(&backing, self.bytes, None)?))
    }
}
