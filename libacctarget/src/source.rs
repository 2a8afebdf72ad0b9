//! gcc passes no names or lines, so they come from the program's debug information, once for each address.

use frontend::debug_info::{SourcePlace, Symbolizer};
use frontend::sync::Mutex;
use frontend::{intern, loader, lock};
use host_process::cache::{CacheKey, DirectMapped};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt;

/// The place in the program that called the runtime.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Site {
    /// 0 if the runtime acts by itself.
    pub(crate) return_address: usize,
    pub(crate) stack_pointer: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    pub(crate) file: Option<&'static CStr>,
    pub(crate) line: Option<u32>,
    /// The function in the source, which may have been inlined.
    pub(crate) function: Option<&'static CStr>,
    /// The function in the binary.
    pub(crate) symbol: Option<&'static CStr>,
}

impl Site {
    /// One byte back is still inside the call.
    fn call(self) -> usize {
        self.return_address.saturating_sub(1)
    }

    /// Whether both calls come from one stack frame, as far as stack pointers tell.
    #[inline]
    pub(crate) fn shares_frame_with(self, other: Self) -> bool {
        /// A function's stack pointer moves by about this much as it pushes arguments.
        const SLACK: usize = 256;
        self.stack_pointer.abs_diff(other.stack_pointer) <= SLACK
    }

    pub(crate) fn position(self) -> Position {
        position(self.call())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position() {
            Position { file: Some(file), line: Some(line), .. } => write!(f, "{}:{line}", file.to_string_lossy()),
            _ => f.write_str(&loader::describe(self.call())),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct CodeAddress(usize);

impl CacheKey for CodeAddress {
    #[inline]
    fn slot(self) -> usize {
        self.0 ^ self.0 >> 4
    }
}

/// A tool's every event asks, so each thread caches its last few answers.
pub(crate) fn position(address: usize) -> Position {
    const UNKNOWN: Position = Position { file: None, line: None, function: None, symbol: None };
    thread_local! {
        static RECENT: DirectMapped<CodeAddress, Position, 16> = const { DirectMapped::filled_with(CodeAddress(0), UNKNOWN) };
    }
    RECENT.with(|recent| recent.get_or_insert_with(CodeAddress(address), || shared_position(address)))
}

fn shared_position(address: usize) -> Position {
    static KNOWN: Mutex<BTreeMap<usize, Position>> = Mutex::new(BTreeMap::new());
    static SYMBOLIZER: Symbolizer = Symbolizer::new();
    if let Some(&known) = lock(&KNOWN).get(&address) {
        return known;
    }
    let SourcePlace { file, line, function, symbol } = SYMBOLIZER.place(address);
    let [file, function, symbol] = [file, function, symbol].map(|text| text.as_deref().map(intern));
    *lock(&KNOWN).entry(address).or_insert(Position { file, line, function, symbol })
}
