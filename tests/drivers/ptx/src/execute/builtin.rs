//! The functions that the driver supplies to kernels.

use super::call::Frame;
use super::format::{self, Arguments};
use super::memory::Memory;
use super::registers::Write;
use super::{POISON, Result, fail};
use crate::code::{Access, Call, Mask, lanes};
use crate::fault::FaultKind;
use crate::heap::Heap;
use crate::program::Builtin;
use crate::syntax::Type;

/// Stands for the block and thread in an assertion's message, which a C string cannot hold.
const PLACE: char = '\0';

/// One thread's view of memory.
struct Reader<'r, 'm, 'a> {
    memory: &'r mut Memory<'m, 'a>,
    lane: Mask,
    /// The address of the next of `vprintf`'s arguments.
    next: u64,
    taken: u64,
}

impl Reader<'_, '_, '_> {
    fn read(&mut self, address: u64, bytes: u8) -> Result<u64> {
        let element = Type { bits: u32::from(bytes) * 8, ..Type::U64 };
        let access = Access { offset: 0, element, misalignment: bytes - 1, is_global: false, is_poll: false };
        self.memory.read(address, &access, self.lane)
    }

    fn text(&mut self, address: u64) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.string(address, usize::MAX)?).into_owned())
    }
}

impl Arguments for Reader<'_, '_, '_> {
    fn take(&mut self, bytes: u8) -> Result<u64> {
        let address = self.next.wrapping_add(u64::from(bytes) - 1) & !(u64::from(bytes) - 1);
        (self.next, self.taken) = (address.wrapping_add(bytes.into()), self.taken + 1);
        self.read(address, bytes)
    }

    fn string(&mut self, address: u64, most: usize) -> Result<Vec<u8>> {
        if address == 0 {
            return Ok(b"(null)".into());
        }
        let bytes = (0..most as u64).map(|index| self.read(address.wrapping_add(index), 1).map(|byte| byte as u8));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }
}

pub(super) fn call(
    builtin: Builtin,
    mut memory: Memory,
    heap: &Heap,
    call: &Call,
    frame: &mut Frame,
    mask: Mask,
) -> Result {
    let device = memory.global.device;
    for lane in lanes(mask) {
        let argument = |index: usize| call.arguments.get(index).map_or(0, |slot| frame.registers[*slot].lane(lane));
        let (first, mut reader) =
            (argument(0), Reader { memory: &mut memory, lane: 1 << lane, next: argument(1), taken: 0 });
        let result = match builtin {
            Builtin::Printf if first == 0 => u64::MAX,
            Builtin::Printf => {
                device.print(&format::print(&reader.string(first, usize::MAX)?, &mut reader)?);
                reader.taken
            }
            Builtin::Malloc => {
                let poison = |address: &u64| memory.global.fill(*address, first, POISON).is_some();
                heap.allocate(first, device).filter(poison).unwrap_or(0)
            }
            Builtin::Free if first == 0 || heap.free(first).is_some() => 0,
            Builtin::Free => return fail(FaultKind::IllegalAddress(first), 1 << lane),
            Builtin::AssertFail => {
                let (file, line, function) = (reader.text(argument(1))?, argument(2) as u32, reader.text(argument(3))?);
                let message = format!("{file}:{line}: {function}: {PLACE} Assertion `{}` failed.", reader.text(first)?);
                return fail(FaultKind::Assertion(message), 1 << lane);
            }
        };
        if let Some(to) = call.results.first() {
            frame.registers[*to].set(result, Write { mask: 1 << lane, is_whole: frame.lanes == 1 << lane });
        }
    }
    Ok(())
}

/// Completes an assertion's message.
pub(super) fn with_thread(message: &str, block: [u32; 3], thread: [u32; 3]) -> String {
    let [block, thread] = [block, thread].map(|[x, y, z]| format!("[{x},{y},{z}]"));
    message.replace(PLACE, &format!("block: {block}, thread: {thread}"))
}
