//! The fields of one A64 instruction.

/// The number that stands for the stack pointer or for zero.
pub(super) const NO_REGISTER: u8 = 31;

#[derive(Clone, Copy)]
pub(super) struct Word(pub(super) u32);

/// What an instruction does, as far as that matters for following addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    /// `adrp`, with the address of a page of 4 KiB.
    Page {
        to: u8,
        page: usize,
    },
    /// `adr`.
    Address {
        to: u8,
        address: usize,
    },
    /// `add` of a constant, or `mov`.
    Add {
        to: u8,
        from: u8,
        added: usize,
    },
    /// `add` of two registers.
    Sum {
        to: u8,
    },
    /// A load or store at a register plus an unsigned constant. `word` is the register that gets 8 bytes.
    Access {
        base: u8,
        offset: usize,
        word: Option<u8>,
    },
    /// A load from near the instruction.
    Literal {
        address: usize,
    },
    Call {
        target: usize,
    },
    CallRegister {
        register: u8,
    },
    Jump {
        target: usize,
    },
    ConditionalJump {
        target: usize,
    },
    JumpRegister {
        register: u8,
    },
    /// A return or a trap.
    End,
    Other,
}

impl Word {
    fn is(self, mask: u32, pattern: u32) -> bool {
        self.0 & mask == pattern
    }

    fn bits(self, low: u32, count: u32) -> u32 {
        self.0 >> low & ((1 << count) - 1)
    }

    fn signed(self, low: u32, count: u32) -> isize {
        ((self.0 << (32 - low - count)).cast_signed() >> (32 - count)) as isize
    }

    fn register(self, low: u32) -> u8 {
        self.bits(low, 5) as u8
    }

    fn is_vector(self) -> bool {
        self.bits(26, 1) == 1
    }

    pub(super) fn is_move(self) -> bool {
        self.is(0xffe0_ffe0, 0xaa00_03e0)
    }

    /// A `nop`, a branch target's mark or the check of a signed pointer.
    pub(super) fn is_hint(self) -> bool {
        self.is(0xffff_f01f, 0xd503_201f)
    }

    pub(super) fn reads_thread_pointer(self) -> bool {
        self.is(!0x1f, 0xd53b_d040)
    }

    pub(super) fn operation(self, at: usize) -> Operation {
        let (to, from) = (self.register(0), self.register(5));
        let near = |low, count| at.wrapping_add_signed(4 * self.signed(low, count));
        let distance = self.signed(5, 19) << 2 | self.bits(29, 2) as isize;
        match () {
            () if self.is(0x9f00_0000, 0x9000_0000) => {
                Operation::Page { to, page: (at & !0xfff).wrapping_add_signed(distance << 12) }
            }
            // Linkers put this in place of an `adrp` at the end of a page, for a fault of the Cortex-A53.
            () if self.is(0x9f00_0000, 0x1000_0000) => match at.wrapping_add_signed(distance) {
                page if at & 0xff8 == 0xff8 && page & 0xfff == 0 => Operation::Page { to, page },
                address => Operation::Address { to, address },
            },
            () if self.is(0xff80_0000, 0x9100_0000) => {
                Operation::Add { to, from, added: (self.bits(10, 12) as usize) << (12 * self.bits(22, 1)) }
            }
            () if self.is_move() => Operation::Add { to, from: self.register(16), added: 0 },
            () if self.is(0xff00_0000, 0x8b00_0000) => Operation::Sum { to },
            () if self.is(0x3b00_0000, 0x3900_0000) => {
                let scale = if self.is_vector() && self.bits(23, 1) == 1 { 4 } else { self.bits(30, 2) };
                let word = self.is(0xffc0_0000, 0xf940_0000).then_some(to);
                Operation::Access { base: from, offset: (self.bits(10, 12) as usize) << scale, word }
            }
            () if self.is(0x3b00_0000, 0x1800_0000) => Operation::Literal { address: near(5, 19) },
            () if self.is(0xfc00_0000, 0x9400_0000) => Operation::Call { target: near(0, 26) },
            () if self.is(0xfc00_0000, 0x1400_0000) => Operation::Jump { target: near(0, 26) },
            () if self.is(0xff00_0000, 0x5400_0000) || self.is(0x7e00_0000, 0x3400_0000) => {
                Operation::ConditionalJump { target: near(5, 19) }
            }
            () if self.is(0x7e00_0000, 0x3600_0000) => Operation::ConditionalJump { target: near(5, 14) },
            () if self.is(0xfee0_0000, 0xd620_0000) => Operation::CallRegister { register: from },
            () if self.is(0xfee0_0000, 0xd600_0000) => Operation::JumpRegister { register: from },
            () if self.is(0xffe0_0000, 0xd640_0000) || self.is(0xffe0_0000, 0xd420_0000) => Operation::End,
            () => Operation::Other,
        }
    }

