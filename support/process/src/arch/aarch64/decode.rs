//! Finds the addresses that a function names.
//!
//! An address takes two instructions, which may be far apart: `adrp` puts its page in a register, and another adds the
//! rest. So the pages are followed along the function's jumps.

use super::instruction::{NO_REGISTER, Operation, Word};
use crate::arch::code::{Effect, Instruction, Register, Target, Value};

/// Where a function gets its first two integer arguments.
pub const ARGUMENT_REGISTERS: [Register; 2] = [Register(0), Register(1)];

/// The registers that a call preserves.
#[rustfmt::skip]
pub const PRESERVED_REGISTERS: [Register; 11] = [
    Register(19), Register(20), Register(21), Register(22), Register(23), Register(24),
    Register(25), Register(26), Register(27), Register(28), Register(29),
];

const BYTES: usize = 4;

/// What a register may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    NoPage,
    Page(usize),
    SeveralPages,
    /// A whole address, from which gcc may get to the next variables. Unlike a page, it may be lost from sight.
    Anchor(usize),
    SeveralAnchors,
}

type Pages = [Held; 32];

fn words(code: &[u8]) -> impl Iterator<Item = Word> {
    code.as_chunks().0.iter().map(|&bytes| Word(u32::from_le_bytes(bytes)))
}

/// The instructions of the function `code`, each with its address. `None` if the addresses cannot be followed.
pub fn decode_function(code: &[u8], start: usize) -> Option<Vec<(usize, Instruction)>> {
    let words = Vec::from_iter(words(code));
    let is_own = |address: usize| (start..start + code.len()).contains(&address);
    let decode = |(index, (word, pages)): (usize, (&Word, Pages))| {
        let at = start + BYTES * index;
        let plus = |register: u8, added| match pages[usize::from(register)] {
            Held::NoPage | Held::SeveralAnchors => Some(None),
            Held::Page(page) | Held::Anchor(page) => Some(Some(page + added)),
            Held::SeveralPages => None,
        };
        // A page that is put aside on the stack would be lost from sight.
        word.stored()
            .all(|register| !matches!(pages[usize::from(register)], Held::Page(_) | Held::SeveralPages))
            .then_some(())?;
        let assign = |to, value| if to == NO_REGISTER { Effect::Other } else { Effect::Assign(Register(to), value) };
        let unknown = word.results().next().map_or(Effect::Other, |to| assign(to, Value::Unknown));
        let (effect, relative) = match word.operation(at) {
            // A `switch` counts its cases from a label.
            Operation::Address { to, address } if !is_own(address) => (assign(to, Value::Address(address)), None),
            Operation::Add { to, from, added } => {
                let copy = Value::Register(Register(from), added.cast_signed());
                let address = if word.is_move() { None } else { plus(from, added)? };
                (assign(to, address.map_or(copy, Value::Address)), None)
            }
            Operation::Sum { to } => (assign(to, Value::Sum), None),
            Operation::Access { base, offset, word } => {
                let address = plus(base, offset)?;
                (word.zip(address).map_or(unknown, |(to, address)| assign(to, Value::Word(address))), address)
            }
            Operation::Literal { address } => (unknown, Some(address)),
            Operation::Call { target } => (Effect::Call(Target::Direct(target)), None),
            Operation::CallRegister { register } => (Effect::Call(Target::Register(Register(register))), None),
            Operation::Jump { target } | Operation::ConditionalJump { target } => {
                (Effect::Jump(Target::Direct(target)), None)
            }
            Operation::JumpRegister { register } => (Effect::Jump(Target::Register(Register(register))), None),
            _ => (unknown, None),
        };
        Some((at, Instruction { bytes: BYTES, effect, relative, displacement: None, immediate: None }))
    };
    words.iter().zip(follow_pages(&words, start)).enumerate().map(decode).collect()
}

/// What the registers may hold before each instruction. One that is used for a page holds it on every path, so a path
/// that is not known does no harm.
fn follow_pages(words: &[Word], start: usize) -> Vec<Pages> {
    let mut before: Vec<Option<Pages>> = vec![None; words.len()];
    // The cases of a `switch` start as its jump left things, and an exception's handler much as the code above it.
    let (mut at_switch, mut above) = (None, [Held::NoPage; _]);
    for first in 0..words.len() {
        let mut pending = Vec::from_iter(before[first].is_none().then_some((first, at_switch.unwrap_or(above))));
        while let Some((index, arriving)) = pending.pop() {
            let Some(known) = before.get_mut(index) else { continue };
            let mut pages = known.map_or(arriving, |known| join(known, arriving));
            if known.replace(pages) == Some(pages) {
                continue;
            }
            let operation = step(words[index], start + BYTES * index, &mut pages);
            if let Operation::Jump { target } | Operation::ConditionalJump { target } = operation {
                pending.push((target.wrapping_sub(start) / BYTES, pages));
            }
            match operation {
                Operation::JumpRegister { .. } => at_switch = Some(at_switch.map_or(pages, |other| join(other, pages))),
                Operation::Jump { .. } | Operation::End => {}
                _ => pending.push((index + 1, pages)),
            }
        }
        above = before[first].expect("it has been reached");
    }
    before.into_iter().flatten().collect()
}

