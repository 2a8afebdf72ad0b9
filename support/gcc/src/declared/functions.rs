//! Finds an object's functions by their unwind records, which even a stripped file has, and decodes them.

use super::binary::Binary;
use gimli::{BaseAddresses, EhFrame, EhFrameHdr, NativeEndian, UnwindSection};
use host_process::arch;
use host_process::arch::code::{Effect, Instruction, Target};
use std::collections::BTreeSet;
use std::ops::Range;

/// A function, or the part of one that gcc has moved away as rarely run.
pub(super) struct Function {
    pub(super) addresses: Range<usize>,
    /// Where its unwind record is.
    record: Option<Range<usize>>,
}

impl Function {
    /// Whether this may be the rarely run part of `other`, whose record comes just before such a part's.
    pub(super) fn may_be_part_of(&self, other: &Self) -> bool {
        self.record.as_ref().zip(other.record.as_ref()).is_none_or(|(own, other)| own.start == other.end)
    }
}

impl Binary {
    pub(super) fn function_at(&self, address: usize) -> Option<Function> {
        self.function_by_record(address as u64).or_else(|| {
            let range = self.symbol_at(address)?.range;
            Some(Function { addresses: range.start()..range.end(), record: None })
        })
    }

    /// Each with its address. `None` if one of them is unknown.
    pub(super) fn instructions(&self, function: &Function) -> Option<Vec<(usize, Instruction)>> {
        let code = self.bytes_from(function.addresses.start).get(..function.addresses.len())?;
        arch::decode_function(code, function.addresses.start)
    }

    /// If `address` is a stub for calling another object, the slot that leads there.
    pub(super) fn slot_of_stub(&self, address: usize) -> Option<usize> {
        arch::stub_slot(self.bytes_from(address), address)
    }

    fn function_by_record(&self, address: u64) -> Option<Function> {
        const LENGTH_BYTES: usize = 4;
        let (index, records) = (self.section(".eh_frame_hdr")?.start, self.section(".eh_frame")?.start);
        let bases = BaseAddresses::default().set_eh_frame_hdr(index as u64).set_eh_frame(records as u64);
        let index =
            EhFrameHdr::new(self.bytes_from(index), NativeEndian).parse(&bases, size_of::<usize>() as u8).ok()?;
        let records = EhFrame::new(self.bytes_from(records), NativeEndian);
        let found = index.table()?.fde_for_address(&records, &bases, address, EhFrame::cie_from_offset).ok()?;
        Some(Function {
            addresses: found.initial_address() as usize..found.end_address() as usize,
            record: Some(found.offset()..found.offset() + LENGTH_BYTES + found.entry_len()),
        })
    }
}

/// The addresses that these instructions jump to.
pub(super) fn labels(instructions: &[(usize, Instruction)]) -> BTreeSet<usize> {
    BTreeSet::from_iter(instructions.iter().filter_map(|(_, each)| match each.effect {
        Effect::Jump(Target::Direct(target)) => Some(target),
        _ => None,
    }))
}
