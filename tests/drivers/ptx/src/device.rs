//! What the interpreter needs from its embedder.

use std::ops::Range;

/// Global addresses that kernels may use, and the host memory behind them.
#[derive(Clone, Debug)]
pub struct Span {
    /// The addresses, as kernels see them.
    pub addresses: Range<u64>,
    /// Where the interpreter reaches the first of them. It is congruent to that address modulo 16.
    pub host: *mut u8,
}

/// A GPU's global memory and its output. It is called on the thread that loads or launches.
///
/// Addresses from `0x1000_0000_0000` to `0x1fff_ffff_ffff` are the interpreter's, for functions, shared and local
/// memory, and parameters.
///
/// # Safety
/// The host memory of each span that `resolve` returns can be read and written until the next call of `is_cancelled`,
/// or the end of the load or launch that asked. Others may use it meanwhile: the interpreter's accesses are atomic.
pub unsafe trait Device {
    /// Memory for a module's variable or for the heap, aligned to 256 bytes, or `None` if there is no room. The
    /// interpreter initialises it and never frees it: that is the embedder's job when the module or heap goes.
    fn allocate(&self, size: u64) -> Option<u64>;

    /// The whole block that holds `address`, or `None` if kernels may not touch it. Spans are cached.
    fn resolve(&self, address: u64) -> Option<Span>;

    /// Takes the text of one call of `vprintf`.
    fn print(&self, text: &[u8]);

    /// Asked every few milliseconds, also while a kernel waits for the host. Cached spans are dropped each time.
    fn is_cancelled(&self) -> bool {
        false
    }
}
