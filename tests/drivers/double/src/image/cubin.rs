//! NVIDIA's cubins.

use super::elf::{self, File, Symbol};
use super::{Global, Image, Kernel, Pointer};
use crate::device;
use crate::settings::SETTINGS;
use crate::status::{INVALID_IMAGE, NO_BINARY, Result, die};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, RelocationTarget};
use std::sync::Arc;

/// The bit of `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;
/// In `.nv.info`: the format of a record that has a size, and two of its attributes.
const SIZED: u8 = 4;
const MAX_THREADS: u8 = 0x05;
const PARAMETER: u8 = 0x17;
const KEPT_PTX: &str = ".nv_debug_ptx_txt";

pub(super) fn read(file: &File, device: usize) -> Result<Image> {
    let header = file.elf_header();
    let is_executable = header.e_machine.get(LE) == 190 && header.e_type.get(LE) == object::elf::ET_EXEC;
    let flags = header.e_flags.get(LE).to_le_bytes();
    let built_for = u32::from(match header.e_ident.abi_version {
        7 if is_executable => flags[0],
        8 if is_executable && SETTINGS.version >= (12, 8) => flags[1],
        _ => return Err(INVALID_IMAGE.into()),
    });
    let (major, minor) = device::capability(device);
    if built_for / 10 != major || built_for % 10 > minor {
        return Err(NO_BINARY.into());
    }
    let entries = file.symbols().filter(|symbol| symbol.elf_symbol().st_other & ENTRY != 0);
    let kernels = entries.filter(|symbol| symbol.elf_symbol().st_type() == object::elf::STT_FUNC);
    Ok(Image {
        kernels: kernels.map(|symbol| kernel(file, symbol.name().ok()?)).collect::<Option<_>>().ok_or(INVALID_IMAGE)?,
        globals: file.symbols().filter_map(|symbol| global(file, &symbol)).collect(),
        ptx: kept_ptx(file).map(Arc::new),
    })
}

/// Each linked object that was assembled with line information has left its PTX in a section.
fn kept_ptx(file: &File) -> Option<ptx::Program> {
    let sections = file.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(KEPT_PTX)));
    let texts = sections.filter_map(|section| Some(String::from_utf8_lossy(section.data().ok()?).into_owned()));
    let mut texts = Vec::from_iter(texts);
    if texts.is_empty() {
        return None;
    }
    texts.push(include_str!("late_runtime.ptx").to_owned());
    Some(ptx::Program::link(texts).unwrap_or_else(|error| die(&format!("cannot read a cubin's PTX: {error}"))))
}

fn kernel(file: &File, name: &str) -> Option<Kernel> {
    let mut records = file.section_by_name(&format!(".nv.info.{name}"))?.data().ok()?;
    let (mut parameters, mut max_threads) = (Vec::new(), device::MAX_THREADS);
    while let Some((&[format, attribute, low, high], rest)) = records.split_first_chunk() {
        let value;
        (value, records) =
            rest.split_at_checked(if format == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 })?;
        let words: Vec<_> = value.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        match (attribute, &words[..]) {
            (MAX_THREADS, [x, y, z]) => max_threads = x * y * z,
            (PARAMETER, [_, place, kind]) => {
                let (offset, size) = ((place >> 16) as usize, (kind >> 18) as usize);
                parameters.push(offset..offset + size);
            }
            _ => {}
        }
    }
    parameters.sort_by_key(|parameter| parameter.start);
    let buffer_capacity = parameters.last().map_or(0, |last| last.end);
    let shared_memory = file.section_by_name(&format!(".nv.shared.{name}")).map_or(0, |section| section.size() as u32);
    Some(Kernel { name: name.to_owned(), parameters, buffer_capacity, max_threads, shared_memory })
}

fn global(file: &File, symbol: &Symbol) -> Option<Global> {
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    section.name().ok().filter(|name| name.starts_with(".nv.global") || *name == ".nv.constant3")?;
    let pointer = |(address, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(target) = relocation.target() else { return None };
        let target = file.symbol_by_index(target).ok()?.name().ok()?.to_owned();
        Some(Pointer { offset: elf::offset_in(symbol, address)?, symbol: target, addend: relocation.addend() as usize })
    };
    Some(Global { pointers: section.relocations().filter_map(pointer).collect(), ..elf::global(file, symbol)? })
}
