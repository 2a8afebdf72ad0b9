//! The source lines and functions of instructions.

use super::files::{Files, SplitName};
use super::run_parser;
use super::sections::DwarfBytes;
use addr2line::{Context, Frame, LookupContinuation, LookupResult};
use object::{Object, SymbolMap, SymbolMapName};
use std::path::Path;
use std::sync::Arc;

/// What is known of one instruction.
#[derive(Default)]
pub struct SourcePlace {
    /// The source file.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The function in the source, which may have been inlined, or else the symbol.
    pub function: Option<String>,
    /// The function in the binary.
    pub symbol: Option<String>,
}

/// One file's line tables and symbols.
pub struct DebugInfo(Option<Lines>);

impl DebugInfo {
    /// If the file cannot be read, every look-up gives an empty place.
    pub fn open(path: &Path) -> Self {
        Self(run_parser(|| Some(Lines::of(Arc::new(Files::open(path)?)))))
    }

    /// `address` is the one in the file, without the load bias.
    pub fn place(&self, address: u64) -> SourcePlace {
        // This too may open a file, if the debug information is split.
        self.0.as_ref().and_then(|lines| run_parser(|| Some(lines.place(address)))).unwrap_or_default()
    }
}

struct Tables<'a> {
    context: Option<Context<DwarfBytes<'a>>>,
    symbols: SymbolMap<SymbolMapName<'a>>,
}

self_cell::self_cell! {
    pub(super) struct Lines {
        owner: Arc<Files>,
        #[not_covariant]
        dependent: Tables,
    }
}

impl Lines {
    pub(super) fn of(files: Arc<Files>) -> Self {
        Self::new(files, |files| Tables {
            context: Context::from_dwarf(files.dwarf()).ok(),
            symbols: files.with_symbols().map_or_else(|| SymbolMap::new(Vec::new()), |elf| elf.symbol_map()),
        })
    }

    pub(super) fn place(&self, address: u64) -> SourcePlace {
        self.with_dependent(|files, Tables { context, symbols }| {
            let symbol = symbols.get(address).map(|symbol| without_lto_suffix(symbol.name()));
            let mut place = SourcePlace { function: symbol.clone(), symbol, ..SourcePlace::default() };
            let Some(context) = context else { return place };
            // Line tables are never split, so they do not depend on the frame.
            if let Ok(Some(location)) = context.find_location(address) {
                (place.file, place.line) = (location.file.map(str::to_owned), location.line);
            }
            let function = frames(files, context, address).next().and_then(|frame| frame.function);
            if let Some(name) = function.as_ref().and_then(|function| function.raw_name().ok()) {
                place.function = Some(name.into());
            }
            place
        })
    }

    pub(super) fn inlined_places(&self, address: u64) -> Vec<SourcePlace> {
        let mut places = vec![self.place(address)];
        self.with_dependent(|files, Tables { context, .. }| {
            for frame in context.iter().flat_map(|context| frames(files, context, address)).skip(1) {
                let (file, line) = frame.location.map_or((None, None), |at| (at.file.map(str::to_owned), at.line));
                let function = frame.function.and_then(|function| Some(function.raw_name().ok()?.into_owned()));
                places.push(SourcePlace { file, line, function, symbol: places[0].symbol.clone() });
            }
        });
        places
    }
}

/// gcc's link-time optimisation adds one to a static name that several of its partitions use.
pub(super) fn without_lto_suffix(symbol: &str) -> String {
    let (name, rest) = symbol.split_once(".lto_priv.").unwrap_or((symbol, ""));
    // A `.cold` may follow its number.
    [name, rest.trim_start_matches(char::is_numeric)].concat()
}

/// From the innermost outwards.
fn frames<'c, 'a>(
    files: &'a Files,
    context: &'c Context<DwarfBytes<'a>>,
    address: u64,
) -> impl Iterator<Item = Frame<'c, DwarfBytes<'a>>> {
    let mut step = context.find_frames(address);
    let mut frames = loop {
        match step {
            LookupResult::Output(frames) => break frames.ok(),
            LookupResult::Load { load, continuation } => {
                let split = SplitName { id: load.dwo_id, build_folder: load.comp_dir, name: load.path };
                step = continuation.resume(files.split_dwarf(&split, &load.parent).map(Arc::new));
            }
        }
    };
    std::iter::from_fn(move || frames.as_mut()?.next().ok()?)
}