    /// The general registers that get a result. It misses those of rare instructions.
    pub(super) fn results(self) -> impl Iterator<Item = u8> {
        let is_arithmetic = self.is(0x1c00_0000, 0x1000_0000) || self.is(0x0e00_0000, 0x0a00_0000);
        let is_comparison = self.is(0x1fe0_0000, 0x1a40_0000);
        let is_from_float = self.is(0x7f20_fc00, 0x1e20_0000) && !matches!(self.bits(16, 3), 2 | 3 | 7);
        let is_from_vector = self.is(0xbfe0_ec00, 0x0e00_2c00) || self.is(0xff30_fc00, 0x0420_e000);
        let is_load = self.is(0x0e00_0000, 0x0800_0000) && self.only_reads_memory() && !self.is_prefetch();
        let has_result = is_arithmetic && !is_comparison
            || is_from_float
            || is_from_vector
            || is_load
            || self.is(0xfff0_0000, 0xd530_0000);
        let second = (is_load && self.is_pair()).then(|| self.register(10));
        has_result.then(|| self.register(0)).into_iter().chain(second).filter(|&register| register != NO_REGISTER)
    }

    /// The general registers that it stores whole.
    pub(super) fn stored(self) -> impl Iterator<Item = u8> {
        let is_pair = self.is(0xfe40_0000, 0xa800_0000);
        let is_single = self.is(0xfec0_0000, 0xf800_0000);
        (is_pair || is_single).then(|| self.register(0)).into_iter().chain(is_pair.then(|| self.register(10)))
    }

    fn is_pair(self) -> bool {
        self.is(0x3800_0000, 0x2800_0000)
    }

    fn is_prefetch(self) -> bool {
        self.is(0xfec0_0000, 0xf880_0000) || self.is(0xff00_0000, 0xd800_0000)
    }

    /// For an instruction that uses memory. One that is not known may write.
    pub(super) fn only_reads_memory(self) -> bool {
        let loads = self.bits(22, 1) == 1;
        match () {
            // SVE's loads, and then all else that is not of the usual group.
            () if self.is(0x9e00_0000, 0x8400_0000) => self.bits(29, 2) != 3,
            () if !self.is(0x0a00_0000, 0x0800_0000) => false,
            () if self.is(0x3b00_0000, 0x1800_0000) => true,
            // Atomic updates, among which is one acquiring load.
            () if self.is(0x3f20_0c00, 0x3820_0000) => self.bits(12, 4) == 0b1100,
            // Compare and swap, of one register and of two.
            () if self.is(0x3fa0_0000, 0x08a0_0000) || self.is(0xbfa0_0000, 0x0820_0000) => false,
            () if self.is(0x3800_0000, 0x3800_0000) || self.is(0x3f20_0c00, 0x1900_0000) => {
                loads || !self.is_vector() && self.bits(23, 1) == 1
            }
            () => loads && (self.is_pair() || self.is(0x3800_0000, 0x0800_0000)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    /// LLVM's disassembler is the witness, on the C library's code for every kind of vector.
    #[test]
    fn the_c_library_decodes_as_with_a_disassembler() {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let library = maps.split_whitespace().find(|word| word.contains("/libc.so")).unwrap();
        let listing = Command::new("llvm-objdump-22").args(["-d", "--mattr=+all", library]).output().unwrap().stdout;
        let mut compared = 0;
        for line in String::from_utf8(listing).unwrap().lines() {
            let hex = |text: &str| usize::from_str_radix(text.trim_start_matches("0x").trim_end_matches(':'), 16).ok();
            let words = Vec::from_iter(line.split([' ', '\t', ',']).filter(|word| !word.is_empty()));
            let &[at, word, name, ref operands @ ..] = &words[..] else { continue };
            let (Some(at), Some(word)) = (hex(at), hex(word).map(|word| Word(word as u32))) else { continue };
            let target = operands.iter().rev().find(|operand| operand.starts_with("0x")).and_then(|text| hex(text));
            let expected = match word.operation(at) {
                Operation::Page { page, .. } => name.starts_with("adr") && target == Some(page),
                Operation::Call { target: ours } => name == "bl" && target == Some(ours),
                Operation::Jump { target: ours } => name == "b" && target == Some(ours),
                Operation::ConditionalJump { target: ours } => target == Some(ours),
                Operation::Access { offset, .. } => line.contains(&format!("#{offset:#x}]")) || offset == 0,
                Operation::CallRegister { .. } => name.starts_with("blr"),
                Operation::JumpRegister { .. } => name.starts_with("br"),
                _ => !["adrp", "b", "bl", "br", "blr", "cbz", "cbnz", "tbz", "tbnz"].contains(&name),
            };
            assert!(expected, "{line}");
            let is_update = ["ldadd", "ldclr", "ldset", "ldeor", "swp", "cas"].iter().any(|it| name.starts_with(it));
            if (name.starts_with("ld") || name.starts_with("st") || is_update) && !name.starts_with("ldg") {
                assert_eq!(word.only_reads_memory(), name.starts_with("ld") && !is_update, "{line}");
            }
            let first = operands.first().and_then(|operand| operand.strip_prefix(['x', 'w'])?.parse().ok());
            assert!(word.results().next().is_none_or(|result| Some(result) == first || name == "ldp"), "{line}");
            compared += 1;
        }
        assert!(compared > 100_000);
    }
}
