//! The driver's objects, and the work on its streams. This is only their data: each has a module with its operations.

use crate::image::Kernel;
use crate::status::Code;
use crate::twin::Twin;
use parking_lot::Condvar;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// The value of one of the vendors' opaque pointers. None is used twice, so a stale one is always caught.
pub(crate) type Handle = usize;

pub(crate) struct Context {
    pub(crate) device: usize,
    pub(crate) references: u32,
    pub(crate) flags: u32,
    /// The sizes of a thread's stack, the `printf` buffer and the `malloc` heap, in the order of both vendors' numbers.
    pub(crate) limits: [usize; 3],
    /// What its kernels' `malloc` takes from, after the first launch.
    pub(crate) heap: Option<Arc<ptx::Heap>>,
    pub(crate) is_heap_used: bool,
    pub(crate) default_stream: Handle,
    /// The devices whose memory its kernels may use, besides its own.
    pub(crate) peers: Vec<usize>,
    /// A kernel's fault, which every later call in the context returns.
    pub(crate) fault: Option<Code>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StreamKind {
    /// A context's null stream, which synchronises with its blocking streams.
    Default,
    Blocking,
    NonBlocking,
}

/// A destroyed stream stays in the table, closed, since its work still runs and events still refer to it.
pub(crate) struct Stream {
    pub(crate) context: Handle,
    pub(crate) kind: StreamKind,
    pub(crate) is_closed: bool,
    pub(crate) queue: VecDeque<Work>,
    pub(crate) submitted: u64,
    /// How much of the work something has waited for.
    pub(crate) wanted: u64,
    pub(crate) done: u64,
    /// When the work up to a host function or a launch is to run, though nothing has waited.
    pub(crate) deadline: Option<(Instant, u64)>,
    pub(crate) not_ready_answers: u32,
    pub(crate) has_engine: bool,
    /// Wakes the stream's own thread, and no other.
    pub(crate) requests: Arc<Condvar>,
}

/// The moment when a stream has done its first `count` pieces of work.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) stream: Handle,
    pub(crate) count: u64,
}

pub(crate) struct Event {
    pub(crate) context: Handle,
    pub(crate) flags: u32,
    /// Where it was last recorded, and when the stream got there.
    pub(crate) record: Option<(Point, Arc<OnceLock<Instant>>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MemoryKind {
    Device,
    /// A variable of a module, or a heap. One that a twin backs is outside the arena.
    Global,
    Managed,
    Pinned,
    Registered,
}

#[derive(Clone)]
pub(crate) struct Block {
    /// Distinguishes it from a later block at the same host address.
    pub(crate) identity: Handle,
    pub(crate) range: Range<usize>,
    pub(crate) kind: MemoryKind,
    pub(crate) context: Handle,
    pub(crate) device: usize,
}

pub(crate) struct Module {
    pub(crate) context: Handle,
    /// What runs a CUDA module's kernels.
    pub(crate) ptx: Option<Arc<ptx::Module>>,
    /// What stands in for a HIP module's.
    pub(crate) twin: Option<Arc<Twin>>,
    pub(crate) functions: HashMap<String, Handle>,
    /// Those that can be found by name.
    pub(crate) globals: HashMap<String, Range<usize>>,
    pub(crate) blocks: Vec<usize>,
}

pub(crate) struct Function {
    pub(crate) context: Handle,
    pub(crate) module: Handle,
    pub(crate) kernel: Kernel,
    pub(crate) max_dynamic_shared_memory: u32,
}

#[derive(Default)]
pub(crate) struct Link {
    pub(crate) texts: Vec<String>,
    pub(crate) output: Option<&'static mut [u8]>,
}

#[derive(Clone)]
pub(crate) struct Graph {
    pub(crate) context: Handle,
    pub(crate) work: Vec<Work>,
}

pub(crate) type HostFunction = unsafe extern "C" fn(data: usize);

pub(crate) type Callback = unsafe extern "C" fn(stream: Handle, status: Code, data: usize);

#[derive(Clone)]
pub(crate) enum Work {
    Copy(Transfer),
    Launch(Box<Launch>),
    Free(usize),
    Wait(Point),
    Record(Arc<OnceLock<Instant>>),
    /// It is skipped after a fault.
    HostFunction(HostFunction, usize),
    /// It is called with a fault's code.
    Callback(Callback, Handle, usize),
}

#[derive(Clone)]
pub(crate) struct Transfer {
    pub(crate) to: Place,
    pub(crate) from: Source,
    pub(crate) size: usize,
    pub(crate) stream: Handle,
}

#[derive(Clone)]
pub(crate) enum Source {
    Memory(Place),
    Staged(Vec<u8>),
    Pattern(Vec<u8>),
}

/// An address, and the block that it was in at the call.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) address: usize,
    pub(crate) block: Option<Block>,
}

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) context: Handle,
    pub(crate) module: Handle,
    pub(crate) stream: Handle,
    pub(crate) kernel: Kernel,
    pub(crate) shape: Shape,
    pub(crate) buffer: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_memory: u32,
}
