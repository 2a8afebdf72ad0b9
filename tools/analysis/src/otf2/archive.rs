//! An OTF2 archive that is being written. All calls into the library are here.

use super::library::{FlushCallbacks, Handle, Library, Ref, UINT64, UNDEFINED};
use crate::{Error, Result, words};
use rustc_hash::FxHashMap;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

/// The one attribute and the one metric.
const BYTES: Ref = 0;
const MEMORY: Ref = 0;

/// Calls the library, and turns a failure into an error.
macro_rules! call {
    ($archive:ident.$function:ident($($argument:expr),*)) => {
        // SAFETY: the handles are the library's own and still open, and the other arguments last for the call.
        $archive.library.check(unsafe { ($archive.library.$function)($($argument),*) })
    };
}

/// `OTF2_LocationType`.
#[derive(Clone, Copy)]
pub(super) enum LocationKind {
    Thread = 1,
    Stream = 2,
    Metric = 3,
}

/// A line of the timeline that takes events, in the order of their times.
pub(super) struct Location {
    id: u64,
    /// Null if the library failed, which each of its functions then reports.
    writer: Handle,
}

pub(super) struct Region<'a> {
    pub(super) name: &'a str,
    pub(super) role: u8,
    pub(super) paradigm: u8,
    pub(super) file: &'a str,
    pub(super) line: u32,
}

pub(super) struct Archive {
    library: Library,
    handle: Handle,
    definitions: Handle,
    attributes: Handle,
    strings: FxHashMap<String, Ref>,
    regions: Ref,
    nodes: Ref,
    groups: Ref,
    locations: u64,
    last_time: u64,
}

impl Archive {
    /// Makes `traces.otf2` and its companions in `folder`.
    pub(super) fn create(library: Library, folder: &Path) -> Result<Self> {
        const WRITE: u8 = 0;
        const POSIX: u8 = 1;
        const UNCOMPRESSED: u8 = 1;
        extern "C" fn always() -> u8 {
            1
        }
        let path = CString::new(folder.as_os_str().as_bytes()).map_err(std::io::Error::from)?;
        // SAFETY: both texts are C strings.
        let handle =
            unsafe { (library.open)(path.as_ptr(), c"traces".as_ptr(), WRITE, 1 << 20, 4 << 20, POSIX, UNCOMPRESSED) };
        if handle.is_null() {
            return Err(Error::Otf2("it made no archive".to_owned()));
        }
        let mut archive = Self {
            library,
            handle,
            definitions: ptr::null_mut(),
            attributes: ptr::null_mut(),
            strings: FxHashMap::default(),
            regions: 0,
            nodes: 0,
            groups: 0,
            locations: 0,
            last_time: 0,
        };
        call!(archive.set_flush_callbacks(handle, &FlushCallbacks { before: always, after: 0 }, 0))?;
        call!(archive.set_serial(handle))?;
        call!(archive.set_creator(handle, c"offload".as_ptr()))?;
        call!(archive.open_event_files(handle))?;
        // SAFETY: the archive is open.
        unsafe {
            archive.definitions = (archive.library.global_writer)(handle);
            archive.attributes = (archive.library.new_attributes)();
        }
        archive.define_measures()?;
        Ok(archive)
    }

    fn define_measures(&mut self) -> Result<()> {
        /// An absolute value that holds until the next.
        const MODE: u8 = 1 | 3 << 4;
        const ASYNCHRONOUS: u8 = 2;
        const ABSTRACT: u8 = 1;
        let (nothing, bytes, memory) = (self.string("")?, self.string("bytes")?, self.string("device memory")?);
        call!(self.attribute(self.definitions, BYTES, bytes, nothing, UINT64))?;
        call!(self.metric_member(self.definitions, MEMORY, memory, nothing, 0, MODE, UINT64, 0, 0, bytes))?;
        call!(self.metric_class(self.definitions, MEMORY, 1, &MEMORY, ASYNCHRONOUS, ABSTRACT))
    }

