//! A warp's registers.
//!
//! Much of what a warp computes is the same in all lanes, and often only one lane runs. So a register knows whether it
//! is uniform, and ops on such values are done once.

use crate::code::{Code, Mask, Predicate, Row, Slot, WARP_SIZE, first_lane, lanes};

/// The lanes that an op writes.
#[derive(Clone, Copy)]
pub(super) struct Write {
    pub(super) mask: Mask,
    /// The other lanes have nothing to keep.
    pub(super) is_whole: bool,
}

#[derive(Clone, Default)]
pub(super) struct Register {
    /// Of all lanes, unless they vary.
    value: u64,
    is_varying: bool,
    /// `row` has the lanes' values. This is always so if they vary.
    is_spread: bool,
    row: Option<Box<Row>>,
}

pub(super) fn new_row() -> Box<Row> {
    Box::new([0; WARP_SIZE])
}

impl Register {
    pub(super) fn uniform(value: u64) -> Self {
        Self { value, ..Self::default() }
    }

    pub(super) fn from_lanes(row: Row) -> Self {
        let is_varying = row.iter().any(|value| *value != row[0]);
        Self { value: row[0], is_varying, is_spread: true, row: Some(Box::new(row)) }
    }

    /// The value of all lanes in `mask`, if that is known to be one.
    #[inline(always)]
    pub(super) fn scalar(&self, mask: Mask) -> Option<u64> {
        if !self.is_varying {
            return Some(self.value);
        }
        (mask & mask.wrapping_sub(1) == 0).then(|| self.row()[first_lane(mask)])
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: usize) -> u64 {
        if self.is_varying { self.row()[lane % WARP_SIZE] } else { self.value }
    }

    /// Makes `row` valid.
    #[inline(always)]
    pub(super) fn spread(&mut self) {
        if !self.is_spread {
            self.fill();
        }
    }

    #[inline(never)]
    fn fill(&mut self) {
        self.row.get_or_insert_with(new_row).fill(self.value);
        self.is_spread = true;
    }

    #[inline(always)]
    pub(super) fn row(&self) -> &Row {
        debug_assert!(self.is_spread);
        self.row.as_deref().unwrap_or(&[0; WARP_SIZE])
    }

    #[inline(always)]
    pub(super) fn row_mut(&mut self) -> &mut Row {
        self.spread();
        self.is_varying = true;
        self.row.get_or_insert_with(new_row)
    }

    #[inline(always)]
    pub(super) fn set(&mut self, value: u64, write: Write) {
        if write.is_whole {
            (self.value, self.is_varying, self.is_spread) = (value, false, false);
        } else if self.is_varying || self.value != value {
            let row = self.row_mut();
            lanes(write.mask).for_each(|lane| row[lane] = value);
        }
    }

    /// Takes the values in `spare`, and leaves arbitrary ones there.
    #[inline(always)]
    pub(super) fn take(&mut self, spare: &mut Box<Row>, write: Write) {
        if write.is_whole {
            (self.is_varying, self.is_spread) = (true, true);
            std::mem::swap(self.row.get_or_insert_with(new_row), spare);
        } else {
            self.merge(spare, write.mask);
        }
    }

    #[inline(never)]
    fn merge(&mut self, values: &Row, mask: Mask) {
        let row = self.row_mut();
        lanes(mask).for_each(|lane| row[lane] = values[lane]);
    }

    #[inline]
    pub(super) fn copy(&mut self, other: &Self, write: Write) {
        match other.scalar(write.mask) {
            Some(value) => self.set(value, write),
            None if write.is_whole => {
                self.is_spread = true;
                **self.row.get_or_insert_with(new_row) = *other.row();
                self.is_varying = true;
            }
            None => self.merge(other.row(), write.mask),
        }
    }
}

/// The registers of one call of a function.
#[derive(Default)]
pub(super) struct Registers {
    values: Box<[Register]>,
    predicates: Box<[Mask]>,
}

impl Registers {
    pub(super) fn new(code: &Code) -> Self {
        let values = vec![Register::uniform(u64::from_ne_bytes([super::POISON; 8])); code.registers].into();
        let mut registers = Self { values, predicates: vec![0; code.predicates].into() };
        code.constants.iter().for_each(|(slot, value)| registers[*slot] = Register::uniform(*value));
        registers.set_predicate(Predicate::TRUE, Mask::MAX, Mask::MAX);
        registers
    }

    /// The lanes for which it holds.
    #[inline(always)]
    pub(super) fn predicate(&self, predicate: Predicate) -> Mask {
        self.predicates[predicate.index as usize] ^ predicate.inversion
    }

    #[inline(always)]
    pub(super) fn set_predicate(&mut self, predicate: Predicate, value: Mask, mask: Mask) {
        let held = &mut self.predicates[predicate.index as usize];
        *held = *held & !mask | (value ^ predicate.inversion) & mask;
    }

    /// What `Register::scalar` gives for each, if it gives something for all.
    #[inline(always)]
    pub(super) fn scalars<const N: usize>(&self, slots: [Slot; N], mask: Mask) -> Option<[u64; N]> {
        let mut values = [0; N];
        for (value, slot) in values.iter_mut().zip(slots) {
            *value = self[slot].scalar(mask)?;
        }
        Some(values)
    }

    #[inline(always)]
    pub(super) fn rows<const N: usize>(&mut self, slots: [Slot; N]) -> [&Row; N] {
        slots.iter().for_each(|slot| self[*slot].spread());
        std::array::from_fn(|index| self[slots[index]].row())
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, to: Slot, from: Slot, write: Write) {
        if let Ok([to, from]) = self.values.get_disjoint_mut([to.index(), from.index()]) {
            to.copy(from, write);
        }
    }
}

impl std::ops::Index<Slot> for Registers {
    type Output = Register;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Register {
        &self.values[slot.index()]
    }
}

impl std::ops::IndexMut<Slot> for Registers {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Register {
        &mut self.values[slot.index()]
    }
}
