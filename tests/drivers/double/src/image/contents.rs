//! What an image holds, in any format.

use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Image {
    pub(crate) kernels: Vec<Kernel>,
    /// Those that a cubin or a code object lists.
    pub(crate) globals: Vec<Global>,
    pub(crate) ptx: Option<Arc<ptx::Program>>,
}

#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) name: String,
    /// Where each parameter is in the buffer of arguments.
    pub(crate) parameters: Vec<Range<usize>>,
    /// The largest buffer that it takes. On AMD that includes the arguments that the runtime fills in.
    pub(crate) buffer_capacity: usize,
    pub(crate) max_threads: u32,
    pub(crate) shared_memory: u32,
}

impl Kernel {
    pub(crate) fn parameter_size(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }
}

pub(crate) struct Global {
    pub(crate) name: String,
    pub(crate) size: usize,
    /// The rest is zero.
    pub(crate) initial: Vec<u8>,
    pub(crate) pointers: Vec<Pointer>,
    /// Whether the driver finds it by name.
    pub(crate) is_exported: bool,
}

/// A place in a global that the loader sets to the address of a symbol.
pub(crate) struct Pointer {
    pub(crate) offset: usize,
    pub(crate) symbol: String,
    pub(crate) addend: usize,
}
