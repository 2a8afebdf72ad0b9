//! Finds the length of an instruction, and the addresses that it names.
//!
//! It spares every program the tables of a full decoder, with which a test compares it.

use crate::arch::code::{Effect, Instruction, Register, Target, Value};

/// Where a function gets its first two integer arguments.
pub const ARGUMENT_REGISTERS: [Register; 2] = [Register(7), Register(6)];

/// The registers that a call preserves: `rbx`, `rsp`, `rbp` and `r12` to `r15`.
pub const PRESERVED_REGISTERS: [Register; 7] =
    [Register(3), Register(4), Register(5), Register(12), Register(13), Register(14), Register(15)];

const STACK_POINTER: Register = Register(4);
const FRAME_POINTER: Register = Register(5);
const MAX_BYTES: usize = 15;

/// The bits of a REX prefix.
const WIDE: u8 = 8;
const HIGH_REG: u8 = 4;
const HIGH_INDEX: u8 = 2;
const HIGH_RM: u8 = 1;

/// The instruction that `code` starts with, which is at `address`. `None` if it is cut short or unknown.
pub fn decode(code: &[u8], address: usize) -> Option<Instruction> {
    let mut reader = Reader { code: &code[..code.len().min(MAX_BYTES)], position: 0 };
    let opcode = reader.opcode()?;
    let operands = if opcode.has_modrm()? { Some(reader.operands(opcode.rex)?) } else { None };
    let immediate = reader.signed(opcode.immediate_bytes(operands.map_or(0, |operands| operands.reg.0 & 7)))?;
    let next = address.wrapping_add(reader.position);
    let (relative, displacement) = match operands.map(|operands| operands.rm) {
        Some(Operand::Relative(distance)) => (Some(next.wrapping_add_signed(distance)), None),
        Some(Operand::Memory { displacement, .. }) => (None, usize::try_from(displacement).ok()),
        _ => (None, None),
    };
    let branch = Target::Direct(next.wrapping_add_signed(immediate));
    let effect = match (opcode.map, opcode.byte, operands) {
        (_, _, Some(operands)) => effect_on(operands, &opcode, relative, immediate),
        (0, 0xe8, _) => Effect::Call(branch),
        (0, 0x70..=0x7f | 0xe0..=0xe3 | 0xe9 | 0xeb, _) | (1, 0x80..=0x8f, _) => Effect::Jump(branch),
        (0, 0xb8..=0xbf, _) => Effect::Assign(opcode.register(), Value::Constant(immediate.cast_unsigned())),
        // Not `pop`: the code after a function's return still has the registers that the return restored.
        (0, 0xb0..=0xb7, _) => Effect::Assign(opcode.register(), Value::Unknown),
        (0, ..0x38 | 0x98, _) => Effect::Assign(Register(0), Value::Unknown),
        _ => Effect::Other,
    };
    let immediate = usize::try_from(immediate).ok().filter(|_| !matches!(effect, Effect::Call(_) | Effect::Jump(_)));
    Some(Instruction { bytes: reader.position, effect, relative, displacement, immediate })
}

/// The instructions of the function `code`, each with its address. `None` if one of them is unknown.
pub fn decode_function(code: &[u8], start: usize) -> Option<Vec<(usize, Instruction)>> {
    let (mut offset, mut all) = (0, Vec::new());
    while offset < code.len() {
        let instruction = decode(&code[offset..], start + offset)?;
        all.push((start + offset, instruction));
        offset += instruction.bytes;
    }
    Some(all)
}

/// For the stub at the start of `code`, as in the procedure linkage table, the slot through which it jumps.
pub fn stub_slot(code: &[u8], address: usize) -> Option<usize> {
    const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
    let skipped = if code.starts_with(ENDBR64) { ENDBR64.len() } else { 0 };
    match decode(&code[skipped..], address + skipped)?.effect {
        Effect::Jump(Target::Slot(slot)) => Some(slot),
        _ => None,
    }
}

