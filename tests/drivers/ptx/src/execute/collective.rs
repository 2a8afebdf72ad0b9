//! Shuffles, votes and the like: what the lanes of a warp compute from each other's values.

use super::registers::{Register, Registers, Write};
use crate::code::{Collective, Kind, Mask, Op, Predicate, Row, Shuffle, first_lane, lanes};

/// The lanes that those of `mask` wait for.
#[inline]
pub(super) fn members(op: &Op, registers: &Registers, mask: Mask) -> Mask {
    let members = &registers[op.from[3]];
    members.scalar(mask).unwrap_or_else(|| lanes(mask).fold(0, |all, lane| all | members.lane(lane))) as Mask
}

/// The lane that `lane` reads, if that is in range.
fn partner(mode: Shuffle, lane: usize, operand: u64, bounds: u64) -> Option<usize> {
    let (operand, clamp, segment) = (operand as usize & 31, bounds as usize & 31, bounds as usize >> 8 & 31);
    let limit = lane & segment | clamp & !segment;
    match mode {
        Shuffle::Up => lane.checked_sub(operand).filter(|other| *other >= limit),
        Shuffle::Down => Some(lane + operand).filter(|other| *other <= limit),
        Shuffle::Butterfly => Some(lane ^ operand).filter(|other| *other <= limit),
        Shuffle::Index => Some(lane & segment | operand & !segment).filter(|other| *other <= limit),
    }
}

/// Finishes `op` for the lanes of `write`. Those of `present` take part, and if some are elsewhere in the code,
/// `gathered` has the values of all.
#[inline(never)]
pub(super) fn apply(
    op: &Op,
    registers: &mut Registers,
    gathered: Option<&Register>,
    spare: &mut Box<Row>,
    write: Write,
    present: Mask,
) {
    let (Kind::Collective(collective, predicate), mask) = (&op.kind, write.mask) else { return };
    let [own, operand, bounds, members] = op.from.map(|slot| &registers[slot]);
    let values = gathered.unwrap_or(own);
    let group = |lane| members.lane(lane) as Mask & present;
    let holds = match collective {
        Collective::Wait => return,
        Collective::Shuffle(mode) => {
            if let Some(value) =
                broadcast(*mode, [values, operand, bounds], mask).filter(|_| *predicate == Predicate::SINK)
            {
                return registers[op.to].set(value, write);
            }
            each_lane(mask, spare, |lane| {
                let other = partner(*mode, lane, operand.lane(lane), bounds.lane(lane));
                (values.lane(other.unwrap_or(lane)), other.is_some())
            })
        }
        Collective::Ballot => {
            let votes = select(present, |lane| values.lane(lane) != 0);
            each_lane(mask, spare, |lane| ((votes & group(lane)).into(), votes & group(lane) != 0))
        }
        Collective::Match(kind) => each_lane(mask, spare, |lane| {
            let alike = select(group(lane), |other| (values.lane(other) ^ values.lane(lane)) & kind.mask() == 0);
            (alike.into(), alike == group(lane))
        }),
        Collective::Reduce(operation) => each_lane(mask, spare, |lane| {
            let result = lanes(group(lane)).map(|other| values.lane(other)).reduce(|a, b| operation.one(a, b, 0));
            (result.unwrap_or(0), true)
        }),
    };
    registers.set_predicate(*predicate, holds, mask);
    // This is where values become uniform again.
    match agreed(spare, mask) {
        Some(value) => registers[op.to].set(value, write),
        None => registers[op.to].take(spare, write),
    }
}

/// The result of a shuffle that plainly gives all lanes the same.
fn broadcast(mode: Shuffle, [values, operand, bounds]: [&Register; 3], mask: Mask) -> Option<u64> {
    values.scalar(Mask::MAX).or_else(|| match (mode, common(operand, mask)?, bounds.scalar(mask)?) {
        (Shuffle::Index, lane, 31) => Some(values.lane(lane as usize)),
        _ => None,
    })
}

/// The value of all lanes in `mask`, also if the register does not know that they agree.
fn common(register: &Register, mask: Mask) -> Option<u64> {
    register.scalar(mask).or_else(|| agreed(register.row(), mask))
}

fn agreed(values: &Row, mask: Mask) -> Option<u64> {
    let first = values[first_lane(mask)];
    let differences = match mask {
        Mask::MAX => values.iter().fold(0, |bits, value| bits | value ^ first),
        _ => lanes(mask).fold(0, |bits, lane| bits | values[lane] ^ first),
    };
    (differences == 0).then_some(first)
}

fn select(mask: Mask, is_chosen: impl Fn(usize) -> bool) -> Mask {
    lanes(mask).fold(0, |chosen, lane| chosen | Mask::from(is_chosen(lane)) << lane)
}

/// Stores each lane's value, and returns the lanes whose predicate holds.
fn each_lane(mask: Mask, values: &mut Row, result: impl Fn(usize) -> (u64, bool)) -> Mask {
    lanes(mask).fold(0, |holding, lane| {
        let (value, holds) = result(lane);
        values[lane] = value;
        holding | Mask::from(holds) << lane
    })
}
