//! x86-64, with a full decoder.

use crate::protocol::Effect;
use crate::{Instruction, Registers};
use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory, Mnemonic, OpAccess, Register, UsedMemory};
use std::ops::Range;

const LONGEST_INSTRUCTION: usize = 15;

/// # Safety
/// The registers must be those of a thread of this process that is stopped at a readable instruction.
unsafe fn decode(registers: &Registers) -> iced_x86::Instruction {
    let at = registers[libc::REG_RIP as usize] as u64;
    // SAFETY: the thread was running this instruction, and the decoder reads no byte beyond it.
    let code = unsafe { std::slice::from_raw_parts(at as *const u8, LONGEST_INSTRUCTION) };
    Decoder::with_ip(64, code, at, DecoderOptions::NONE).decode()
}

/// Whether this code gets to an atomic update of memory before it returns.
pub fn has_atomic_update(code: &[u8]) -> bool {
    let instructions = Decoder::new(64, code, DecoderOptions::NONE).into_iter();
    instructions.take_while(|each| each.mnemonic() != Mnemonic::Ret).any(|each| each.has_lock_prefix())
}

/// For a repeated copy or fill, all that it has yet to use of the operand that has faulted.
///
/// # Safety
/// The registers must be those of a thread of this process that is stopped at a readable instruction.
pub unsafe fn repeated_at(registers: &Registers, fault: usize) -> Option<Range<usize>> {
    const BACKWARDS: i64 = 1 << 10;
    // SAFETY: the caller's promise is the one needed.
    let instruction = unsafe { decode(registers) };
    let [count, source, target] =
        [libc::REG_RCX, libc::REG_RSI, libc::REG_RDI].map(|index| registers[index as usize] as usize);
    let is_forward_run = instruction.is_string_instruction()
        && instruction.has_rep_prefix()
        && registers[libc::REG_EFL as usize] & BACKWARDS == 0;
    let bytes = count.saturating_mul(instruction.memory_size().size());
    let operands = [target, source].map(|start| start..start.saturating_add(bytes));
    operands.into_iter().find(|operand| is_forward_run && operand.contains(&fault))
}

/// The [`Decoder`](crate::Decoder) for this processor.
///
/// # Safety
/// As for [`repeated_at`].
pub unsafe fn instruction_at(registers: &Registers, fault: usize) -> Option<Instruction> {
    // SAFETY: the caller's promise is the one needed.
    let instruction = unsafe { decode(registers) };
    let mut factory = InstructionInfoFactory::new();
    let info = factory.info(&instruction);
    let value = |register: Register, _, _| match register {
        Register::ES | Register::CS | Register::SS | Register::DS => Some(0),
        _ => index_of(register).map(|index| registers[index] as u64),
    };
    let place = |memory: &UsedMemory| Some(memory.virtual_address(0, value)? as usize);
    // The processor gives no address for one that is not canonical.
    let has_faulted = |memory: &&UsedMemory| {
        place(memory).is_some_and(|start| fault == 0 || fault.wrapping_sub(start) < memory.memory_size().size())
    };
    let memory = info.used_memory().iter().find(has_faulted)?;
    let is_masked = instruction.op_mask() != Register::None || MASKED.contains(&instruction.mnemonic());
    let effect = match memory.access() {
        OpAccess::Read | OpAccess::CondRead => Effect::Read,
        // Setting a bit-field reads its neighbours, but only to write them back.
        OpAccess::ReadWrite if matches!(instruction.mnemonic(), Mnemonic::And | Mnemonic::Or) => Effect::Write,
        OpAccess::ReadWrite | OpAccess::ReadCondWrite => Effect::Update,
        _ => Effect::Write,
    };

    let uses = info.used_registers().iter().filter(|used| used.register().full_register() == memory.base());
    let (reads, others): (Vec<&iced_x86::UsedRegister>, Vec<_>) =
        uses.partition(|used| used.access() == OpAccess::Read);
    let can_move = info.used_memory().len() == 1
        && memory.base() != Register::RSP
        && reads.len() == 1
        && others.iter().all(|used| used.access() == OpAccess::Write && used.register().is_gpr64());
    Some(Instruction {
        address: if is_masked { fault } else { place(memory)? },
        bytes: if is_masked { 0 } else { memory.memory_size().size() },
        effect,
        base: index_of(memory.base()).filter(|_| can_move),
        replaces_base: !others.is_empty(),
    })
}

const MASKED: [Mnemonic; 6] = {
    use Mnemonic::{Maskmovdqu, Vmaskmovdqu, Vmaskmovpd, Vmaskmovps, Vpmaskmovd, Vpmaskmovq};
    [Maskmovdqu, Vmaskmovdqu, Vmaskmovpd, Vmaskmovps, Vpmaskmovd, Vpmaskmovq]
};

fn index_of(register: Register) -> Option<usize> {
    use libc::{REG_R8, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RSI, REG_RSP};
    let number = register.is_gpr64().then(|| register.number())?;
    let first = [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI];
    Some(first.get(number).map_or_else(|| REG_R8 as usize + number - first.len(), |&index| index as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With 0x1000 in `rax`, 0x2000 in `r9` and 2 in `rcx`.
    fn decode(code: &[u8], fault: usize) -> (usize, usize, Effect, Option<i32>, bool) {
        let (padded, mut registers) = ([code, &[0; LONGEST_INSTRUCTION]].concat(), [0; 23]);
        let values = [(libc::REG_RAX, 0x1000), (libc::REG_R9, 0x2000), (libc::REG_RCX, 2)];
        for (index, value) in values.into_iter().chain([(libc::REG_RIP, padded.as_ptr().expose_provenance() as i64)]) {
            registers[index as usize] = value;
        }
        // SAFETY: the instruction is in `padded`.
        let found = unsafe { instruction_at(&registers, fault) }.unwrap();
        (found.address, found.bytes, found.effect, found.base.map(|base| base as i32), found.replaces_base)
    }

    #[test]
    fn an_access_has_its_bytes_and_effect() {
        // movups xmm0, [r9 + 8 * rcx]
        let wide = decode(&[0x41, 0x0f, 0x10, 0x04, 0xc9], 0x2018);
        assert_eq!(wide, (0x2010, 16, Effect::Read, Some(libc::REG_R9), false));
        // add [rax], ecx
        assert_eq!(decode(&[0x01, 0x08], 0x1000), (0x1000, 4, Effect::Update, Some(libc::REG_RAX), false));
        // or byte [rax], 1
        assert_eq!(decode(&[0x80, 0x08, 0x01], 0x1000).2, Effect::Write);
        // vmaskmovps ymm0, ymm1, [rax]
        assert_eq!(decode(&[0xc4, 0xe2, 0x75, 0x2c, 0x00], 0x1004).1, 0);
    }

    #[test]
    fn a_base_moves_only_if_nothing_else_reads_it() {
        // mov rax, [rax]
        assert_eq!(decode(&[0x48, 0x8b, 0x00], 0x1000), (0x1000, 8, Effect::Read, Some(libc::REG_RAX), true));
        // mov [rax], rax; add rax, [rax]; mov al, [rax]; lock cmpxchg [rax], ecx; div dword [rax]
        for code in
            [&[0x48, 0x89, 0x00][..], &[0x48, 0x03, 0x00], &[0x8a, 0x00], &[0xf0, 0x0f, 0xb1, 0x08], &[0xf7, 0x30]]
        {
            assert_eq!(decode(code, 0x1000).3, None, "{code:x?}");
        }
        // mov ecx, [rax + rax]
        assert_eq!(decode(&[0x8b, 0x0c, 0x00], 0x2000).3, None);
    }
}