/// Whether the one `instruction` gets to the thread's own storage, other than for the stack protector's canary.
pub fn uses_thread_pointer(instruction: &[u8]) -> bool {
    const FS: u8 = 0x64;
    const CANARY: [u8; 5] = [0x25, 0x28, 0, 0, 0];
    let is_prefix = |byte: &&u8| matches!(**byte, FS | 0x66 | 0xf0 | 0xf2 | 0xf3);
    instruction.iter().take_while(is_prefix).any(|&prefix| prefix == FS) && !instruction.ends_with(&CANARY)
}

/// Every far call and jump in `code`, as an address inside it and its target. It looks at each byte and decodes
/// nothing, so it is fast, and also finds some that are not there.
pub fn possible_branches(code: &[u8], address: usize) -> impl Iterator<Item = (usize, Target)> {
    code.array_windows().enumerate().filter_map(move |(offset, &[before, opcode, a, b, c, d])| {
        let target = (address + offset + 6).wrapping_add_signed(i32::from_le_bytes([a, b, c, d]) as isize);
        match (before, opcode) {
            (_, 0xe8 | 0xe9) => Some((address + offset + 1, Target::Direct(target))),
            (0xff, 0x15 | 0x25) => Some((address + offset + 1, Target::Slot(target))),
            _ => None,
        }
    })
}

/// The targets of the `switch` statement whose table is at `address`. It goes on beyond the table's end.
pub fn switch_targets(table: &[u8], address: usize) -> impl Iterator<Item = usize> {
    table.as_chunks().0.iter().map(move |&entry| address.wrapping_add_signed(i32::from_le_bytes(entry) as isize))
}

fn effect_on(Operands { reg, rm }: Operands, opcode: &Opcode, relative: Option<usize>, immediate: isize) -> Effect {
    let is_wide = opcode.rex & WIDE != 0;
    let target = match rm {
        Operand::Register(register) => Target::Register(register),
        _ => relative.map_or(Target::Memory, Target::Slot),
    };
    match (opcode.map, opcode.byte, rm) {
        (0, 0xff, _) if matches!(reg.0 & 7, 2 | 3) => Effect::Call(target),
        (0, 0xff, _) if matches!(reg.0 & 7, 4 | 5) => Effect::Jump(target),
        (0, 0x8d, Operand::Memory { base: Some(base), has_index: false, displacement }) if is_wide => {
            Effect::Assign(reg, Value::Register(base, displacement))
        }
        (0, 0x81 | 0x83, Operand::Register(to)) if is_wide && reg.0 == 0 => {
            Effect::Assign(to, Value::Register(to, immediate))
        }
        (0, 0x8d, _) => Effect::Assign(reg, relative.map_or(Value::Unknown, Value::Address)),
        (0, 0x89, Operand::Register(to)) if is_wide => Effect::Assign(to, Value::Register(reg, 0)),
        (0, 0x89, Operand::Memory { base: Some(STACK_POINTER | FRAME_POINTER), .. }) if is_wide => Effect::Save(reg),
        (0, 0x8b, Operand::Register(from)) if is_wide => Effect::Assign(reg, Value::Register(from, 0)),
        (0, 0x8b, _) if is_wide => Effect::Assign(reg, relative.map_or(Value::Unknown, Value::Word)),
        (0, 0x01, Operand::Register(to)) => Effect::Assign(to, Value::Sum),
        // `movq` and `pinsrq`, which gather words for one store.
        (1, 0x6e, Operand::Register(from)) | (3, 0x22, Operand::Register(from)) if is_wide => Effect::Save(from),
        (0, byte @ ..0x38, _) if byte & 2 != 0 => Effect::Assign(reg, Value::Unknown),
        (0, 0x63 | 0x69 | 0x6b | 0x8a | 0x8b, _)
        | (1, 0x2c | 0x2d | 0x40..=0x4f | 0xaf | 0xb6 | 0xb7 | 0xbe | 0xbf, _) => Effect::Assign(reg, Value::Unknown),
        (0, ..0x38 | 0x80..=0x83 | 0x88 | 0x89 | 0xc0..=0xd3 | 0xf6..=0xff, Operand::Register(to)) => {
            Effect::Assign(to, Value::Unknown)
        }
        _ => Effect::Other,
    }
}

