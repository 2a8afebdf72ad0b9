//! Places and names from the program's own files, for what a runtime does not say.
//!
//! They are looked up while recording, so that a trace stays right after its program is rebuilt or moved.

use addr2line::Loader;
use frontend::{loader, lock};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache, SymbolKind};
use offload_trace::{NameId, Site, Writer};
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

pub(crate) struct Symbols {
    debug_info: Mutex<BTreeMap<PathBuf, DebugInfo>>,
    executable: Range<usize>,
    bias: usize,
    /// The executable's static variables, by address.
    statics: OnceLock<Vec<Static>>,
}

struct Static {
    range: Range<usize>,
    name: String,
    id: OnceLock<NameId>,
}

struct DebugInfo(Option<Loader>);

// SAFETY: nothing that it shares leaves it, and the mutex lets one thread at a time use it.
unsafe impl Send for DebugInfo {}

impl Symbols {
    pub(crate) fn new() -> Self {
        let program = loader::objects().into_iter().find(loader::Object::is_executable);
        let (executable, bias) =
            program.map_or((0..0, 0), |program| (program.extent().start()..program.extent().end(), program.bias()));
        Self { debug_info: Mutex::default(), executable, bias, statics: OnceLock::new() }
    }

    /// The place of the call that returns to `address`.
    pub(crate) fn caller(&self, address: usize) -> Site {
        let call = address - 1;
        let mut site = Site { file: loader::describe(call), ..Site::default() };
        let Some(object) = loader::object_at(call) else { return site };
        let mut files = lock(&self.debug_info);
        let DebugInfo(info) = files.entry(object.path()).or_insert_with_key(|path| DebugInfo(Loader::new(path).ok()));
        let (Some(info), offset) = (info, (call - object.bias()) as u64) else { return site };
        let innermost = info.find_frames(offset).ok().and_then(|mut frames| frames.next().ok()?);
        let inlined = innermost.as_ref().and_then(|frame| frame.function.as_ref()?.raw_name().ok());
        site.function = inlined.as_deref().or(info.find_symbol(offset)).unwrap_or_default().to_owned();
        if let Some((file, line)) = innermost.and_then(|frame| frame.location).and_then(|at| at.file.zip(at.line)) {
            (site.file, site.line) = (file.to_owned(), line);
        }
        site
    }

    /// The name of the executable's static variable at `address`, if there is one.
    #[inline]
    pub(crate) fn variable(&self, address: usize, writer: &Writer) -> NameId {
        if !self.executable.contains(&address) {
            return NameId::NONE;
        }
        let statics = self.statics.get_or_init(|| self.read_statics().unwrap_or_default());
        let before = statics[..statics.partition_point(|known| known.range.start <= address)].last();
        let found = before.filter(|known| known.range.contains(&address));
        found.map_or(NameId::NONE, |found| *found.id.get_or_init(|| writer.name(&found.name, "")))
    }

    #[cold]
    fn read_statics(&self) -> Option<Vec<Static>> {
        let bytes = ReadCache::new(File::open("/proc/self/exe").ok()?);
        let file = ElfFile64::<Endianness, _>::parse(&bytes).ok()?;
        let variables = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.size() > 0);
        let mut statics = Vec::from_iter(variables.filter_map(|symbol| {
            let start = self.bias + symbol.address() as usize;
            let range = start..start + symbol.size() as usize;
            Some(Static { range, name: symbol.name().ok()?.to_owned(), id: OnceLock::new() })
        }));
        statics.sort_by_key(|known| known.range.start);
        Some(statics)
    }
}
