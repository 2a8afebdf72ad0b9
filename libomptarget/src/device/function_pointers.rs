//! Translates pointers to `indirect` functions and to virtual tables, for kernels that call through them as they are.
//!
//! Nothing says which words of the data are pointers, so they are known by their values. That is safe for a large and
//! random address, such as one in a position-independent executable. A small one could be an integer.

use super::search::{self, WORD};
use crate::warning;
use frontend::snapshot::Map;
use liboffload::mapping::{Copier, SparseCopy};
use liboffload::{DevicePtr, Label, Listener, ListenerRef, Place, Queue, Result};
use std::ops::Range;
use std::ptr::with_exposed_provenance;

/// Pointers within this many bytes are uploaded in one piece, with all that is between them.
const PIECE_BYTES: usize = 256 << 10;
/// The driver holds a copy of each piece until the queue is waited for.
const PIECES_PER_WAIT: usize = 64;

/// Whether no integer has this value by chance.
pub(super) fn is_unmistakable(address: usize) -> bool {
    address > u32::MAX as usize
}

/// The addresses of all the libraries on one device.
pub(crate) struct FunctionPointers {
    /// By host address.
    pub(super) on_device: Map<usize, DevicePtr>,
    /// The same by device address, where the host's is unmistakable.
    pub(super) on_host: Map<usize, Origin>,
}

/// The host's address that one of the device's stands for.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Loaded(usize),
    /// Its image has been unloaded. Data on the device may still have the address, but so may a newer pointer.
    Closed(usize),
}

impl FunctionPointers {
    /// For a parameter that is known to be a pointer.
    #[inline(never)]
    pub(crate) fn translate_pointer(&self, host: usize) -> usize {
        self.on_device.get(&host).map_or(host, |device| device.0)
    }

    /// For a parameter that may be an integer.
    #[inline(never)]
    pub(crate) fn translate_value(&self, value: usize, label: Label) -> usize {
        match self.on_device.get(&value) {
            Some(device) if is_unmistakable(value) => return device.0,
            Some(_) => warn_of_small_host_address(value, label),
            None => {}
        }
        value
    }

    /// Leaves the pieces that have pointers out of the copy, and writes them translated. So a running kernel never sees
    /// a host address, and listeners see one copy.
    unsafe fn upload(&self, ends: Ends, copy: SparseCopy<'_>, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        let mut pieces: Vec<Range<usize>> = Vec::new();
        for part in copy.parts() {
            // SAFETY: the caller vouches for the source.
            for (offset, value, _) in unsafe { ends.find(&self.on_device, part.clone()) } {
                match pieces.last_mut() {
                    _ if !is_unmistakable(value) => warn_of_small_host_address(value, copy.label),
                    Some(last) if last.start >= part.start && offset - last.start < PIECE_BYTES => {
                        last.end = offset + WORD;
                    }
                    _ => pieces.push(offset..offset + WORD),
                }
            }
        }
        let mut holes = [copy.holes, &pieces].concat();
        holes.sort_unstable_by_key(|hole| hole.start);
        let copy = SparseCopy { holes: &holes, ..copy };
        // SAFETY: the caller vouches for both places, and each piece lies in them.
        unsafe { copy.submit_and_amend(queue, listener, || self.write_translated(ends, &pieces, queue)) }
    }

    /// # Safety
    /// The offsets `pieces` must be valid at both ends.
    unsafe fn write_translated(&self, ends: Ends, pieces: &[Range<usize>], queue: &Queue) -> Result<()> {
        for (count, piece) in (1..).zip(pieces) {
            // SAFETY: the caller vouches for the piece.
            unsafe {
                let start = with_exposed_provenance::<u8>(ends.host + piece.start);
                let mut bytes = std::slice::from_raw_parts(start, piece.len()).to_vec();
                for (offset, value, device) in ends.find(&self.on_device, piece.clone()) {
                    if is_unmistakable(value) {
                        bytes[offset - piece.start..][..WORD].copy_from_slice(&device.0.to_ne_bytes());
                    }
                }
                queue.write(ends.device.offset(piece.start), &bytes, Label::NONE, Listener::NONE)?;
            }
            if count % PIECES_PER_WAIT == 0 {
                queue.synchronize(Listener::NONE)?;
            }
        }
        Ok(())
    }

