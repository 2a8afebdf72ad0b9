//! Walks the chunks of a file, reading its definitions and noting where each stream's events are.

use super::source::Input;
use super::{Error, Status};
use crate::definitions::Definitions;
use crate::layout::{self, ChunkHeader, DEFINITIONS, FileHeader, LIVE, MAGIC, MAX_CHUNK, Plain, SEALED};
use crate::varint::Cursor;
use crate::{Ending, State, VERSION};
use std::collections::BTreeMap;
use std::sync::atomic::{Ordering, fence};

/// The payload of a chunk, all of which is inside the file.
pub(super) struct Chunk {
    pub(super) offset: u64,
    pub(super) len: u32,
    /// `None` if the file ends inside it.
    pub(super) seal: Option<u64>,
    /// A live chunk is read along with its header, since a running program goes on changing both.
    contents: Option<Vec<u8>>,
}

impl Chunk {
    pub(super) fn load(&self, input: &Input<'_>, into: &mut Vec<u8>) -> Result<(), Error> {
        into.resize(self.len as usize, 0);
        match &self.contents {
            Some(contents) => into.copy_from_slice(contents),
            None => input.read(self.offset, into)?,
        }
        let is_intact = self.seal.is_none_or(|seal| layout::matches_seal(into, seal));
        if is_intact { Ok(()) } else { Err(damage(self.offset, "a chunk does not match its checksum")) }
    }
}

pub(super) fn damage(offset: u64, cause: &'static str) -> Error {
    Error::Damaged { offset, cause }
}

pub(super) struct Index {
    pub(super) status: Status,
    pub(super) tick: f64,
    pub(super) last_alive: u64,
    pub(super) launched: u64,
    pub(super) definitions: Definitions,
    pub(super) streams: Vec<Vec<Chunk>>,
}

#[derive(Default)]
struct StreamChunks {
    sealed: Vec<Chunk>,
    live: Option<(u32, Chunk)>,
}

fn file_header(input: &Input<'_>, size: u64) -> Result<FileHeader, Error> {
    let mut header = FileHeader::default();
    let start = &mut header.bytes()[..size.min(size_of::<FileHeader>() as u64) as usize];
    input.read(0, start)?;
    match size {
        0 => Err(Error::Empty),
        _ if !start.iter().zip(&MAGIC).all(|(byte, expected)| byte == expected) => Err(Error::foreign(start)),
        _ if start.len() < size_of::<FileHeader>() => Err(Error::Stub(size)),
        _ if header.version > VERSION => Err(Error::Newer(header.version)),
        _ if header.version == 0 => Err(damage(8, "its format version is 0")),
        _ => Ok(header),
    }
}

impl Index {
    pub(super) fn read(input: &Input<'_>) -> Result<Self, Error> {
        let header = file_header(input, input.len()?)?;
        // Asked again, since a running program lengthens the file before it says so in the header.
        let (size, length, tick) = (input.len()?, header.length.into_inner(), f64::from_bits(header.tick.into_inner()));
        if !(1e-3..1e3).contains(&tick) {
            return Err(damage(32, "its clock's rate is impossible"));
        }
        let status = Status {
            state: if header.state.into_inner() == 0 { State::Unfinished } else { State::Finished },
            ending: Ending::from_code(header.ending),
            lost: header.lost.into_inner(),
            failure: Some(header.failure.into_inner() as i32).filter(|&number| number != 0),
            missing_bytes: length.saturating_sub(size),
        };
        let mut index = Self {
            status,
            tick,
            last_alive: header.last_alive,
            launched: header.launched,
            definitions: Definitions::default(),
            streams: Vec::new(),
        };
        let streams = index.walk(input, length, size)?;
        if index.definitions.process.is_none() {
            return Err(if size < length { Error::Stub(size) } else { damage(64, "it describes no process") });
        }
        for StreamChunks { mut sealed, live } in streams.into_values() {
            match live.filter(|_| sealed.last().is_none_or(|last| last.seal.is_some())) {
                Some((sequence, chunk)) if sequence as usize == sealed.len() => sealed.push(chunk),
                Some((sequence, chunk)) if sequence as usize > sealed.len() && status.is_whole() => {
                    return Err(damage(chunk.offset, "a thread's earlier events are missing"));
                }
                // It has been sealed already, or the chunk before it was lost when the file was truncated.
                _ => {}
            }
            index.streams.push(sealed);
        }
        Ok(index)
    }

    /// `length` is what the file should have, and `size` what it has.
    fn walk(&mut self, input: &Input<'_>, length: u64, size: u64) -> Result<BTreeMap<u32, StreamChunks>, Error> {
        const HEADER: u64 = size_of::<ChunkHeader>() as u64;
        let (mut streams, mut payload) = (BTreeMap::<u32, StreamChunks>::new(), Vec::new());
        let mut start = size_of::<FileHeader>() as u64;
        while start < length && start + HEADER <= size {
            let mut header = ChunkHeader::default();
            input.read(start, header.bytes())?;
            let (offset, used, sequence) = (start + HEADER, *header.used.get_mut(), *header.sequence.get_mut());
            let end = offset + u64::from(header.capacity);
            if !header.is_intact() {
                return Err(damage(start, "a chunk's header does not match its checksum"));
            } else if header.capacity > MAX_CHUNK || used > header.capacity || end > length {
                return Err(damage(start, "a chunk's length is impossible"));
            }
            let len = u64::from(used).min(size - offset) as u32;
            let mut chunk = Chunk { offset, len, seal: (len == used).then(|| *header.seal.get_mut()), contents: None };
            match header.kind {
                DEFINITIONS if chunk.seal.is_some() => {
                    chunk.load(input, &mut payload)?;
                    self.definitions.decode(Cursor(&payload)).ok_or(damage(offset, "a definition is malformed"))?;
                }
                SEALED => {
                    let sealed = &mut streams.entry(header.stream).or_default().sealed;
                    if sequence as usize != sealed.len() {
                        return Err(damage(start, "a thread's chunks are out of order"));
                    }
                    sealed.push(chunk);
                }
                LIVE => {
                    let loaded = chunk.load(input, &mut payload);
                    // A running program may have drained it meanwhile, and begun to fill it again.
                    fence(Ordering::Acquire);
                    input.read(start, header.bytes())?;
                    if *header.sequence.get_mut() == sequence {
                        loaded?;
                        chunk.contents = Some(payload.clone());
                        streams.entry(header.stream).or_default().live = Some((sequence, chunk));
                    }
                }
                _ => {}
            }
            start = end;
        }
        if start < length && size >= length {
            Err(damage(start, "it ends inside a chunk's header"))
        } else {
            Ok(streams)
        }
    }
}
