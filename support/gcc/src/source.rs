//! gcc passes no names or lines, so they come from the program's debug information, once for each address.

use frontend::abi::Caller;
use frontend::debug_info::{SourcePlace, Symbolizer};
use frontend::sync::Mutex;
use frontend::{intern, loader, lock};
use host_process::cache::{CacheKey, DirectMapped};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt;

/// The place in the program that called the runtime.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Site {
    /// 0 if the runtime acts by itself.
    pub return_address: usize,
    /// On entry to the runtime.
    pub stack_pointer: usize,
}

/// What is known of the source of one instruction.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The source file.
    pub file: Option<&'static CStr>,
    /// The line in it.
    pub line: Option<u32>,
    /// The function in the source, which may have been inlined.
    pub function: Option<&'static CStr>,
    /// The function in the binary.
    pub symbol: Option<&'static CStr>,
}

impl From<Caller> for Site {
    #[inline]
    fn from(caller: Caller) -> Self {
        Self { return_address: caller.return_address(), stack_pointer: caller.stack_pointer() }
    }
}

impl Site {
    /// One byte back is still inside the call.
    fn call_address(self) -> usize {
        self.return_address.saturating_sub(1)
    }

    /// Whether both calls come from one stack frame, as far as stack pointers tell.
    #[inline]
    pub fn shares_frame_with(self, other: Self) -> bool {
        /// A function's stack pointer moves by about this much as it pushes arguments.
        const SLACK: usize = 256;
        self.stack_pointer.abs_diff(other.stack_pointer) <= SLACK
    }

    /// That of the call.
    pub fn position(self) -> Position {
        position(self.call_address())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position() {
            Position { file: Some(file), line: Some(line), .. } => write!(f, "{}:{line}", file.to_string_lossy()),
            _ => f.write_str(&loader::describe(self.call_address())),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct CodeAddress {
    address: usize,
    /// The loader's, since another library may be loaded at the same address.
    generation: u64,
}

impl CacheKey for CodeAddress {
    #[inline]
    fn slot(self) -> usize {
        self.address ^ self.address >> 4
    }
}

/// That of the instruction at `address`. A tool asks at every event, so each thread caches its last few answers.
pub fn position(address: usize) -> Position {
    const UNKNOWN: Position = Position { file: None, line: None, function: None, symbol: None };
    thread_local! {
        static RECENT: DirectMapped<CodeAddress, Position, 16> = const { DirectMapped::filled_with(CodeAddress { address: 0, generation: 0 }, UNKNOWN) };
    }
    let key = CodeAddress { address, generation: loader::generation(address) };
    RECENT.with(|recent| recent.get_or_insert_with(key, || shared_position(key)))
}

fn shared_position(CodeAddress { address, generation }: CodeAddress) -> Position {
    static KNOWN: Mutex<BTreeMap<usize, (u64, Position)>> = Mutex::new(BTreeMap::new());
    static SYMBOLIZER: Symbolizer = Symbolizer::new();
    if let Some(&(_, known)) = lock(&KNOWN).get(&address).filter(|(known_in, _)| *known_in == generation) {
        return known;
    }
    let SourcePlace { file, line, function, symbol } = SYMBOLIZER.place(address);
    let [file, function, symbol] = [file, function, symbol].map(|text| text.as_deref().map(intern));
    let position = Position { file, line, function, symbol };
    lock(&KNOWN).insert(address, (generation, position));
    position
}