    /// The host never holds a device's address, even briefly: its threads may go on calling an object's virtual functions
    /// while a region copies the object back.
    unsafe fn download(
        &self,
        ends: Ends,
        copy: SparseCopy<'_>,
        queue: &Queue,
        listener: ListenerRef<'_>,
    ) -> Result<()> {
        let translate = |start: usize, bytes: &mut [u8]| {
            let (head, rest) = bytes.split_at_mut(ends.bytes_before_word(start).min(bytes.len()));
            let (words, tail) = rest.as_chunks_mut::<WORD>();
            if let Some(address) = search::cut_key(&self.on_host, head, tail) {
                warn_of_cut_pointer(address, copy.label);
            }
            for (index, value, origin) in Vec::from_iter(search::keys_in(&self.on_host, words)) {
                let place = with_exposed_provenance::<usize>(ends.host + start + head.len() + index * WORD);
                // SAFETY: the caller vouches for the destination.
                let earlier = || unsafe { place.read_unaligned() };
                words[index] = self.for_host(value, origin, earlier, copy.label).to_ne_bytes();
            }
        };
        // SAFETY: the caller's promise is the one needed.
        unsafe { copy.download_edited(queue, listener, translate) }
    }

    /// What the host gets for the device's `value`. Where that may be something else than an address of code, it is
    /// taken for one only if the word that it replaces, `earlier`, was one too.
    fn for_host(&self, value: usize, origin: Origin, earlier: impl FnOnce() -> usize, label: Label) -> usize {
        match origin {
            Origin::Loaded(host) if is_unmistakable(value) => host,
            Origin::Loaded(host) => {
                let earlier = earlier();
                let Some(device) = self.on_device.get(&earlier).filter(|_| is_unmistakable(earlier)) else {
                    return value;
                };
                warn_of_small_device_address(label);
                // Two images can have the same small address.
                if device.0 == value { earlier } else { host }
            }
            Origin::Closed(host) if is_unmistakable(value) && earlier() == host => host,
            Origin::Closed(_) => value,
        }
    }
}

impl Copier for FunctionPointers {
    unsafe fn copy(&self, copy: SparseCopy<'_>, queue: &Queue, listener: ListenerRef<'_>) -> Result<()> {
        // SAFETY: the caller's promise is the one needed.
        unsafe {
            match (copy.to, copy.from) {
                (Place::Device(_, device), Place::Host(host)) => {
                    self.upload(Ends { host, device }, copy, queue, listener)
                }
                (Place::Host(host), Place::Device(_, device)) if self.on_host.len() > 0 => {
                    self.download(Ends { host, device }, copy, queue, listener)
                }
                _ => copy.submit(queue, listener),
            }
        }
    }
}

/// Where a copy starts on each side.
#[derive(Clone, Copy)]
struct Ends {
    host: usize,
    device: DevicePtr,
}

impl Ends {
    /// Words are aligned on the device, so that a copy back finds the same ones whatever buffer it goes to.
    fn bytes_before_word(self, offset: usize) -> usize {
        (self.device.0 + offset).wrapping_neg() % WORD
    }

    /// The host's words at the offsets `part` that are keys of `table`: each one's offset, value and entry.
    ///
    /// # Safety
    /// The host's bytes must be readable for as long as the result is used.
    unsafe fn find<T: Copy>(
        self,
        table: &Map<usize, T>,
        part: Range<usize>,
    ) -> impl Iterator<Item = (usize, usize, T)> {
        let start = part.end.min(part.start + self.bytes_before_word(part.start));
        // SAFETY: the caller vouches for the bytes.
        let words = unsafe {
            std::slice::from_raw_parts(with_exposed_provenance(self.host + start), (part.end - start) / WORD)
        };
        search::keys_in(table, words).map(move |(index, value, entry)| (start + index * WORD, value, entry))
    }
}

