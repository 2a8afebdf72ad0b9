//! How a program was built, as far as its symbols and those of its libraries show.

use object::read::ReadCache;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol, elf};
use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fact {
    /// It has OpenMP device constructs from clang or flang.
    LlvmConstructs,
    GccConstructs,
    OpenAccConstructs,
    CInterface,
    /// It registers device code from clang or flang.
    LlvmImage,
    /// It has OpenMP for the host from clang or flang.
    LlvmOpenMp,
    GccOpenMp,
    /// The executable has a copy of libgomp's offloading in it.
    StaticLibgomp,
    /// The executable does not use the dynamic loader.
    Static,
    /// The executable runs as another user or group, for which the loader preloads nothing.
    Privileged,
}

/// What importing a symbol that starts so shows. The first match counts.
const IMPORTS: [(&str, Fact); 7] = [
    ("__tgt_target", Fact::LlvmConstructs),
    ("__tgt_register_lib", Fact::LlvmImage),
    ("__kmpc_", Fact::LlvmOpenMp),
    ("GOMP_target", Fact::GccConstructs),
    ("GOMP_", Fact::GccOpenMp),
    ("GOACC_", Fact::OpenAccConstructs),
    ("olInit", Fact::CInterface),
];

/// Empty for a script, or a file that cannot be read.
pub(super) fn facts(program: &Path) -> BTreeSet<Fact> {
    let Some(mut facts) = with_elf(program, of_executable) else { return BTreeSet::new() };
    facts.extend(libraries(program).iter().filter_map(|library| with_elf(library, imports)).flatten());
    facts.extend(is_privileged(program).then_some(Fact::Privileged));
    facts
}

type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<File>>;

/// Reads only the parts that `read` asks for, since a library may have gigabytes of GPU code.
fn with_elf<T>(path: &Path, read: fn(&Elf<'_>) -> T) -> Option<T> {
    Some(read(&Elf::parse(&ReadCache::new(File::open(path).ok()?)).ok()?))
}

fn imports(file: &Elf<'_>) -> BTreeSet<Fact> {
    let names = file.dynamic_symbols().filter(ObjectSymbol::is_undefined).filter_map(|symbol| symbol.name().ok());
    names.filter_map(|name| Some(IMPORTS.iter().find(|(start, _)| name.starts_with(start))?.1)).collect()
}

fn of_executable(file: &Elf<'_>) -> BTreeSet<Fact> {
    let mut facts = imports(file);
    let mut defined = file.symbols().filter(ObjectSymbol::is_definition).filter_map(|symbol| symbol.name().ok());
    if defined.any(|name| ["GOMP_target_ext", "GOACC_parallel_keyed"].contains(&name)) {
        facts.insert(Fact::StaticLibgomp);
    }
    if !file.elf_program_headers().iter().any(|segment| segment.p_type(file.endian()) == elf::PT_INTERP) {
        facts.insert(Fact::Static);
    }
    facts
}

fn is_privileged(program: &Path) -> bool {
    let (Ok(file), Ok(own)) = (program.metadata(), Path::new("/proc/self").metadata()) else { return false };
    file.mode() & libc::S_ISUID != 0 && file.uid() != own.uid()
        || file.mode() & libc::S_ISGID != 0 && file.gid() != own.gid()
}

/// Those that it is linked to, other than the runtimes, which import each other's entry points.
fn libraries(program: &Path) -> Vec<PathBuf> {
    let Ok(output) = Command::new("ldd").arg(program).stdin(Stdio::null()).output() else { return Vec::new() };
    let text = String::from_utf8_lossy(&output.stdout);
    // A line is `NAME => PATH (ADDRESS)`, without the name if the program gave a path.
    let paths = text.lines().filter_map(|line| line.trim().rsplit_once(" (")?.0.rsplit(" => ").next()).map(Path::new);
    let is_runtime = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        ["libomp.", "libomptarget.", "libgomp."].iter().any(|start| name.starts_with(start))
    };
    paths.filter(|path| path.is_absolute() && !is_runtime(path)).map(PathBuf::from).collect()
}
