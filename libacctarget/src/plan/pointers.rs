//! Pointers without a data clause, which gcc passes as eight bytes like any number.
//!
//! OpenACC gives a kernel the device address for one that points into mapped data. Whether the bytes are a pointer
//! matters only when they do point there, so only then is the kernel's debug information read.

use super::planner::Planner;
use crate::clause::{Clause, Kind};
use crate::diagnostics::{Result, Warning};
use crate::settings::Settings;
use gcc_abi::kernel_types::SlotType;
use host_process::arch::USER_ADDRESSES;
use liboffload::DevicePtr;

/// Sizes and counts are below this, and so are the variables and the heap of an executable that is not PIE.
const ORDINARY_NUMBERS: usize = 1 << 40;

impl Planner<'_> {
    /// If the clause at `index` is a pointer to mapped data, returns an address inside that data.
    #[inline]
    pub(super) fn mapped_pointee(&self, index: usize) -> Result<Option<usize>> {
        let Some(value) = self.possible_pointer(index)? else { return Ok(None) };
        Ok(self.address_in_data(value).filter(|_| self.is_pointer(index, value)))
    }

    /// The value of the clause at `index`, if that is a pointer by its type or by how high it is.
    pub(super) fn likely_pointer(&self, index: usize) -> Result<Option<usize>> {
        Ok(self.possible_pointer(index)?.filter(|&value| match self.kernel_types().slot(index) {
            SlotType::Pointer => true,
            SlotType::Number => false,
            SlotType::ProbablyNumber | SlotType::Unknown => value >= ORDINARY_NUMBERS,
        }))
    }

    /// Whether the clause at `index` is known to be a pointer, and is null.
    pub(super) fn is_null_pointer(&self, index: usize) -> bool {
        self.word(&self.clauses[index]) == Some(0) && self.kernel_types().slot(index) == SlotType::Pointer
    }

    /// The value of the clause at `index`, if that could be an address and pointers are to be translated.
    #[inline]
    fn possible_pointer(&self, index: usize) -> Result<Option<usize>> {
        match self.word(&self.clauses[index]) {
            Some(value) if USER_ADDRESSES.contains(&value) && Settings::get()?.translates_pointers => Ok(Some(value)),
            _ => Ok(None),
        }
    }

    /// Whether `address` is in data that is mapped, or that the construct is about to map.
    fn is_in_data(&self, address: usize) -> bool {
        let maps_it = |clause: &Clause| {
            matches!(clause.kind(), Kind::Data(_))
                && !clause.is_passed_by_value()
                && address.wrapping_sub(clause.address()) < clause.size()
        };
        self.clauses.iter().any(maps_it) || !self.is_absent(address)
    }

    /// A pointer to the end of an array belongs to it, unless other data starts there.
    fn address_in_data(&self, value: usize) -> Option<usize> {
        if self.is_in_data(value) {
            return Some(value);
        }
        let is_end = self.is_in_data(value - 1) && !self.call.session.allocations.has_block_at(DevicePtr(value));
        is_end.then_some(value - 1)
    }

    /// For a value that lies in mapped data.
    fn is_pointer(&self, index: usize, value: usize) -> bool {
        let clause = &self.clauses[index];
        match self.kernel_types().slot(index) {
            SlotType::Pointer => true,
            SlotType::Number => false,
            // A number under `present` would stop the program, so there a wrong guess loses nothing.
            _ if value >= ORDINARY_NUMBERS || clause.kind() == Kind::Present => true,
            SlotType::ProbablyNumber => false,
            SlotType::Unknown => {
                if self.is_absent(clause.address()) {
                    self.warn(Warning::NumberOrPointer(value));
                }
                false
            }
        }
    }
}
