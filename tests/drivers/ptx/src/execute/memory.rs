//! Loads, stores and atomics, in all state spaces.

use super::local::Local;
use super::region::{Arguments, Region, Shared};
use super::registers::{Register, Registers, Write};
use super::watch::Watch;
use super::{Result, fail};
use crate::arithmetic::Operation;
use crate::code::{Access, Mask, Op, Row, WARP_SIZE, first_lane, lanes, window};
use crate::fault::FaultKind;
use crate::global::Global;

/// Evaluates `$body` with `$region` as the one that `$address` would be in.
macro_rules! in_region {
    ($memory:expr, $address:expr, $access:expr, $region:ident => $body:expr) => {
        match $address - $address % window::SIZE {
            window::SHARED if !$access.is_global => {
                let $region = &mut Shared($memory.shared);
                $body
            }
            window::LOCAL if !$access.is_global => {
                let $region = &mut &mut *$memory.local;
                $body
            }
            window::PARAMETERS if !$access.is_global => {
                let $region = &mut Arguments($memory.arguments);
                $body
            }
            _ => {
                // Each op has an address of its own, which serves to tell it from its neighbours.
                let $region =
                    &mut $memory.global.extent($address, std::ptr::from_ref($access).addr() / size_of::<Op>());
                $body
            }
        }
    };
}

fn is_local(address: u64, access: &Access) -> bool {
    address - address % window::SIZE == window::LOCAL && !access.is_global
}

#[inline(always)]
fn is_aligned(address: u64, access: &Access) -> bool {
    address & u64::from(access.misalignment) == 0
}

#[inline(always)]
fn extended(value: u64, access: &Access) -> u64 {
    if access.element.is_signed() { access.element.extend(value) } else { value }
}

#[cold]
fn refuse<T>(address: u64, access: &Access, lanes: Mask) -> Result<T> {
    let kind = if is_aligned(address, access) { FaultKind::IllegalAddress } else { FaultKind::MisalignedAddress };
    fail(kind(address), lanes)
}

/// Calls `visit` with each lane, its address and the size, and returns the lanes from the first for which it fails.
/// Each size gets a loop of its own.
#[inline(always)]
fn each_lane(bases: &Row, access: Access, mask: Mask, mut visit: impl FnMut(usize, u64, u64) -> Option<()>) -> Mask {
    macro_rules! with_size {
        ($bytes:expr) => {
            for lane in lanes(mask) {
                let address = bases[lane].wrapping_add(access.offset);
                if !is_aligned(address, &access) || visit(lane, address, $bytes).is_none() {
                    return mask >> lane << lane;
                }
            }
        };
    }
    match access.element.bits {
        64 => with_size!(8),
        32 => with_size!(4),
        _ => with_size!(access.element.bytes()),
    }
    0
}

/// The memory that all warps of a launch can reach.
pub(super) struct GridMemory<'a> {
    pub(super) global: Global<'a>,
    pub(super) arguments: &'a [u8],
    pub(super) watch: Watch,
}

impl<'a> GridMemory<'a> {
    pub(super) fn for_warp<'m>(&'m mut self, shared: &'m mut [u8], local: &'m mut Local, live: Mask) -> Memory<'m, 'a> {
        Memory { global: &mut self.global, shared, local, arguments: self.arguments, watch: &mut self.watch, live }
    }
}

/// All the memory that a warp can reach.
pub(super) struct Memory<'m, 'a> {
    pub(super) global: &'m mut Global<'a>,
    shared: &'m mut [u8],
    local: &'m mut Local,
    arguments: &'a [u8],
    pub(super) watch: &'m mut Watch,
    /// The lanes that have not exited.
    pub(super) live: Mask,
}

impl Memory<'_, '_> {
    /// The value that the first lane of `mask` sees at a generic address.
    #[inline(always)]
    pub(super) fn read(&mut self, address: u64, access: &Access, mask: Mask) -> Result<u64> {
        let (lane, bytes) = (first_lane(mask), access.element.bytes());
        match in_region!(self, address, access, region => region.load(lane, address, bytes)) {
            Some(value) if is_aligned(address, access) => Ok(extended(value, access)),
            _ => refuse(address, access, mask),
        }
    }

    #[inline(always)]
    pub(super) fn load(
        &mut self,
        op: &Op,
        access: &Access,
        registers: &mut Registers,
        spare: &mut Box<Row>,
        write: Write,
    ) -> Result {
        let base = &registers[op.from[0]];
        if access.is_poll {
            self.watch.poll(base.lane(first_lane(write.mask)).wrapping_add(access.offset));
        }
        let Some(address) = base.scalar(write.mask).map(|base| base.wrapping_add(access.offset)) else {
            self.gather(base.row(), access, write.mask, spare)?;
            registers[op.to].take(spare, write);
            return Ok(());
        };
        if is_local(address, access) {
            return self.load_local(address, access, &mut registers[op.to], spare, write);
        }
        registers[op.to].set(self.read(address, access, write.mask)?, write);
        Ok(())
    }