struct Opcode {
    /// 0 for the one-byte opcodes, 1 after `0f`, 2 after `0f 38` and 3 after `0f 3a`.
    map: u8,
    byte: u8,
    rex: u8,
    has_16_bit_operands: bool,
}

impl Opcode {
    /// The register in its low bits.
    fn register(&self) -> Register {
        Register(self.byte & 7 | (self.rex & HIGH_RM) << 3)
    }

    /// `None` for an unknown opcode.
    fn has_modrm(&self) -> Option<bool> {
        Some(match (self.map, self.byte) {
            (0, byte @ ..0x40) => Some(byte & 7 < 4).filter(|_| byte & 7 < 6)?,
            (0, 0x60 | 0x61 | 0x82 | 0x8f | 0x9a | 0xce | 0xd4..=0xd6 | 0xea) | (4 | 7.., _) => return None,
            (0, 0x63 | 0x69 | 0x6b | 0x80..=0x8e | 0xc0 | 0xc1 | 0xc6 | 0xc7 | 0xd0..=0xd3 | 0xd8..=0xdf) => true,
            (0, byte) => matches!(byte, 0xf6 | 0xf7 | 0xfe | 0xff),
            (1, 0x05..=0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0x80..=0x8f | 0xa0..=0xa2 | 0xa8..=0xaa | 0xc8..=0xcf) => {
                false
            }
            _ => true,
        })
    }

    /// `extension` is the part of the opcode that is in the ModRM byte.
    fn immediate_bytes(&self, extension: u8) -> usize {
        let is_wide = self.rex & WIDE != 0;
        let sized = if self.has_16_bit_operands && !is_wide { 2 } else { 4 };
        match (self.map, self.byte) {
            (0, byte @ ..0x40) => [0, 0, 0, 0, 1, sized, 0, 0][usize::from(byte & 7)],
            (0, 0x6a | 0x6b | 0x70..=0x80 | 0x83 | 0xa8 | 0xb0..=0xb7 | 0xc0 | 0xc1 | 0xc6 | 0xcd) => 1,
            (0, 0xe0..=0xe7 | 0xeb) | (1, 0x0f | 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6) | (3, _) => 1,
            (0, 0xb8..=0xbf) if is_wide => 8,
            (0, 0x68 | 0x69 | 0x81 | 0xa9 | 0xb8..=0xbf | 0xc7) => sized,
            (0, 0xf6) if extension < 2 => 1,
            (0, 0xf7) if extension < 2 => sized,
            (0, 0xc2 | 0xca) => 2,
            (0, 0xc8) => 3,
            (0, 0xe8 | 0xe9) | (1, 0x80..=0x8f) => 4,
            (0, 0xa0..=0xa3) => 8,
            _ => 0,
        }
    }
}

/// What the ModRM byte names.
#[derive(Clone, Copy)]
struct Operands {
    reg: Register,
    rm: Operand,
}

#[derive(Clone, Copy)]
enum Operand {
    Register(Register),
    /// Memory at this distance from the next instruction.
    Relative(isize),
    Memory {
        base: Option<Register>,
        has_index: bool,
        displacement: isize,
    },
}

struct Reader<'a> {
    code: &'a [u8],
    position: usize,
}

