//! What an image's file says about flang's code in it.

use super::{launch, output};
use crate::device::{TeamKernel, ThreadLimit, Visibility};
use crate::gpu::Symbols;
use liboffload::{Image, Kernel, Lease, Result};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};

/// `omp_get_num_threads` is not among them, since flang calls it for every loop.
const THREAD_QUERIES: [&str; 6] =
    ["get_thread_num", "get_ancestor_thread_num", "get_team_size", "get_level", "get_active_level", "in_parallel"];

/// A CPU image with code from flang. It may have clang's too.
pub(crate) struct FlangImage<'a> {
    symbols: Symbols<'a>,
    visibility: Visibility,
}

impl<'a> FlangImage<'a> {
    /// flang's code is told by its calls of a GPU's device runtime.
    pub(crate) fn read(image: &'a [u8]) -> Option<Self> {
        let file = ElfFile64::<LittleEndian>::parse(image).ok()?;
        let imports = || file.dynamic_symbols().filter(ObjectSymbol::is_undefined).filter_map(|each| each.name().ok());
        let routines = || imports().filter_map(|name| name.trim_end_matches('_').strip_prefix("omp_"));
        let calls = |any: &[&str]| routines().any(|name| any.contains(&name));
        let is_for_gpus = |name: &str| ["target_init", "parallel_60"].contains(&name) || name.contains("_static_loop_");
        imports().filter_map(|name| name.strip_prefix("__kmpc_")).any(is_for_gpus).then(|| Self {
            symbols: Symbols::read(image),
            visibility: match () {
                () if calls(&["get_team_num"]) => Visibility::Teams,
                () if calls(&THREAD_QUERIES) => Visibility::Threads,
                () => Visibility::Nothing,
            },
        })
    }

    /// `None` if the kernel is not flang's: on a CPU, only those have an environment.
    pub(crate) fn team_kernel(&self, lease: &Lease, loaded: &Image, kernel: &Kernel) -> Result<Option<TeamKernel>> {
        const GENERIC: u8 = 1;
        /// What flang writes for a kernel without `thread_limit` and `num_threads`.
        const DEFAULT_THREADS: i32 = 256;
        let environment = self.symbols.kernel_environment(kernel.name());
        // The third byte is the mode, and the third 32-bit word the most threads.
        let Some(&[_, _, mode, _, _, _, _, _, a, b, c, d, ..]) = environment else { return Ok(None) };
        Ok(Some(TeamKernel {
            address: kernel.address().0,
            launcher: lease.library_kernel(kernel.name(), launch::launcher)?,
            is_parallel_loop: mode & GENERIC == 0,
            visibility: self.visibility,
            thread_limit: match i32::from_le_bytes([a, b, c, d]) {
                0 => ThreadLimit::Variable,
                ..0 | DEFAULT_THREADS => ThreadLimit::None,
                threads => ThreadLimit::Constant(threads as u32),
            },
            flush: output::flush_function(loaded),
        }))
    }
}
