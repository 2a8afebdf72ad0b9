//! The program's own calls on this thread's stack.

use crate::finding::Frame;
use crate::lines::file_and_line;
use frontend::debug_info::Symbolizer;
use frontend::loader;
use frontend::system_code::{has_name, is_generated, is_mpi, is_system_library, is_this_library};
use frontend::{lock, stack, sync::Mutex};
use rustc_hash::FxHashMap;

/// How many of the innermost frames are kept. It also bounds the call paths of a recursion.
const MOST_FRAMES: usize = 8;

/// From the innermost outwards, inlined ones too.
pub(crate) fn of_this_thread() -> Vec<Frame> {
    // One byte back is still inside the call.
    at(stack::return_addresses().into_iter().map(|address| address.saturating_sub(1)))
}

/// The calls that led to an access by the host.
pub(crate) struct AccessStack {
    pub(crate) frames: Vec<Frame>,
    pub(crate) is_in_mpi: bool,
}

/// `instruction` is where a signal has interrupted this thread, if one has. `None` if the access is the runtime's own.
pub(crate) fn of_access(instruction: Option<usize>) -> Option<AccessStack> {
    let Some(instruction) = instruction else { return Some(AccessStack { frames: of_this_thread(), is_in_mpi: true }) };
    let outer = stack::return_addresses().into_iter().skip_while(|&address| address != instruction).skip(1);
    let instructions = Vec::from_iter([instruction].into_iter().chain(outer.map(|address| address.saturating_sub(1))));
    let mut objects = instructions.iter().filter_map(|&instruction| loader::object_at(instruction));
    let user = objects.find(|object| !has_name(object, &["/libc.so"]));
    if user.as_ref().is_some_and(is_this_library) {
        return None;
    }
    let is_in_mpi = user.into_iter().chain(objects).take_while(is_system_library).any(|object| is_mpi(&object));
    Some(AccessStack { frames: at(instructions.into_iter()), is_in_mpi })
}

fn at(instructions: impl Iterator<Item = usize>) -> Vec<Frame> {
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
    let own = places.filter(|place| !place.function.as_deref().is_some_and(is_generated));
    own.map(|place| Frame {
        function: place.function.as_deref().map(offload_words::symbol).unwrap_or_default(),
        site: file_and_line(&place).unwrap_or_else(|| loader::describe(instruction)),
    })
    .collect()
}
