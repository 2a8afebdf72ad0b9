//! The program's own calls on this thread's stack.

use crate::finding::Frame;
use crate::lines::file_and_line;
use frontend::debug_info::Symbolizer;
use frontend::loader::{self, Object};
use frontend::{lock, stack, sync::Mutex};
use rustc_hash::FxHashMap;

/// How many of the innermost frames are kept. It also bounds the call paths of a recursion.
const MOST_FRAMES: usize = 8;

/// Parts of the names of libraries whose frames tell a user nothing.
const SYSTEM_LIBRARIES: [&str; 9] =
    ["/libc.so", "/ld-linux", "/libomp.so", "/libgomp", "/libgfortran", "/libstdc++", "/libmpi", "/libopen-", "/mca_"];

/// From the innermost outwards, inlined ones too.
pub(crate) fn of_this_thread() -> Vec<Frame> {
    // One byte back is still inside the call.
    at(stack::return_addresses().into_iter().map(|address| address.saturating_sub(1)))
}

/// The same for these instructions.
pub(crate) fn at(instructions: impl Iterator<Item = usize>) -> Vec<Frame> {
    instructions.flat_map(frames_at).take(MOST_FRAMES).collect()
}

fn frames_at(instruction: usize) -> Vec<Frame> {
    /// By the instruction and the loader's generation, since a closed library's addresses can be another's.
    type Known = FxHashMap<(usize, u64), Vec<Frame>>;
    static KNOWN: Mutex<Option<Known>> = Mutex::new(None);
    let key = (instruction, loader::generation(instruction));
    if let Some(frames) = lock(&KNOWN).get_or_insert_default().get(&key) {
        return frames.clone();
    }
    let frames = look_up(instruction);
    lock(&KNOWN).get_or_insert_default().insert(key, frames.clone());
    frames
}

fn look_up(instruction: usize) -> Vec<Frame> {
    if loader::object_at(instruction).is_none_or(|object| is_system_library(&object)) {
        return Vec::new();
    }
    let places = Symbolizer::new().inlined_places(instruction).into_iter();
    let own = places.filter(|place| place.function.as_deref() != Some("_start"));
    own.map(|place| Frame {
        function: place.function.as_deref().map(offload_words::symbol).unwrap_or_default(),
        site: file_and_line(&place).unwrap_or_else(|| loader::describe(instruction)),
    })
    .collect()
}

/// Whether it is this runtime, or a library that comes with the system, a compiler or MPI.
pub(crate) fn is_system_library(object: &Object) -> bool {
    let name = object.name().to_string_lossy();
    object.holds(is_system_library as *const () as usize) || SYSTEM_LIBRARIES.iter().any(|part| name.contains(part))
}
