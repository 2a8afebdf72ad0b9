//! Translates pointers to `indirect` functions and to virtual tables, for kernels that call through them as they are.
//!
//! Nothing says which words of the data are pointers, so they are known by their values. That is safe for an address of
//! a position-independent object, which is large and random. A smaller one could be an integer, and is left alone.

use crate::warning;
use frontend::snapshot::Map;
use liboffload::mapping::{Copier, SparseCopy};
use liboffload::{DevicePtr, Label, Listener, ListenerRef, Place, Queue, Result};
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

const WORD: usize = size_of::<usize>();
/// Pointers within this many bytes are uploaded in one piece, with all that is between them.
const PIECE_BYTES: usize = 256 << 10;
/// The driver holds a copy of each piece until the queue is waited for.
const PIECES_PER_WAIT: usize = 64;

/// Whether no integer has this value by chance.
fn is_unmistakable(address: usize) -> bool {
    address > u32::MAX as usize
}

/// Whether a pointer in data can be translated, and translated back.
pub(super) fn is_reversible(host: usize, device: DevicePtr) -> bool {
    is_unmistakable(host) && is_unmistakable(device.0)
}

/// The addresses of all the libraries on one device.
pub(crate) struct FunctionPointers {
    /// By host address.
    pub(super) all: Map<usize, DevicePtr>,
    /// Those whose kernels do not look them up.
    pub(super) in_data: Map<usize, DevicePtr>,
    /// The same by device address, where both addresses are unmistakable.
    pub(super) on_host: Map<usize, usize>,
}

impl FunctionPointers {
    /// For a parameter that is known to be a pointer.
    #[inline(never)]
    pub(crate) fn translate_pointer(&self, host: usize) -> usize {
        self.all.get(&host).map_or(host, |device| device.0)
    }

    /// For a parameter that may be an integer.
    #[inline(never)]
    pub(crate) fn translate_value(&self, value: usize, label: Label) -> usize {
        match self.in_data.get(&value) {
            Some(device) if is_unmistakable(value) => return device.0,
            Some(_) => warn_of_doubt(value, label),
            None => {}
        }
        value
    }

    /// Leaves the pieces that have pointers out of the copy, and writes them translated. So a running kernel never sees
    /// a host address, and listeners see one copy.
    unsafe fn upload(&self, host: usize, copy: SparseCopy<'_>, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        let mut pieces: Vec<Range<usize>> = Vec::new();
        for part in copy.parts() {
            // SAFETY: the caller vouches for the source.
            for (offset, value, device) in unsafe { find(&self.in_data, host, part.clone()) } {
                match pieces.last_mut() {
                    _ if !is_reversible(value, device) => warn_of_doubt(value, copy.label),
                    Some(last) if last.start >= part.start && offset - last.start < PIECE_BYTES => {
                        last.end = offset + WORD;
                    }
                    _ => pieces.push(offset..offset + WORD),
                }
            }
        }
        let mut holes = [copy.holes, &pieces].concat();
        holes.sort_unstable_by_key(|hole| hole.start);
        // SAFETY: the caller vouches for both places, and each piece lies in them.
        unsafe {
            let write_pieces = || self.write_translated(DevicePtr(copy.to.address()), host, &pieces, queue);
            SparseCopy { holes: &holes, ..copy }.submit_and_amend(queue, listener, write_pieces)
        }
    }

    /// # Safety
    /// The offsets `pieces` must be valid from both `to` and `host`.
    unsafe fn write_translated(
        &self,
        to: DevicePtr,
        host: usize,
        pieces: &[Range<usize>],
        queue: &Queue,
    ) -> Result<()> {
        for (count, piece) in (1..).zip(pieces) {
            let start = host + piece.start;
            // SAFETY: the caller vouches for the piece on both sides.
            unsafe {
                let mut bytes = std::slice::from_raw_parts(with_exposed_provenance::<u8>(start), piece.len()).to_vec();
                for (offset, value, device) in find(&self.in_data, start, 0..piece.len()) {
                    if is_reversible(value, device) {
                        bytes[offset..][..WORD].copy_from_slice(&device.0.to_ne_bytes());
                    }
                }
                queue.write(to.offset(piece.start), &bytes, Label::NONE, Listener::NONE)?;
            }
            if count % PIECES_PER_WAIT == 0 {
                queue.synchronize(Listener::NONE)?;
            }
        }
        Ok(())
    }

    unsafe fn download(
        &self,
        host: usize,
        copy: SparseCopy<'_>,
        queue: &Queue,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for both places, and the copy has finished when its words are changed.
        unsafe {
            copy.submit_and_amend(queue, listener, || {
                queue.synchronize(Listener::NONE)?;
                for (offset, _, function) in copy.parts().flat_map(|part| find(&self.on_host, host, part)) {
                    with_exposed_provenance_mut::<usize>(host + offset).write(function);
                }
                Ok(())
            })
        }
    }
}

impl Copier for FunctionPointers {
    unsafe fn copy(&self, copy: SparseCopy<'_>, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe {
            match (copy.to, copy.from) {
                (_, Place::Host(host)) if self.in_data.len() > 0 => self.upload(host, copy, queue, listener),
                (Place::Host(host), _) if self.on_host.len() > 0 => self.download(host, copy, queue, listener),
                _ => copy.submit(queue, listener),
            }
        }
    }
}

/// The aligned words at the offsets `part` from `start` that are keys of `table`: each one's offset, value and entry.
///
/// # Safety
/// The bytes must be readable for as long as the result is used.
unsafe fn find<T: Copy>(
    table: &Map<usize, T>,
    start: usize,
    part: Range<usize>,
) -> impl Iterator<Item = (usize, usize, T)> {
    let mut keys = table.into_iter().map(|(&key, _)| key);
    let least = keys.next().unwrap_or(0);
    let span = keys.next_back().unwrap_or(least) - least;
    let words = (start + part.start).div_ceil(WORD)..(start + part.end) / WORD;
    words.filter_map(move |index| {
        // SAFETY: the caller vouches for the word, which is aligned.
        let value = unsafe { with_exposed_provenance::<usize>(index * WORD).read() };
        // Most data is ruled out without a search.
        let entry = (value.wrapping_sub(least) <= span).then(|| table.get(&value))??;
        Some((index * WORD - start, value, *entry))
    })
}

#[cold]
fn warn_of_doubt(value: usize, label: Label) {
    let (cause, remedy) = if is_unmistakable(value) {
        (
            "its address on the device is so small that it could not be told from an integer afterwards",
            "pass it to the region in a pointer variable",
        )
    } else {
        ("in an executable that is not position-independent, it could as well be an integer", "build with -fPIE -pie")
    };
    let problem = format_args!(
        "{label} holds {value:#x}, the host's address of an indirect function or a virtual table. It is not translated for \
         the device, since {cause}; if a kernel calls through it, {remedy}"
    );
    warning::once_for(value, problem);
}
