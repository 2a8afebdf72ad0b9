//! Places and names from the program's own files, where the runtime gives none.
//!
//! They are looked up while recording, so that a trace stays right after its program is rebuilt or moved.

use frontend::debug_info::{self, SourcePlace, Symbolizer};
use frontend::loader;
use offload_trace::{NameId, Site, Writer};
use std::ops::Range;
use std::sync::OnceLock;

pub(crate) struct Symbols {
    symbolizer: Symbolizer,
    executable: Range<usize>,
    /// The executable's static variables, by address.
    statics: OnceLock<Vec<Static>>,
}

struct Static {
    range: Range<usize>,
    name: String,
    id: OnceLock<NameId>,
}

fn site(instruction: usize, place: SourcePlace) -> Site {
    let (file, line) = place.file.zip(place.line).unwrap_or_else(|| (loader::describe(instruction), 0));
    Site { file, line, function: place.function.unwrap_or_default() }
}

impl Symbols {
    pub(crate) fn new() -> Self {
        let program = loader::objects().into_iter().find(loader::Object::is_executable);
        let executable = program.map_or(0..0, |program| program.extent().start()..program.extent().end());
        Self { symbolizer: Symbolizer::new(), executable, statics: OnceLock::new() }
    }

    /// The place of the call that returns to `address`.
    pub(crate) fn caller(&self, address: usize) -> Site {
        site(address - 1, self.symbolizer.place(address - 1))
    }

    /// That place, and then each call through which its function was inlined.
    pub(crate) fn inlined_callers(&self, address: usize) -> Vec<Site> {
        self.symbolizer.inlined_places(address - 1).into_iter().map(|place| site(address - 1, place)).collect()
    }

    /// The name of the executable's static variable at `address`, if there is one.
    #[inline]
    pub(crate) fn variable(&self, address: usize, writer: &Writer) -> NameId {
        if !self.executable.contains(&address) {
            return NameId::NONE;
        }
        let statics = self.statics.get_or_init(|| self.read_statics());
        let before = statics[..statics.partition_point(|known| known.range.start <= address)].last();
        let found = before.filter(|known| known.range.contains(&address));
        found.map_or(NameId::NONE, |found| *found.id.get_or_init(|| writer.name(&found.name, "")))
    }

    #[cold]
    fn read_statics(&self) -> Vec<Static> {
        let variables = debug_info::static_variables(self.executable.start).into_iter();
        let mut statics = Vec::from_iter(variables.map(|(name, range)| Static { range, name, id: OnceLock::new() }));
        statics.sort_by_key(|known| known.range.start);
        statics
    }
}