fn step(word: Word, at: usize, pages: &mut Pages) -> Operation {
    let (operation, before) = (word.operation(at), *pages);
    word.results().for_each(|register| pages[usize::from(register)] = Held::NoPage);
    match operation {
        Operation::Page { to, page } => pages[usize::from(to)] = Held::Page(page),
        Operation::Add { to, from, .. } if word.is_move() => pages[usize::from(to)] = before[usize::from(from)],
        Operation::Add { to, from, added } if let Held::Page(page) = before[usize::from(from)] => {
            pages[usize::from(to)] = Held::Anchor(page + added);
        }
        // gcc keeps values in any register that it knows the callee not to use.
        Operation::Call { .. } | Operation::CallRegister { .. } => {
            let is_lost = |number, held| number == 0 || number == 30 || number < 19 && matches!(held, Held::Anchor(_));
            *pages =
                std::array::from_fn(|number| if is_lost(number, pages[number]) { Held::NoPage } else { pages[number] });
        }
        _ => {}
    }
    pages[usize::from(NO_REGISTER)] = Held::NoPage;
    operation
}

fn join(one: Pages, other: Pages) -> Pages {
    std::array::from_fn(|register| match (one[register], other[register]) {
        (Held::NoPage, held) | (held, Held::NoPage) => held,
        (one, other) if one == other => one,
        (Held::Anchor(_) | Held::SeveralAnchors, Held::Anchor(_) | Held::SeveralAnchors) => Held::SeveralAnchors,
        (Held::Anchor(_) | Held::SeveralAnchors, page) | (page, Held::Anchor(_) | Held::SeveralAnchors) => page,
        _ => Held::SeveralPages,
    })
}

/// For the stub at the start of `code`, as in the procedure linkage table, the slot through which it jumps.
pub fn stub_slot(code: &[u8], address: usize) -> Option<usize> {
    let operations = words(code).zip((address..).step_by(BYTES)).filter(|(word, _)| !word.is_hint());
    let mut operations = operations.map(|(word, at)| word.operation(at));
    let mut next = || operations.next();
    match [next()?, next()?, next()?, next()?] {
        [
            Operation::Page { to: 16, page },
            Operation::Access { base: 16, offset, word: Some(17) },
            Operation::Add { .. },
            Operation::JumpRegister { register: 17 },
        ] => Some(page + offset),
        _ => None,
    }
}

/// Whether the one `instruction` gets to the thread's own storage.
pub fn uses_thread_pointer(instruction: &[u8]) -> bool {
    words(instruction).any(Word::reads_thread_pointer)
}

/// Every far call and jump in `code`, as its address and its target.
pub fn possible_branches(code: &[u8], address: usize) -> impl Iterator<Item = (usize, Target)> {
    words(code).zip((address..).step_by(BYTES)).filter_map(|(word, at)| match word.operation(at) {
        Operation::Call { target } | Operation::Jump { target } => Some((at, Target::Direct(target))),
        _ => None,
    })
}

/// The targets of a `switch` statement that may lie outside its function, of which there are none here.
pub fn switch_targets(_table: &[u8], _address: usize) -> impl Iterator<Item = usize> {
    std::iter::empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADRP_X1_NEXT_PAGE: u32 = 0xb000_0001;
    const LDR_W0_X1_8: u32 = 0xb940_0820;
    const RET: u32 = 0xd65f_03c0;

    fn operands(words: &[u32]) -> Option<Vec<usize>> {
        let code = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        Some(decode_function(&code, 0x10000)?.iter().filter_map(|(_, each)| each.relative).collect())
    }

    #[test]
    fn a_page_is_followed_along_jumps_and_not_past_a_new_value() {
        let (jump_over_two, mov_x1_0, spill_x1) = (0x1400_0003, 0xd280_0001, 0xf900_03e1);
        assert_eq!(operands(&[ADRP_X1_NEXT_PAGE, jump_over_two, mov_x1_0, RET, LDR_W0_X1_8, RET]), Some(vec![0x11008]));
        assert_eq!(operands(&[ADRP_X1_NEXT_PAGE, mov_x1_0, LDR_W0_X1_8, RET]), Some(vec![]));
        assert_eq!(operands(&[ADRP_X1_NEXT_PAGE, spill_x1, RET]), None);
    }
}