impl Reader<'_> {
    fn take(&mut self, bytes: usize) -> Option<&[u8]> {
        self.position += bytes;
        self.code.get(self.position - bytes..self.position)
    }

    fn byte(&mut self) -> Option<u8> {
        Some(self.take(1)?[0])
    }

    fn signed(&mut self, bytes: usize) -> Option<isize> {
        let Some((&highest, lower)) = self.take(bytes)?.split_last() else { return Some(0) };
        Some(lower.iter().rfold(highest.cast_signed().into(), |value: isize, &byte| value << 8 | isize::from(byte)))
    }

    fn opcode(&mut self) -> Option<Opcode> {
        let (mut rex, mut has_16_bit_operands) = (0, false);
        loop {
            let (map, byte) = match self.byte()? {
                prefix @ (0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3) => {
                    has_16_bit_operands |= prefix == 0x66;
                    continue;
                }
                prefix @ 0x40..=0x4f => {
                    rex = prefix;
                    continue;
                }
                0x0f => match self.byte()? {
                    0x38 => (2, self.byte()?),
                    0x3a => (3, self.byte()?),
                    byte => (1, byte),
                },
                // The VEX and EVEX prefixes hold the map, and the bits of REX, three of them inverted.
                0xc5 => {
                    rex = !self.byte()? >> 5 & HIGH_REG;
                    (1, self.byte()?)
                }
                prefix @ (0xc4 | 0x62) => {
                    let (length, map_bits) = if prefix == 0xc4 { (2, 0x1f) } else { (3, 0x0f) };
                    let fields = self.take(length)?;
                    rex = !fields[0] >> 5 | fields[1] >> 4 & WIDE;
                    (Some(fields[0] & map_bits).filter(|&map| map != 0)?, self.byte()?)
                }
                byte => (0, byte),
            };
            return Some(Opcode { map, byte, rex, has_16_bit_operands });
        }
    }

    fn operands(&mut self, rex: u8) -> Option<Operands> {
        const HAS_INDEX_BYTE: u8 = 4;
        const NO_INDEX: u8 = 4;
        const NO_BASE: u8 = 5;
        let modrm = self.byte()?;
        let (mode, low_rm, high_rm) = (modrm >> 6, modrm & 7, (rex & HIGH_RM) << 3);
        let rm = match (mode, low_rm) {
            (3, _) => Operand::Register(Register(low_rm | high_rm)),
            (0, NO_BASE) => Operand::Relative(self.signed(4)?),
            _ => {
                let fields = if low_rm == HAS_INDEX_BYTE { self.byte()? } else { NO_INDEX << 3 | low_rm };
                let base = Some(Register(fields & 7 | high_rm)).filter(|_| (mode, fields & 7) != (0, NO_BASE));
                let has_index = fields >> 3 & 7 != NO_INDEX || rex & HIGH_INDEX != 0;
                let displacement = self.signed(if base.is_some() { [0, 1, 4][usize::from(mode)] } else { 4 })?;
                Operand::Memory { base, has_index, displacement }
            }
        };
        Some(Operands { reg: Register(modrm >> 3 & 7 | (rex & HIGH_REG) << 1), rm })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use iced_x86::{Decoder, DecoderOptions, FlowControl, OpKind};
    use object::{Object, ObjectSection};

    /// The C library has code for every generation of vector instructions.
    #[test]
    fn the_c_library_decodes_as_with_a_full_decoder() {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let library = std::fs::read(maps.split_whitespace().find(|word| word.contains("/libc.so")).unwrap()).unwrap();
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*library).unwrap();
        let text = file.section_by_name(".text").unwrap();
        let (code, start) = (text.data().unwrap(), text.address());
        let mut compared = 0;
        for full in Decoder::with_ip(64, code, start, DecoderOptions::NONE) {
            let ours = decode(&code[(full.ip() - start) as usize..], full.ip() as usize);
            let ours = ours.unwrap_or_else(|| panic!("{:?} at {:#x}", full.code(), full.ip()));
            let relative = full.is_ip_rel_memory_operand().then(|| full.ip_rel_memory_address() as usize);
            assert_eq!((ours.bytes, ours.relative), (full.len(), relative), "{:?} at {:#x}", full.code(), full.ip());
            let direct = (full.op0_kind() == OpKind::NearBranch64).then(|| full.near_branch_target() as usize);
            let branch = match (ours.effect, full.flow_control()) {
                (_, FlowControl::XbeginXabortXend) => continue,
                (Effect::Call(target) | Effect::Jump(target), _) => Some(target),
                _ => None,
            };
            let is_indirect = matches!(full.flow_control(), FlowControl::IndirectCall | FlowControl::IndirectBranch);
            assert_eq!(branch.is_some(), direct.is_some() || is_indirect, "{:?}", full.code());
            assert!(direct.is_none_or(|direct| branch == Some(Target::Direct(direct))), "{:?}", full.code());
            compared += 1;
        }
        assert!(compared > 100_000);
    }
}