    fn string(&mut self, text: &str) -> Result<Ref> {
        if let Some(&known) = self.strings.get(text) {
            return Ok(known);
        }
        let (number, printable) = (self.strings.len() as Ref, CString::new(words::printable(text)).unwrap_or_default());
        self.strings.insert(text.to_owned(), number);
        call!(self.string(self.definitions, number, printable.as_ptr())).map(|()| number)
    }

    pub(super) fn region(&mut self, region: &Region<'_>) -> Result<Ref> {
        let Region { name, role, paradigm, file, line } = *region;
        let (name, nothing, file) = (self.string(name)?, self.string("")?, self.string(file)?);
        call!(self.region(self.definitions, self.regions, name, name, nothing, role, paradigm, 0, file, line, line))?;
        Ok(next(&mut self.regions))
    }

    /// A part of the system, such as a machine.
    pub(super) fn node(&mut self, name: &str, class: &str, parent: Option<Ref>) -> Result<Ref> {
        let (name, class) = (self.string(name)?, self.string(class)?);
        call!(self.node(self.definitions, self.nodes, name, class, parent.unwrap_or(UNDEFINED)))?;
        Ok(next(&mut self.nodes))
    }

    /// A process, or with a `creator` one of that process's devices.
    pub(super) fn group(&mut self, name: &str, node: Ref, creator: Option<Ref>) -> Result<Ref> {
        let (name, kind) = (self.string(name)?, if creator.is_some() { 2 } else { 1 });
        call!(self.group(self.definitions, self.groups, name, kind, node, creator.unwrap_or(UNDEFINED)))?;
        Ok(next(&mut self.groups))
    }

    pub(super) fn open_location(&mut self) -> Location {
        let id = self.locations;
        self.locations += 1;
        // SAFETY: the archive is open.
        Location { id, writer: unsafe { (self.library.event_writer)(self.handle, id) } }
    }

    pub(super) fn close_location(
        &mut self,
        location: Location,
        name: &str,
        kind: LocationKind,
        group: Ref,
    ) -> Result<()> {
        let (name, mut events) = (self.string(name)?, 0);
        call!(self.count_events(location.writer, &mut events))?;
        call!(self.close_event_writer(self.handle, location.writer))?;
        call!(self.location(self.definitions, location.id, name, kind as u8, events, group))
    }

    pub(super) fn enter(&mut self, location: &Location, time: u64, region: Ref, bytes: Option<u64>) -> Result<()> {
        if let Some(bytes) = bytes {
            call!(self.add_attribute(self.attributes, BYTES, bytes))?;
        }
        call!(self.enter(location.writer, self.attributes, time, region))
    }

    pub(super) fn leave(&mut self, location: &Location, time: u64, region: Ref) -> Result<()> {
        self.last_time = self.last_time.max(time);
        call!(self.leave(location.writer, ptr::null_mut(), time, region))
    }

    pub(super) fn memory(&mut self, location: &Location, time: u64, bytes: u64) -> Result<()> {
        call!(self.metric(location.writer, ptr::null_mut(), time, MEMORY, 1, &UINT64, &bytes))
    }

    /// `calendar` is time 0 in nanoseconds since 1970.
    pub(super) fn finish(mut self, calendar: u64) -> Result<()> {
        call!(self.close_event_files(self.handle))?;
        // Readers expect a file of local definitions for each location, though it has none.
        call!(self.open_definition_files(self.handle))?;
        for id in 0..self.locations {
            call!(self.close_local_writer(self.handle, (self.library.local_writer)(self.handle, id)))?;
        }
        call!(self.close_definition_files(self.handle))?;
        call!(self.clock(self.definitions, 1_000_000_000, 0, self.last_time + 1, calendar))?;
        let handle = std::mem::replace(&mut self.handle, ptr::null_mut());
        call!(self.close(handle))
    }
}

fn next(counter: &mut Ref) -> Ref {
    std::mem::replace(counter, *counter + 1)
}

impl Drop for Archive {
    fn drop(&mut self) {
        _ = call!(self.delete_attributes(self.attributes));
        if !self.handle.is_null() {
            _ = call!(self.close(self.handle));
        }
    }
}
