//! What all threads write through: the trace, and the program's symbols.

use crate::symbols::Symbols;
use frontend::loader;
use offload_trace::{Site, SiteId, Writer};

pub(crate) struct Output {
    pub(crate) writer: Writer,
    pub(crate) symbols: Symbols,
}

impl Output {
    pub(crate) fn new(writer: Writer) -> Self {
        let output = Self { writer, symbols: Symbols::new() };
        output.note_libraries();
        output
    }

    /// Defines a place. It may be in a library that the trace does not know yet.
    pub(crate) fn site(&self, site: Site) -> SiteId {
        self.note_libraries();
        self.writer.site(site)
    }

    fn note_libraries(&self) {
        for extent in loader::objects().iter().map(loader::Object::extent) {
            self.writer.statics(extent.start() as u64..extent.end() as u64);
        }
    }
}
