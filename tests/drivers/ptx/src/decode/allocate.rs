//! Lets short-lived values share registers, which keeps frames small and in the cache.
//!
//! A stretch is a run of ops during which no other lanes of the warp run. A register is temporary if no stretch reads
//! it before writing it. Since no other lane can need it, writing it needs no mask.

use crate::code::{Code, Kind, Op, Predicate, Slot};

fn reads(op: &mut Op) -> impl Iterator<Item = &mut Slot> {
    let arguments = if let Kind::Call(call) = &mut op.kind { &mut call.arguments[..] } else { &mut [] };
    op.from.iter_mut().chain(arguments)
}

/// Whether a stretch starts at each op.
fn starts_of_stretches(ops: &[Op]) -> Vec<bool> {
    let mut starts = vec![false; ops.len() + 1];
    for (index, op) in ops.iter().enumerate() {
        match op.kind {
            Kind::Branch(target) => starts[target] = true,
            // It reads its sources after it has waited.
            Kind::Collective(..) => starts[index] = true,
            Kind::Call(_) | Kind::Return | Kind::Exit | Kind::Barrier(_) | Kind::Allocate(_) => {}
            _ => continue,
        }
        starts[index + 1] = true;
    }
    starts
}

/// Whether each register must keep its value from one stretch to another.
fn lasting_registers(code: &mut Code, starts: &[bool]) -> Vec<bool> {
    let mut is_lasting = vec![false; code.registers];
    is_lasting[..code.results.end.max(Slot::RESERVED) as usize].fill(true);
    code.constants.iter().for_each(|(slot, _)| is_lasting[slot.index()] = true);
    let (mut stretch, mut written_in) = (1, vec![0_usize; code.registers]);
    for (op, is_start) in code.ops.iter_mut().zip(starts) {
        stretch += usize::from(*is_start);
        reads(op).for_each(|slot| is_lasting[slot.index()] |= written_in[slot.index()] != stretch);
        if let Kind::Call(call) = &op.kind {
            call.results.iter().for_each(|slot| is_lasting[slot.index()] = true);
        }
        if op.guard == Predicate::TRUE {
            written_in[op.to.index()] = stretch;
        }
    }
    is_lasting
}

pub(super) fn registers(code: &mut Code) {
    let starts = starts_of_stretches(&code.ops);
    let is_lasting = lasting_registers(code, &starts);
    let mut count = 0;
    let mut new_slot = || {
        count += 1;
        Slot(count - 1)
    };
    let mut slots = Vec::from_iter(is_lasting.iter().map(|is_lasting| is_lasting.then(&mut new_slot)));
    let mut free = Vec::new();
    // Going backwards, a temporary gets its register at its last read, and gives it up where it is written.
    for op in code.ops.iter_mut().rev() {
        let written = op.to.index();
        op.to = slots[written].unwrap_or(Slot::SINK);
        op.is_temporary = op.to == Slot::SINK;
        if !is_lasting[written] && op.guard == Predicate::TRUE {
            op.is_temporary = true;
            free.extend(slots[written].take());
        }
        for slot in reads(op) {
            *slot = *slots[slot.index()].get_or_insert_with(|| free.pop().unwrap_or_else(&mut new_slot));
        }
        if let Kind::Call(call) = &mut op.kind {
            call.results.iter_mut().for_each(|slot| *slot = slots[slot.index()].unwrap_or(Slot::SINK));
        }
    }
    code.constants.iter_mut().for_each(|(slot, _)| *slot = slots[slot.index()].unwrap_or(Slot::SINK));
    code.registers = count as usize;
}
