//! Which of the process's memory can be watched, and the protection that it must get back.

use crate::runs::Runs;
use arrayvec::ArrayVec;
use host_process::arch::SystemCall;
use std::ffi::c_int;
use std::ops::Range;

/// `PROT_*`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Rights(pub(crate) c_int);

impl Rights {
    pub(crate) const NONE: Self = Self(libc::PROT_NONE);
    pub(crate) const DATA: Self = Self(libc::PROT_READ | libc::PROT_WRITE);
}

/// What the system listed when it was last asked, less what has changed since. Only private, writable memory has
/// rights: other processes use what is shared, and the program may rely on the faults of the rest.
pub(crate) struct Mappings(Runs<Option<Rights>>);

impl Mappings {
    pub(crate) const fn new() -> Self {
        Self(Runs::new())
    }

    pub(crate) fn knows(&self, pages: Range<usize>) -> bool {
        self.0.within(pages.clone()).map(|(part, _)| part.len()).sum::<usize>() == pages.len()
    }

    pub(crate) fn watchable(&self, pages: Range<usize>) -> impl Iterator<Item = (Range<usize>, Rights)> {
        self.0.within(pages).filter_map(|(part, rights)| Some((part, rights?)))
    }

    pub(crate) fn forget(&mut self, pages: Range<usize>) {
        self.0.remove(pages);
    }

    /// No page may be closed.
    pub(crate) fn read(&mut self) {
        self.0.clear();
        let (path, flags) = (c"/proc/thread-self/maps", libc::O_RDONLY | libc::O_CLOEXEC);
        // A line's start has all that is needed.
        let (mut buffer, mut line) = ([0u8; 4096], ArrayVec::<u8, 40>::new());
        // SAFETY: the path is a C string, the buffer has that size, and the descriptor is ours. If the file cannot be
        // opened, the other calls fail too.
        unsafe {
            let open = [libc::AT_FDCWD as usize, path.as_ptr().expose_provenance(), flags as usize];
            let file = SystemCall::new(libc::SYS_openat, open).make_directly() as usize;
            let read = [file, buffer.as_mut_ptr().expose_provenance(), buffer.len()];
            while let Ok(count @ 1..) = usize::try_from(SystemCall::new(libc::SYS_read, read).make_directly()) {
                for &byte in &buffer[..count] {
                    if byte != b'\n' {
                        _ = line.try_push(byte);
                    } else if let Some((range, rights)) = parse(&line.take()) {
                        _ = self.0.set(range, Some(rights));
                    }
                }
            }
            SystemCall::new(libc::SYS_close, [file]).make_directly();
        }
    }
}

fn parse(line: &[u8]) -> Option<(Range<usize>, Option<Rights>)> {
    let mut fields = line.split(|&byte| byte == b' ');
    let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
    let rights = match fields.next()? {
        b"rw-p" => Some(Rights::DATA),
        b"rwxp" => Some(Rights(Rights::DATA.0 | libc::PROT_EXEC)),
        _ => None,
    };
    Some((usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?, rights))
}
