//! One access of one lane, in each kind of memory.

use super::local::Local;
use crate::code::window;
use crate::global::Extent;
use crate::program::FIRST_SHARED_ADDRESS;

/// Memory that one check of the state space opens for many lanes. Each access gives `None` if it is out of bounds.
pub(super) trait Region {
    fn load(&mut self, lane: usize, address: u64, bytes: u64) -> Option<u64>;

    fn store(&mut self, lane: usize, address: u64, bytes: u64, value: u64) -> Option<()>;

    fn update(
        &mut self,
        lane: usize,
        address: u64,
        bytes: u64,
        mut change: impl FnMut(u64) -> Option<u64>,
    ) -> Option<u64> {
        let old = self.load(lane, address, bytes)?;
        change(old).map_or(Some(()), |new| self.store(lane, address, bytes, new)).map(|()| old)
    }
}

impl Region for Extent<'_> {
    #[inline(always)]
    fn load(&mut self, _: usize, address: u64, bytes: u64) -> Option<u64> {
        Extent::load(*self, address, bytes)
    }

    #[inline(always)]
    fn store(&mut self, _: usize, address: u64, bytes: u64, value: u64) -> Option<()> {
        Extent::store(*self, address, bytes, value)
    }

    fn update(&mut self, _: usize, address: u64, bytes: u64, change: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
        Extent::update(*self, address, bytes, change)
    }
}

#[inline(always)]
fn read(memory: &[u8], offset: u64, bytes: u64) -> Option<u64> {
    let rest = memory.get(offset as usize..)?;
    Some(match bytes {
        1 => (*rest.first()?).into(),
        2 => u16::from_le_bytes(*rest.first_chunk()?).into(),
        4 => u32::from_le_bytes(*rest.first_chunk()?).into(),
        _ => u64::from_le_bytes(*rest.first_chunk()?),
    })
}

pub(super) struct Shared<'a>(pub(super) &'a mut [u8]);

impl Region for Shared<'_> {
    #[inline(always)]
    fn load(&mut self, _: usize, address: u64, bytes: u64) -> Option<u64> {
        read(self.0, address.wrapping_sub(window::SHARED + FIRST_SHARED_ADDRESS), bytes)
    }

    #[inline(always)]
    fn store(&mut self, _: usize, address: u64, bytes: u64, value: u64) -> Option<()> {
        let rest = self.0.get_mut(address.wrapping_sub(window::SHARED + FIRST_SHARED_ADDRESS) as usize..)?;
        match bytes {
            1 => *rest.first_mut()? = value as u8,
            2 => *rest.first_chunk_mut()? = (value as u16).to_le_bytes(),
            4 => *rest.first_chunk_mut()? = (value as u32).to_le_bytes(),
            _ => *rest.first_chunk_mut()? = value.to_le_bytes(),
        }
        Some(())
    }
}

pub(super) struct Arguments<'a>(pub(super) &'a [u8]);

impl Region for Arguments<'_> {
    fn load(&mut self, _: usize, address: u64, bytes: u64) -> Option<u64> {
        read(self.0, address.wrapping_sub(window::PARAMETERS), bytes)
    }

    fn store(&mut self, _: usize, _: u64, _: u64, _: u64) -> Option<()> {
        None
    }
}

impl Region for &mut Local {
    #[inline(always)]
    fn load(&mut self, lane: usize, address: u64, bytes: u64) -> Option<u64> {
        self.word(address, bytes).map(|(word, field)| field.read(word.lane(lane)))
    }

    #[inline(always)]
    fn store(&mut self, lane: usize, address: u64, bytes: u64, value: u64) -> Option<()> {
        self.word(address, bytes).map(|(word, field)| {
            let held = &mut word.row_mut()[lane];
            *held = field.write(*held, value);
        })
    }
}
