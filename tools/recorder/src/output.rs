//! What all threads write through: the trace, and the program's symbols and call paths.

use crate::callers::Callers;
use crate::symbols::Symbols;
use frontend::loader;
use offload_trace::{Site, SiteId, Writer};

pub(crate) struct Output {
    pub(crate) writer: Writer,
    pub(crate) symbols: Symbols,
    /// `None` unless they are recorded.
    pub(crate) callers: Option<Callers>,
}

impl Output {
    pub(crate) fn new(writer: Writer) -> Self {
        let output = Self { writer, symbols: Symbols::new(), callers: Callers::if_wanted() };
        output.note_libraries();
        output
    }

    /// Defines a place. It may be in a library that the trace does not know yet.
    pub(crate) fn site(&self, site: Site) -> SiteId {
        self.note_libraries();
        let id = self.writer.site(site.clone());
        if let Some(callers) = &self.callers {
            callers.note_site(id, site);
        }
        id
    }

    fn note_libraries(&self) {
        for extent in loader::objects().iter().map(loader::Object::extent) {
            self.writer.statics(extent.start() as u64..extent.end() as u64);
        }
    }
}
