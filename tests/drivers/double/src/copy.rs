//! Copies and fills.

use crate::objects::{Block, Handle, Place, Source, Transfer, Work};
use crate::settings::{Contexts, Pageable, SETTINGS};
use crate::state::{Locked, State};
use crate::status::{Result, require};
use crate::stream::{self};
use crate::{arena, log};
use serde_json::json;

/// What the entry point says that an address is.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Host(usize),
    /// Of the stream's device.
    Device(usize),
    /// Of any device.
    Devices(usize),
    /// Of this context.
    Peer(usize, Handle),
    /// The driver is to find out.
    Unified(usize),
}

impl End {
    pub(crate) fn offset(mut self, bytes: usize) -> Self {
        let (Self::Host(address)
        | Self::Device(address)
        | Self::Devices(address)
        | Self::Peer(address, _)
        | Self::Unified(address)) = &mut self;
        *address += bytes;
        self
    }
}

#[derive(Clone, Copy)]
pub(crate) enum When {
    /// The call returns after the copy, which goes through the null stream.
    Now,
    On(Handle),
}

pub(crate) fn copy(state: &mut Locked, to: End, from: End, size: usize, when: When) -> Result {
    let stream = state.stream_for_work(if let When::On(stream) = when { stream } else { 0 })?;
    if size == 0 {
        return Ok(());
    }
    let (to, from) = (state.place(to, size, stream)?, state.place(from, size, stream)?);
    require!(to.address.abs_diff(from.address) >= size, INVALID_VALUE, "the two ranges of a copy overlap");
    let is_staged = |place: &Place| place.block.is_none() && SETTINGS.pageable == Pageable::Staged;
    let must_wait = matches!(when, When::Now) || is_staged(&to);
    let from = if is_staged(&from) && !must_wait {
        // SAFETY: the caller guarantees its own memory.
        Source::Staged(unsafe { std::slice::from_raw_parts(from.address as *const u8, size) }.to_vec())
    } else {
        Source::Memory(from)
    };
    let end = state.submit(stream, Work::Copy(Transfer { to, from, size, stream }))?;
    if must_wait { stream::synchronize(state, end) } else { Ok(()) }
}

impl State {
    pub(crate) fn fill(&mut self, address: usize, pattern: &[u8], count: usize, stream: Handle) -> Result {
        let (stream, size) = (self.stream_for_work(stream)?, count * pattern.len());
        if size == 0 {
            return Ok(());
        }
        require!(address.is_multiple_of(pattern.len()), INVALID_VALUE, "{address:#x} is not aligned for its pattern");
        let (to, from) = (self.place(End::Device(address), size, stream)?, Source::Pattern(pattern.to_vec()));
        self.submit(stream, Work::Copy(Transfer { to, from, size, stream })).map(drop)
    }

    pub(crate) fn place(&mut self, end: End, size: usize, stream: Handle) -> Result<Place> {
        let (address, owner) = match end {
            End::Host(address) | End::Unified(address) => {
                let block = self.block_for(address, size)?.cloned();
                let is_misplaced = matches!(end, End::Host(_)) && block.as_ref().is_some_and(Block::is_on_device);
                require!(!is_misplaced, INVALID_VALUE, "{address:#x} is device memory, not a host address");
                return Ok(Place { address, block });
            }
            End::Device(address) => (address, Some(self.streams.get(stream)?.context)),
            End::Devices(address) => (address, None),
            End::Peer(address, context) => (address, Some(context).filter(|_| SETTINGS.contexts == Contexts::Checked)),
        };
        let expected = owner.map(|context| self.usable(context).map(|context| context.device)).transpose()?;
        let block = self.device_block_for(address, size)?.cloned();
        if let (Some(expected), Some(Block { device, .. })) = (expected, block.as_ref().filter(|b| b.is_on_device())) {
            require!(
                *device == expected,
                INVALID_VALUE,
                "{address:#x} is on device {device}, not on device {expected}"
            );
        }
        Ok(Place { address, block })
    }
}

impl Place {
    fn reach(&self, state: &State) -> Result<*mut u8> {
        if let Some(Block { identity, kind, range, .. }) = &self.block {
            let is_live = state.blocks.get(&range.start).is_some_and(|now| now.identity == *identity);
            require!(is_live, INVALID_VALUE, "the {kind:?} memory of a copy at {:#x} was already freed", self.address);
        }
        Ok(arena::reach(self.address))
    }

    fn name(&self) -> String {
        self.block.as_ref().map_or("pageable".to_owned(), |block| format!("{:?}", block.kind).to_lowercase())
    }
}

/// The log has at most this much of a copy's contents.
const MAX_LOGGED_BYTES: usize = 256;

impl Transfer {
    pub(crate) fn execute(self, state: &State) -> Result {
        // SAFETY: the range is in a live block, which the lock keeps alive, or else the caller guarantees it.
        let to = unsafe { std::slice::from_raw_parts_mut(self.to.reach(state)?, self.size) };
        let from = match &self.from {
            Source::Memory(place) => {
                // SAFETY: likewise, and the ranges do not overlap.
                to.copy_from_slice(unsafe { std::slice::from_raw_parts(place.reach(state)?, self.size) });
                place.name()
            }
            Source::Staged(bytes) => {
                to.copy_from_slice(bytes);
                "pageable".to_owned()
            }
            Source::Pattern(pattern) => {
                match pattern[..] {
                    [byte] => to.fill(byte),
                    _ => to.chunks_mut(pattern.len()).for_each(|element| element.copy_from_slice(pattern)),
                }
                "pattern".to_owned()
            }
        };
        let source = if let Source::Memory(place) = &self.from { Some(place.address) } else { None };
        log::write(|| {
            json!({
                "copy": self.size, "from": from, "source": source, "to": self.to.name(), "target": self.to.address,
                "stream": self.stream, "bytes": log::hex(&to[..self.size.min(MAX_LOGGED_BYTES)]),
            })
        });
        Ok(())
    }
}