    #[inline(always)]
    fn load_local(
        &mut self,
        address: u64,
        access: &Access,
        to: &mut Register,
        spare: &mut Box<Row>,
        write: Write,
    ) -> Result {
        let word = self.local.word(address, access.element.bytes());
        let Some((word, field)) = word.filter(|_| is_aligned(address, access)) else {
            return refuse(address, access, write.mask);
        };
        if let Some(word) = word.scalar(write.mask) {
            to.set(extended(field.read(word), access), write);
        } else {
            field.read_all(word.row(), spare);
            extend(spare, access);
            to.take(spare, write);
        }
        Ok(())
    }

    #[inline(never)]
    fn gather(&mut self, bases: &Row, access: &Access, mut mask: Mask, values: &mut Row) -> Result {
        while mask != 0 {
            let address = bases[first_lane(mask)].wrapping_add(access.offset);
            let rest = in_region!(self, address, access, region => {
                each_lane(bases, *access, mask, |lane, address, bytes| {
                    region.load(lane, address, bytes).map(|value| values[lane] = value)
                })
            });
            if rest == mask {
                return refuse(address, access, mask);
            }
            mask = rest;
        }
        extend(values, access);
        Ok(())
    }

    /// Where lanes store to one address, the first in `order` wins.
    #[inline(always)]
    pub(super) fn store(
        &mut self,
        op: &Op,
        access: &Access,
        registers: &mut Registers,
        mask: Mask,
        order: u32,
    ) -> Result {
        let Some(address) = registers[op.from[0]].scalar(mask).map(|base| base.wrapping_add(access.offset)) else {
            let [bases, values] = registers.rows([op.from[0], op.from[1]]);
            return self.scatter(bases, access, mask, values);
        };
        let from = &mut registers[op.from[1]];
        if is_local(address, access) {
            return self.store_local(address, access, from, mask);
        }
        self.watch.write();
        let (value, bytes) = (from.lane(first_lane(mask.rotate_right(order)) + order as usize), access.element.bytes());
        let is_done = is_aligned(address, access)
            && in_region!(self, address, access, region => region.store(0, address, bytes, value)).is_some();
        if is_done { Ok(()) } else { refuse(address, access, mask) }
    }

    fn store_local(&mut self, address: u64, access: &Access, from: &mut Register, mask: Mask) -> Result {
        let (bytes, write) = (access.element.bytes(), Write { mask, is_whole: mask == self.live });
        let Some((word, field)) = self.local.word(address, bytes).filter(|_| is_aligned(address, access)) else {
            return refuse(address, access, mask);
        };
        match (word.scalar(mask), from.scalar(mask)) {
            _ if bytes == 8 => word.copy(from, write),
            (Some(old), Some(value)) => word.set(field.write(old, value), write),
            _ => {
                from.spread();
                let (words, values) = (word.row_mut(), from.row());
                let merge = |lane: usize| words[lane] = field.write(words[lane], values[lane]);
                if write.is_whole { (0..WARP_SIZE).for_each(merge) } else { lanes(mask).for_each(merge) }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn scatter(&mut self, bases: &Row, access: &Access, mut mask: Mask, values: &Row) -> Result {
        while mask != 0 {
            let address = bases[first_lane(mask)].wrapping_add(access.offset);
            let rest = in_region!(self, address, access, region => {
                each_lane(bases, *access, mask, |lane, address, bytes| {
                    region.store(lane, address, bytes, values[lane])
                })
            });
            if rest == mask {
                return refuse(address, access, mask);
            }
            if !is_local(address, access) {
                self.watch.write();
            }
            mask = rest;
        }
        Ok(())
    }

    /// Updates memory for each lane, starting with lane `order`, and gives the old values.
    #[inline(never)]
    pub(super) fn atomic(
        &mut self,
        access: &Access,
        operation: &dyn Operation,
        [bases, b, c]: [&Row; 3],
        (mask, order): (Mask, u32),
        olds: &mut Row,
    ) -> Result {
        let (bytes, bits) = (access.element.bytes(), access.element.mask());
        self.watch.poll(bases[first_lane(mask)].wrapping_add(access.offset));
        let mut pending = mask.rotate_right(order);
        let unrotated = |lane: usize| (lane + order as usize) % WARP_SIZE;
        while pending != 0 {
            // Lanes that follow each other at one address share an update of the host's memory.
            let first = unrotated(first_lane(pending));
            let address = bases[first].wrapping_add(access.offset);
            let is_along = |lane: &usize| {
                unrotated(*lane) == first || (bases[unrotated(*lane)] == bases[first] && !is_local(address, access))
            };
            let group = lanes(pending).take_while(is_along).fold(0, |group, lane| group | 1 << lane);
            let mut has_changed = false;
            let change = |old: u64| {
                let apply = |value, lane: usize| {
                    olds[lane] = value;
                    operation.one(value, b[lane], c[lane]) & bits
                };
                let new = lanes(group).map(unrotated).fold(old, apply);
                has_changed = new != old;
                has_changed.then_some(new)
            };
            if !is_aligned(address, access)
                || in_region!(self, address, access, region => region.update(first, address, bytes, change)).is_none()
            {
                return refuse(address, access, 1 << first);
            }
            if has_changed {
                self.watch.write();
            }
            pending &= !group;
        }
        Ok(())
    }
}

fn extend(values: &mut Row, access: &Access) {
    if access.element.is_signed() {
        let sign = 1 << (access.element.bits - 1);
        values.iter_mut().for_each(|value| *value = (*value ^ sign).wrapping_sub(sign));
    }
}
