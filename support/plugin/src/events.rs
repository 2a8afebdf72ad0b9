//! What a plugin is told. The constructors are for the runtime, and for a plugin's tests.

use crate::text::Text;
use std::fmt;

/// The front end that a call came through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Language {
    /// OpenMP, from any compiler.
    OpenMp = 1 << 0,
    /// OpenACC.
    OpenAcc = 1 << 1,
    /// The C interface: the `ol` and `olx` functions.
    Ol = 1 << 2,
}

impl Language {
    /// Every language.
    pub const ALL: &[Self] = &[Self::OpenMp, Self::OpenAcc, Self::Ol];
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OpenMp => "OpenMP",
            Self::OpenAcc => "OpenACC",
            Self::Ol => "ol",
        })
    }
}

/// A device, as one language sees it. Its address identifies the pair.
#[derive(Debug)]
#[non_exhaustive]
#[repr(C)]
pub struct Device {
    /// Whose view it is.
    pub language: Language,
    /// The language's own. OpenACC numbers each kind of device from 0.
    pub number: i32,
    /// `cpu`, `isolated`, `cuda`, `hip` or `host`.
    pub kind: Text,
    /// That of the hardware.
    pub name: Text,
    /// Among the devices of that kind. With `kind`, it is the same in every language.
    pub index: u32,
}

impl Device {
    /// A device with no name, and the index 0.
    pub const fn new(language: Language, number: i32, kind: Text) -> Self {
        Self { language, number, kind, name: Text::NONE, index: 0 }
    }
}

/// The place in the program that called the runtime. It is displayed as its `text`.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub struct Location {
    /// `file:line`, or else an object and an offset.
    pub text: Text,
    /// None without debug information.
    pub file: Text,
    /// It may be missing, or mangled.
    pub function: Text,
    /// 0 if it is not known.
    pub line: u32,
    /// 0 if it is not known.
    pub column: u32,
    /// 0 if the runtime acts by itself, as it does at exit.
    pub return_address: usize,
}

impl Location {
    /// A location of which nothing more is known.
    pub const fn new(text: Text, return_address: usize) -> Self {
        Self { text, file: Text::NONE, function: Text::NONE, line: 0, column: 0, return_address }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

/// Whether the program waits for a call's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Mode {
    /// It does.
    Blocking,
    /// An OpenMP task makes the call, and waits.
    Nowait,
    /// The call may return while its work is still on a queue.
    Async,
    /// Its work goes into a graph, so its copies, fills and launches come only at each replay.
    Recorded,
}

/// What a construct does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum ConstructKind {
    /// It launches kernels.
    Compute,
    /// It maps data, as the start of a data region does.
    EnterData,
    /// It unmaps data, as the end of a data region does.
    ExitData,
    /// It copies mapped data.
    Update,
    /// It is OpenACC's `wait` directive, clause or routine, or `olSyncEvent`. It has no [`OperationKind::Wait`].
    Wait,
    /// It submits a graph's work.
    Replay,
}

/// A directive, or a routine that does a directive's job.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(C)]
pub struct Construct {
    /// What it does.
    pub kind: ConstructKind,
    /// Whether the program waits for it.
    pub mode: Mode,
    /// It is not 0, and no other construct or operation of the process has it.
    pub id: u64,
    /// Its device and language.
    pub device: &'static Device,
    /// Where it is.
    pub location: &'static Location,
    /// What the language calls it.
    pub name: Text,
    /// The argument of OpenACC's `async` clause, if the mode is [`Mode::Async`].
    pub async_value: i32,
}

impl Construct {
    /// A blocking construct with no name.
    #[inline]
    pub const fn new(kind: ConstructKind, id: u64, device: &'static Device, location: &'static Location) -> Self {
        Self { kind, mode: Mode::Blocking, id, device, location, name: Text::NONE, async_value: 0 }
    }
}

