//! Pointers without a data clause, which gcc passes as eight bytes like any number.
//!
//! OpenACC gives a kernel the device address for one that points into mapped data. Whether the bytes are a pointer
//! matters only when they do point there, so only then is the kernel's debug information read.

mod returned;

pub(crate) use returned::ReturnedPointers;

use crate::call::{Call, Target};
use crate::clause::{Clause, Kind};
use crate::error::Result;
use crate::kernel_types::{KernelTypes, SlotType};
use crate::runtime::Runtime;
use crate::warning::Warning;
use liboffload::HostRange;
use std::ops::Range;

/// Linux maps nothing below the first, and user space ends at the second.
pub(crate) const ADDRESSES: Range<usize> = 1 << 16..1 << 56;

/// Sizes and counts live below this, and so do the variables and the heap of an executable that is not PIE.
const ORDINARY_NUMBERS: usize = 1 << 40;

/// If the clause at `index` is a pointer to mapped data, gives an address inside that data.
#[inline]
pub(crate) fn mapped_pointee(
    call: &Call<'_>,
    target: Target<'_>,
    clauses: &[Clause],
    index: usize,
) -> Result<Option<usize>> {
    match clauses[index].word() {
        Some(value) if ADDRESSES.contains(&value) && Runtime::get()?.translates_pointers => {
            let inside = address_in_data(call, target, clauses, value);
            Ok(inside.filter(|_| is_pointer(call, target, &clauses[index], index, value)))
        }
        _ => Ok(None),
    }
}

/// The value of the clause at `index`, if that is a pointer by its type or by how high it is.
pub(crate) fn likely_pointer(call: &Call<'_>, clauses: &[Clause], index: usize) -> Result<Option<usize>> {
    let is_likely = |value: &usize| match KernelTypes::of(call.context.kernel.unwrap_or(0)).slot(index) {
        SlotType::Pointer => true,
        SlotType::Number => false,
        SlotType::ProbablyNumber | SlotType::Unknown => *value >= ORDINARY_NUMBERS,
    };
    let is_enabled = Runtime::get()?.translates_pointers;
    Ok(clauses[index].word().filter(|value| is_enabled && ADDRESSES.contains(value)).filter(is_likely))
}

/// Whether the clause at `index` is known to be a pointer, and is null.
pub(crate) fn is_null(call: &Call<'_>, clauses: &[Clause], index: usize) -> bool {
    clauses[index].word() == Some(0)
        && KernelTypes::of(call.context.kernel.unwrap_or(0)).slot(index) == SlotType::Pointer
}

/// Whether `address` is in data that is mapped, or that the construct is about to map.
fn is_in_data(target: Target<'_>, clauses: &[Clause], address: usize) -> bool {
    let is_mapping = |clause: &Clause| {
        matches!(clause.kind, Kind::Data(_))
            && !clause.is_passed_by_value()
            && address.wrapping_sub(clause.address) < clause.size
    };
    clauses.iter().any(is_mapping) || target.lease.data().find(HostRange::at(address)).is_some()
}

/// A pointer to the end of an array belongs to it, unless other data starts there.
fn address_in_data(call: &Call<'_>, target: Target<'_>, clauses: &[Clause], value: usize) -> Option<usize> {
    if is_in_data(target, clauses, value) {
        return Some(value);
    }
    let is_device_memory = || frontend::lock(&call.session.allocations).contains_key(&liboffload::DevicePtr(value));
    (is_in_data(target, clauses, value - 1) && !is_device_memory()).then_some(value - 1)
}

fn is_pointer(call: &Call<'_>, target: Target<'_>, clause: &Clause, index: usize, value: usize) -> bool {
    match KernelTypes::of(call.context.kernel.unwrap_or(0)).slot(index) {
        SlotType::Pointer => true,
        SlotType::Number => false,
        // A number under `present` would stop the program, so there a wrong guess loses nothing.
        _ if value >= ORDINARY_NUMBERS || clause.kind == Kind::Present => true,
        SlotType::ProbablyNumber => false,
        SlotType::Unknown => {
            if target.lease.data().find(HostRange::at(clause.address)).is_none() {
                Warning::NumberOrPointer(value).once_for(call.context.site);
            }
            false
        }
    }
}