#[cold]
fn warn_of_cut_pointer(address: usize, label: Label) {
    let problem = format_args!(
        "the copy back of {label} seems to have only a part of a pointer to an indirect function or a virtual table, so the \
         host gets that part of the device's address. Divide such data at multiples of {WORD} bytes"
    );
    warning::once_for(address, problem);
}

#[cold]
fn warn_of_small_host_address(value: usize, label: Label) {
    let problem = format_args!(
        "{label} holds {value:#x}, the host's address of an indirect function or a virtual table. It is not translated for \
         the device, since in an executable that is not position-independent it could as well be an integer; if a kernel \
         calls through it, build with -fPIE -pie"
    );
    warning::once_for(value, problem);
}

#[cold]
fn warn_of_small_device_address(label: Label) {
    let problem = format_args!(
        "the device's functions have addresses that cannot be told from small integers. In the copy back of {label}, they \
         are taken for pointers only where the host had one; a pointer that a kernel stores elsewhere stays the device's. \
         Use map(to:) for data that has function pointers"
    );
    warning::once_for(label.word(), problem);
}

#[cfg(test)]
mod tests {
    use super::*;
    use liboffload::{MemoryKind, Platform};
    use std::ptr::with_exposed_provenance_mut;

    const FIRST: usize = 0x5555_0000_1000;
    const SECOND: usize = 0x5555_0000_1040;

    /// Uploads `words`, lets `kernel` change them on a CPU device, and downloads them again.
    fn round_trip(on_device: [usize; 2], mut words: [usize; 4], kernel: impl FnOnce(&mut [usize; 4])) -> [usize; 4] {
        let pairs = || [FIRST, SECOND].into_iter().zip(on_device);
        let by_host = Map::new().insert_many(pairs().map(|(host, device)| (host, DevicePtr(device))));
        let on_host = Map::new().insert_many(pairs().map(|(host, device)| (device, Origin::Loaded(host))));
        let pointers = FunctionPointers { on_device: by_host, on_host };
        let platform = Platform::with_cpu_devices(1);
        let lease = platform.devices()[0].lease().unwrap();
        let (queue, bytes) = (lease.borrow_queue().unwrap(), size_of_val(&words));
        let block = queue.allocate(bytes, MemoryKind::Device, Label::NONE, Listener::NONE).unwrap();
        let (host, device) =
            (Place::Host(words.as_mut_ptr().expose_provenance()), Place::Device(queue.device(), block));
        let copy = |to, from| SparseCopy { to, from, bytes, holes: &[], label: Label::NONE };
        // SAFETY: both places have that size, and a CPU device's memory is in this process.
        unsafe {
            pointers.copy(copy(device, host), &queue, Listener::NONE).unwrap();
            kernel(&mut *with_exposed_provenance_mut(block.0));
            pointers.copy(copy(host, device), &queue, Listener::NONE).unwrap();
        }
        words
    }

    #[test]
    fn a_small_integer_is_taken_for_a_function_only_where_the_host_had_one() {
        let back = round_trip([8, 16], [FIRST, 8, SECOND, SECOND], |words| {
            assert_eq!(*words, [8, 8, 16, 16]);
            (words[0], words[3]) = (16, 5);
        });
        assert_eq!(back, [SECOND, 8, SECOND, 5]);
    }

    #[test]
    fn a_large_address_is_known_anywhere() {
        let back = round_trip([7 << 40, 8 << 40], [FIRST, 0, FIRST + 1, 0], |words| {
            assert_eq!(*words, [7 << 40, 0, FIRST + 1, 0]);
            words[1] = 8 << 40;
        });
        assert_eq!(back, [FIRST, SECOND, FIRST + 1, 0]);
    }
}
