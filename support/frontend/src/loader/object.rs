//! One loaded object, and where its segments are.

use libc::Elf64_Phdr;
use liboffload::HostRange;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// An executable or shared library in this process.
#[derive(Clone)]
pub struct Object {
    pub(super) name: CString,
    pub(super) bias: usize,
    pub(super) segments: Vec<Elf64_Phdr>,
}

impl Object {
    /// Whether it is the program itself.
    pub fn is_executable(&self) -> bool {
        self.name.is_empty()
    }

    /// The name by which the loader knows it.
    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// Its file.
    pub fn path(&self) -> PathBuf {
        if self.is_executable() {
            host_process::executable().unwrap_or_default()
        } else {
            OsStr::from_bytes(self.name.to_bytes()).into()
        }
    }

    /// The load bias: what the loader added to the addresses in its file.
    pub fn bias(&self) -> usize {
        self.bias
    }

    /// From its first address to its last.
    pub fn extent(&self) -> HostRange {
        let loaded =
            || self.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD).map(|segment| self.span(segment));
        let (start, end) =
            (loaded().map(|span| span.start).min().unwrap_or(0), loaded().map(|span| span.end).max().unwrap_or(0));
        HostRange::new(start, end - start).expect("a loaded object fits in the address space")
    }

    /// Whether `address` lies in it.
    pub fn holds(&self, address: usize) -> bool {
        self.segment_at(libc::PT_LOAD, address).is_some()
    }

    /// Whether it defines thread-local variables.
    pub fn has_thread_locals(&self) -> bool {
        self.segments.iter().any(|segment| segment.p_type == libc::PT_TLS)
    }

    /// Whether it is the [second load](host_process::shared_object::prepare_second_load) of another object.
    pub fn is_second_load(&self) -> bool {
        self.segments.iter().any(|segment| segment.p_paddr == host_process::shared_object::SECOND_LOAD_MARK)
    }

    /// The segments that have its variables.
    pub fn writable_segments(&self) -> impl Iterator<Item = HostRange> {
        let is_writable = |segment: &&Elf64_Phdr| segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W != 0;
        let spans = self.segments.iter().filter(is_writable).map(|segment| self.span(segment));
        spans.filter_map(|span| HostRange::new(span.start, span.len()))
    }

    /// Where the byte at `address` is in its file.
    pub fn offset_in_file(&self, address: usize) -> Option<u64> {
        self.segment_at(libc::PT_LOAD, address)
            .map(|segment| segment.p_offset + (address - self.span(segment).start) as u64)
    }

    pub(super) fn span(&self, segment: &Elf64_Phdr) -> std::ops::Range<usize> {
        let start = self.bias.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    pub(super) fn segment_at(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        self.segments.iter().find(|segment| segment.p_type == kind && self.span(segment).contains(&address))
    }
}
