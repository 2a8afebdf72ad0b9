//! AMD's code objects, from version 4 on.

use super::elf::{self, File, Symbol};
use super::{Global, Image, Kernel, Pointer};
use crate::device;
use crate::settings::SETTINGS;
use crate::status::{INVALID_IMAGE, NO_BINARY, Result};
use object::elf::{EM_AMDGPU, ET_DYN};
use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use serde_json::Value;

const NT_AMDGPU_METADATA: u32 = 32;

pub(super) fn read(file: &File, device: usize) -> Result<Image> {
    let header = file.elf_header();
    let is_executable = header.e_machine.get(LE) == EM_AMDGPU && header.e_type.get(LE) == ET_DYN;
    // ABI version 4 is code object version 6.
    if header.e_ident.abi_version > if SETTINGS.version < (6, 3) { 3 } else { 4 } {
        return Err(INVALID_IMAGE.into());
    }
    let metadata = metadata(file).filter(|_| is_executable).ok_or(INVALID_IMAGE)?;
    // The processor follows the triple's four parts, of which the last is empty before clang 23.
    let processor = metadata["amdhsa.target"].as_str().and_then(|target| target.splitn(5, '-').nth(4));
    if !fits(processor.ok_or(INVALID_IMAGE)?, device::architecture(device)) {
        return Err(NO_BINARY.into());
    }
    // These two kinds are the loader's to run.
    let is_ordinary = |kernel: &&Value| !matches!(kernel[".kind"].as_str(), Some("init" | "fini"));
    let kernels = metadata["amdhsa.kernels"].as_array().into_iter().flatten().filter(is_ordinary).map(kernel);
    Ok(Image {
        kernels: kernels.collect::<Option<_>>().ok_or(INVALID_IMAGE)?,
        globals: file.symbols().filter_map(|symbol| global(file, &symbol)).collect(),
        ptx: None,
    })
}

/// A feature that the image names must be the same on the device, which has ECC and no XNACK unless it says otherwise.
fn fits(image: &str, device: &str) -> bool {
    let (mut wanted, mut offered) = (image.split(':'), device.split(':'));
    let is_same_processor = match (wanted.next(), offered.next()) {
        (Some("gfx9-generic"), Some(own)) => {
            ["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"].contains(&own)
        }
        (Some("gfx9-4-generic"), Some(own)) => ["gfx942", "gfx950"].contains(&own),
        (wanted, own) => wanted == own,
    };
    let offered: Vec<_> = offered.chain(["sramecc+", "xnack-"]).collect();
    let is_offered = |feature: &str| {
        offered.iter().find(|own| own.starts_with(feature.trim_end_matches(['+', '-']))) == Some(&feature)
    };
    is_same_processor && wanted.all(is_offered)
}

fn metadata(file: &File) -> Option<Value> {
    let notes = file.elf_section_table().iter().filter_map(|section| section.notes(LE, file.data()).ok()?);
    let note = notes.flatten().map_while(std::result::Result::ok).find(|note| note.n_type(LE) == NT_AMDGPU_METADATA)?;
    rmp_serde::from_slice(note.desc()).ok()
}

fn kernel(metadata: &Value) -> Option<Kernel> {
    let number = |map: &Value, key: &str| map[key].as_u64().map(|number| number as usize);
    let is_explicit =
        |argument: &&Value| argument[".value_kind"].as_str().is_some_and(|kind| !kind.starts_with("hidden_"));
    let range =
        |argument| Some(number(argument, ".offset")?..number(argument, ".offset")? + number(argument, ".size")?);
    let arguments = metadata[".args"].as_array().into_iter().flatten();
    Some(Kernel {
        name: metadata[".name"].as_str()?.to_owned(),
        parameters: arguments.filter(is_explicit).map(range).collect::<Option<_>>()?,
        buffer_capacity: number(metadata, ".kernarg_segment_size")?,
        max_threads: number(metadata, ".max_flat_workgroup_size")? as u32,
        shared_memory: number(metadata, ".group_segment_fixed_size")? as u32,
    })
}

fn global(file: &File, symbol: &Symbol) -> Option<Global> {
    let pointer = |(address, relocation): (u64, object::Relocation)| {
        let (offset, addend) = (elf::offset_in(symbol, address)?, relocation.addend() as u64);
        let (target, addend) = match relocation.target() {
            RelocationTarget::Symbol(index) => {
                (file.dynamic_symbol_table()?.symbol_by_index(index).ok()?, addend as usize)
            }
            _ => file.symbols().find_map(|target| Some((target, elf::offset_in(&target, addend)?)))?,
        };
        Some(Pointer { offset, symbol: target.name().ok()?.to_owned(), addend })
    };
    let global = elf::global(file, symbol).filter(|global| !global.name.ends_with(".kd"))?;
    let pointers = file.dynamic_relocations().into_iter().flatten().filter_map(pointer).collect();
    Some(Global { pointers, is_exported: symbol.is_global(), ..global })
}