/// What an operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum OperationKind {
    /// Copies from the host. Attaching a pointer is one, from the runtime's own memory.
    Upload = 1 << 0,
    /// Copies to the host.
    Download = 1 << 1,
    /// Copies within a device, or from it to its peer.
    Copy = 1 << 2,
    /// Sets device memory to one byte value. A longer pattern is an upload and copies.
    Fill = 1 << 3,
    /// Runs a kernel.
    Launch = 1 << 4,
    /// Takes device memory, whose address is known only at the end.
    Allocate = 1 << 5,
    /// Gives it back.
    Release = 1 << 6,
    /// Pairs a host range with memory that was allocated for it.
    Map = 1 << 7,
    /// Ends that pairing.
    Unmap = 1 << 8,
    /// Pairs a host range with memory that the program owns.
    Associate = 1 << 9,
    /// Ends that pairing.
    Disassociate = 1 << 10,
    /// Loads device code, from `bytes` at `host_address`.
    Load = 1 << 11,
    /// Unloads it.
    Unload = 1 << 12,
    /// The host waits for a queue.
    Wait = 1 << 13,
}

impl OperationKind {
    /// Every kind.
    pub const ALL: &[Self] = {
        use OperationKind::*;
        &[
            Upload,
            Download,
            Copy,
            Fill,
            Launch,
            Allocate,
            Release,
            Map,
            Unmap,
            Associate,
            Disassociate,
            Load,
            Unload,
            Wait,
        ]
    };

    /// Whether a device does it in a queue's order, so that it has device times.
    #[inline]
    pub const fn is_device_work(self) -> bool {
        matches!(self, Self::Upload | Self::Download | Self::Copy | Self::Fill | Self::Launch)
    }
}

/// Its name in lower case.
impl fmt::Display for OperationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One thing that the runtime does for a call. What does not apply, or is not known, is 0 or none.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(C)]
pub struct Operation {
    /// What it does.
    pub kind: OperationKind,
    /// Whether the program waits for it.
    pub mode: Mode,
    /// It is not 0, and no other construct or operation of the process has it.
    pub id: u64,
    /// 0 outside a construct.
    pub construct_id: u64,
    /// No other queue of the process has it.
    pub queue: u64,
    /// Its device and language.
    pub device: &'static Device,
    /// That of its construct or routine.
    pub location: &'static Location,
    /// The variable or array section, or the kernel.
    pub name: Text,
    /// The variable's `file:line`.
    pub declared_at: Text,
    /// The size of its data.
    pub bytes: usize,
    /// Where that is on the host.
    pub host_address: usize,
    /// Where it is on the device.
    pub device_address: usize,
    /// The device that an [`OperationKind::Copy`] goes to.
    pub peer: Option<&'static Device>,
    /// The address there.
    pub peer_address: usize,
    /// Pairs a load with its unload.
    pub image: u64,
    /// A launch's teams, gangs or blocks. On a CPU device they are 0 if the compiler passes none.
    pub groups: [u32; 3],
    /// The threads in each group. OpenACC's vector length is first, and its workers second.
    pub threads: [u32; 3],
    /// The memory that each group shares.
    pub shared_bytes: u32,
    /// The argument of OpenACC's `async` clause, if the mode is [`Mode::Async`].
    pub async_value: i32,
}

impl Operation {
    /// A blocking operation of which nothing more is known.
    #[inline]
    pub const fn new(kind: OperationKind, id: u64, device: &'static Device, location: &'static Location) -> Self {
        Self {
            kind,
            mode: Mode::Blocking,
            id,
            construct_id: 0,
            queue: 0,
            device,
            location,
            name: Text::NONE,
            declared_at: Text::NONE,
            bytes: 0,
            host_address: 0,
            device_address: 0,
            peer: None,
            peer_address: 0,
            image: 0,
            groups: [0; 3],
            threads: [0; 3],
            shared_bytes: 0,
            async_value: 0,
        }
    }
}
