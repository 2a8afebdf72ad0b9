//! The addresses that the dynamic loader has stored in an object's data.

use super::binary::{Binary, Role};
use frontend::loader::{self, Hold, Scope};
use host_process::arch::code::RelocationKind;
use host_process::arch::relocation_kind;
use liboffload::HostRange;
use object::read::elf::{Rela, SectionHeader};
use object::{LittleEndian as LE, SymbolIndex, elf};
use std::ffi::CString;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub(super) address: usize,
    pub(super) kind: RelocationKind,
    symbol: SymbolIndex,
    addend: usize,
}

impl Binary {
    /// In order of address.
    pub(super) fn relocations(&self) -> &[Relocation] {
        self.relocations.get_or_init(|| {
            let (mut all, bias) = (Vec::new(), self.object.bias());
            let table = self.section_table();
            for section in table.iter().filter(|section| section.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0) {
                let records = section.rela(LE, &*self.file).ok().flatten().map_or(&[][..], |(records, _)| records);
                all.extend(records.iter().map(|record| Relocation {
                    address: bias.wrapping_add(record.r_offset(LE) as usize),
                    kind: relocation_kind(record.r_type(LE, false)).unwrap_or(RelocationKind::None),
                    symbol: SymbolIndex(record.r_sym(LE, false) as usize),
                    addend: record.r_addend(LE) as usize,
                }));
                all.extend(section.relr(LE, &*self.file).ok().flatten().into_iter().flatten().map(|offset| {
                    let address = bias.wrapping_add(offset as usize);
                    let addend = self.word_in_file(address);
                    Relocation { address, kind: RelocationKind::Relative, symbol: SymbolIndex(0), addend }
                }));
            }
            all.sort_by_key(|relocation| relocation.address);
            all
        })
    }

    pub(super) fn relocations_in(&self, range: Range<usize>) -> &[Relocation] {
        let all = self.relocations();
        let [start, end] = [range.start, range.end].map(|bound| all.partition_point(|each| each.address < bound));
        &all[start..end]
    }

    pub(super) fn relocation_at(&self, address: usize) -> Option<&Relocation> {
        self.relocations_in(address..address.saturating_add(1)).first()
    }

    /// Whether it is one of the bounds of its tables that gcc 12 leaves among the constants of a program with PTX. The
    /// last of them is the address of whatever variable comes next.
    pub(super) fn bounds_a_table(&self, relocation: &Relocation) -> bool {
        let is_bound = |target| self.tables().any(|table| [table.start, table.end].contains(&target));
        !self.is_writable(relocation.address) && self.target_of(relocation).is_some_and(is_bound)
    }

    /// The name of its symbol.
    pub(super) fn name_of(&self, relocation: &Relocation) -> &[u8] {
        let table = self.symbol_table(elf::SHT_DYNSYM);
        table.symbol(relocation.symbol).and_then(|symbol| table.symbol_name(LE, symbol)).unwrap_or_default()
    }

    /// The address that it gave its word at first, or will give it at the first call.
    pub(super) fn target_of(&self, relocation: &Relocation) -> Option<usize> {
        let target = match relocation.kind {
            RelocationKind::Relative => Some(self.object.bias().wrapping_add(relocation.addend)),
            RelocationKind::Symbol | RelocationKind::Lazy | RelocationKind::Resolved => {
                self.stored_by(relocation).or_else(|| self.look_up(relocation))
            }
            RelocationKind::None | RelocationKind::Copy | RelocationKind::ThreadLocal { .. } => None,
        };
        target.filter(|&target| target != 0)
    }

    /// The same for another process. This library may have put a function of its own in front of the real one, and such a
    /// stand-in works only here.
    pub(super) fn real_target_of(&self, relocation: &Relocation, this_library: HostRange) -> Option<usize> {
        let target = self.target_of(relocation)?;
        let may_stand_in = (this_library.start()..this_library.end()).contains(&target);
        may_stand_in.then(|| self.look_up(relocation)).flatten().or(Some(target))
    }

    /// What the loader has stored for it. `None` if it has not yet, or if the program may have changed that.
    pub(super) fn stored_by(&self, relocation: &Relocation) -> Option<usize> {
        let word = loader::read_word(relocation.address)?;
        let is_stored = match relocation.kind {
            RelocationKind::Lazy => word != self.object.bias().wrapping_add(self.word_in_file(relocation.address)),
            RelocationKind::Resolved => true,
            _ => self.role(relocation.address) != Some(Role::Variables),
        };
        is_stored.then_some(word)
    }

    fn look_up(&self, relocation: &Relocation) -> Option<usize> {
        let name = CString::new(self.name_of(relocation)).ok()?;
        // Through the program's handle, since `Scope::GLOBAL` would keep the library that has the symbol for good.
        let symbol = Scope::loaded(c"")?.address(&name).or_else(|| Hold::on(relocation.address)?.address(&name))?;
        Some(symbol.wrapping_add(relocation.addend))
    }

    fn word_in_file(&self, address: usize) -> usize {
        self.bytes_from(address).first_chunk().copied().map_or(0, usize::from_ne_bytes)
    }
}
