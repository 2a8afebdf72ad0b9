//! The addresses that a kernel gets, by which a supervisor names the variable behind a wrong access.

use super::launch::Launch;
use crate::clause::{Clause, Kind};
use crate::plan::Argument;
use frontend::abi::read_pointer;
use frontend::plugin::Pointer;
use gcc_abi::kernel_types::{KernelTypes, SlotType};
use liboffload::DevicePtr;

pub(super) fn of(launch: &Launch<'_>) -> Vec<Pointer> {
    let labels = launch.operands.labels(launch.call.context.site);
    let types = KernelTypes::of(Some(launch.function as usize));
    let mut pointers = Vec::new();
    for (index, (clause, argument)) in launch.arguments().enumerate().filter(|(_, (clause, _))| clause.address() != 0) {
        // A pointer that follows its array or descriptor may have no name of its own.
        let own = if clause.is_pointer() { index.saturating_sub(2) } else { index }..=index;
        let name = own.rev().find_map(|index| Some(labels.get(index)?.variable()?.name));
        let mut add = |value, section: Option<usize>| {
            pointers.push(Pointer { name: name.clone(), value, section: section.map(DevicePtr) });
        };
        let mut add_translated = |item, value, section| {
            add(launch.translate(item, value), launch.is_present(item).then(|| launch.translate(item, section)));
        };
        match argument {
            Argument::Pointer(item) | Argument::MappedOrPointer(_, item) => {
                // SAFETY: a plan translates only pointers that are in the host's memory.
                let value = unsafe { read_pointer(clause.address()) };
                add_translated(item, value, if clause.is_pointer() { clause.pointee().section } else { value });
            }
            _ if let Some(value) = host_pointer(launch, clause, types.slot(index)) => add(value, None),
            Argument::Mapped(item) if !clause.is_pointer() => add_translated(item, clause.address(), clause.address()),
            Argument::Unchanged if clause.kind() != Kind::Literal => add(clause.address(), None),
            _ => {}
        }
    }
    pointers
}

/// The value of a variable that may be a pointer, and that the kernel gets as it is.
fn host_pointer(launch: &Launch<'_>, clause: &Clause, slot: SlotType) -> Option<usize> {
    let has_bytes = matches!(clause.kind(), Kind::Data(_) | Kind::Private | Kind::DevicePointer) && clause.is_word();
    let is_on_host = || {
        let found = launch.target.lease.data().find(clause.range().ok()?);
        Some(found.is_none_or(|found| found.address.0 != found.range.start()))
    };
    if !has_bytes || matches!(slot, SlotType::Number | SlotType::ProbablyNumber) || is_on_host() != Some(true) {
        return None;
    }
    // SAFETY: the host can read the bytes of such a clause.
    Some(unsafe { read_pointer(clause.address()) }).filter(|&value| value != 0 || slot == SlotType::Pointer)
}
