//! What a kind of device must provide. Back ends do the work and nothing else: the core checks, pools and reports.

pub(crate) mod cpu;
pub(crate) mod gpu;
pub(crate) mod isolated;
mod worker;

use crate::failure::Failure;
use crate::listener::Completion;
use crate::{
    DeviceId, DevicePtr, Event, Geometry, Global, HostRange, Import, Limit, MemoryKind, NativeDevice, Place, Result,
};
use std::alloc::Layout;
use std::any::Any;
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A device that has not been started.
pub(crate) trait Driver: Send + Sync {
    /// How well the image suits the device, more being better.
    fn fit(&self, image: &[u8], architecture: &str) -> Result<u32, Misfit>;

    fn start(&self, id: DeviceId) -> Result<Arc<dyn Backend>>;
}

/// Why a device cannot run an image.
pub(crate) enum Misfit {
    Format,
    /// It is for the same kind of device, but for this other model.
    Architecture(String),
}

/// A started device. Dropping it stops the device.
pub(crate) trait Backend: Send + Sync {
    /// Takes memory that any stream can use at once. The layout is never empty. `None` if there is not that much.
    fn allocate(&self, layout: Layout, kind: MemoryKind) -> Result<Option<DevicePtr>>;

    /// # Safety
    /// `address` must come from `allocate` with the same `kind`, and no work may use it any more.
    unsafe fn free(&self, address: DevicePtr, kind: MemoryKind);

    /// Whether small blocks are best cut from larger ones. A driver does that itself.
    fn suits_slabs(&self) -> bool {
        false
    }

    /// Whether the device would give more memory than it is said to have, and so must be kept to that.
    fn is_rationed(&self) -> bool {
        false
    }

    /// Brings about the releases that streams have left for later, when memory has run out.
    fn reclaim(&self) {}

    fn free_bytes(&self) -> Option<u64> {
        None
    }

    fn create_stream(&self, progress: Progress) -> Result<Box<dyn Stream>>;

    /// `None` if the device has no driver's streams.
    ///
    /// # Safety
    /// As for [`Lease::adopt_queue`](crate::Lease::adopt_queue).
    unsafe fn adopt_stream(&self, _stream: usize) -> Option<Result<Box<dyn Stream>>> {
        None
    }

    /// Whether its streams can copy between it and `peer`, whose memory is not in this process.
    fn copies_with(&self, _peer: DeviceId) -> bool {
        false
    }

    /// # Safety
    /// As for [`Lease::load_image`](crate::Lease::load_image).
    unsafe fn load(&self, parts: &[&[u8]], imports: &[Import<'_>]) -> Result<Arc<dyn Module>>;

    fn native(&self) -> Option<NativeDevice> {
        None
    }

    fn set_limit(&self, _limit: Limit, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// # Safety
    /// As for [`Lease::pin`](crate::Lease::pin).
    unsafe fn pin(&self, _range: HostRange) -> Result<()> {
        Ok(())
    }

    fn unpin(&self, _start: usize) -> Result<()> {
        Ok(())
    }
}

/// What a stream's owner does while the stream has work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It waits, so the work may as well be done on its thread.
    WhenWaitedFor,
    /// It goes on, so no submission may block.
    Concurrent,
}

/// Runs work in order. Dropping it waits for the work.
pub(crate) trait Stream: Send + Sync {
    /// What `command` borrows is valid only during this call. Delivers `completion` once the command has run.
    ///
    /// # Safety
    /// The addresses in `command` must be valid until then, and a launch must be sound.
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()>;

    /// Waits for earlier work, and then for the launch. `None` if the device cannot watch a kernel.
    ///
    /// # Safety
    /// As for `submit`.
    unsafe fn watch(
        &self,
        _: &Command<'_>,
        _: Option<Completion>,
        _: &mut isolated::Watcher<'_>,
    ) -> Option<Result<()>> {
        None
    }

    /// Like `submit` for each command, with nobody listening. The run lives until it has finished.
    unsafe fn submit_run(&self, run: &Arc<Run>) -> Result<()> {
        // SAFETY: the caller vouches for the commands.
        run.commands.iter().try_for_each(|command| unsafe { self.submit(command, None) })
    }

    /// Whether it does all work on the submitting thread, so that a step need not be boxed.
    fn works_inline(&self) -> bool {
        false
    }

    /// Whether it is known, without asking the device, to have finished all its work.
    fn is_idle(&self) -> bool;

    fn then(&self, step: Box<dyn FnOnce() + Send>);

    /// Like `then`, but later work need not wait for `tidy`, which may be put off until the stream is next used.
    fn after(&self, tidy: Box<dyn FnOnce() + Send>) {
        self.then(tidy);
    }

    fn record(&self) -> Event;

    /// If the event fails, so does the stream.
    fn wait_for(&self, event: Event);

    fn synchronize(&self) -> Result<()>;

    /// The driver's handle, on which the program may put work of its own from now on.
    fn native(&self) -> Option<usize> {
        None
    }
}

/// A back end's side of an [`Event`].
pub(crate) trait Signal: Any + Send + Sync {
    fn is_complete(&self) -> bool;

    /// Like `is_complete`, but never asks the device.
    fn is_known_complete(&self) -> bool {
        self.is_complete()
    }

    fn wait(&self);

    fn failure(&self) -> Option<Arc<Failure>> {
        None
    }
}

/// A loaded image. Dropping it unloads the image.
pub(crate) trait Module: Send + Sync {
    fn address(&self) -> DevicePtr;

    fn function(&self, name: &str) -> Result<Option<FunctionInfo>>;

    fn global(&self, name: &str) -> Result<Option<Global>>;
}

pub(crate) struct FunctionInfo {
    pub(crate) handle: usize,
    pub(crate) max_threads: u32,
}

/// A back end's handle for a kernel, with the module that keeps it valid.
#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) handle: usize,
    /// How many bytes of the last word of its arguments are not the kernel's.
    pub(crate) padding: u8,
    pub(crate) _module: Arc<dyn Module>,
}

/// One piece of device work, as data, so that it can be run now or kept for later.
pub(crate) enum Command<'a> {
    /// `holes` are sorted offsets at which the destination keeps its bytes.
    Copy {
        to: Place,
        from: Place,
        bytes: usize,
        holes: Cow<'a, [Range<usize>]>,
    },
    Write {
        to: DevicePtr,
        data: Cow<'a, [MaybeUninit<u8>]>,
        holes: Cow<'a, [Range<usize>]>,
    },
    Fill {
        to: DevicePtr,
        value: u8,
        bytes: usize,
    },
    Launch {
        function: Cow<'a, Function>,
        geometry: Geometry,
        arguments: Cow<'a, [usize]>,
    },
}

impl Command<'_> {
    /// Whether it needs nothing but `device`: no host memory, no peer and no spare memory.
    pub(crate) fn stays_on(&self, device: DeviceId) -> bool {
        match *self {
            Self::Copy { to: Place::Device(target, to), from: Place::Device(source, from), bytes, .. } => {
                [target, source] == [device; 2] && to.0.abs_diff(from.0) >= bytes
            }
            Self::Copy { .. } | Self::Write { .. } => false,
            Self::Fill { .. } | Self::Launch { .. } => true,
        }
    }

    pub(crate) fn detached(&self) -> Command<'static> {
        match *self {
            Self::Copy { to, from, bytes, ref holes } => {
                Command::Copy { to, from, bytes, holes: holes.to_vec().into() }
            }
            Self::Write { to, ref data, ref holes } => {
                Command::Write { to, data: data.to_vec().into(), holes: holes.to_vec().into() }
            }
            Self::Fill { to, value, bytes } => Command::Fill { to, value, bytes },
            Self::Launch { ref function, geometry, ref arguments } => Command::Launch {
                geometry,
                function: Cow::Owned(Function::clone(function)),
                arguments: arguments.to_vec().into(),
            },
        }
    }
}

/// Commands that are submitted together, again and again.
pub(crate) struct Run {
    // Declared first, so that it goes before the modules that it refers to.
    compiled: OnceLock<Option<Box<dyn Any + Send + Sync>>>,
    commands: Vec<Command<'static>>,
}

impl Run {
    pub(crate) fn new(commands: Vec<Command<'static>>) -> Self {
        Self { compiled: OnceLock::new(), commands }
    }

    /// The back end's own form of the run, which `compile` is asked for once.
    fn compiled<T: Any + Send + Sync>(&self, compile: impl FnOnce() -> Option<T>) -> Option<&T> {
        self.compiled.get_or_init(|| compile().map(|compiled| Box::new(compiled) as _)).as_ref()?.downcast_ref()
    }
}

/// The offsets below `bytes` that lie in none of the sorted `holes`.
#[inline]
fn solid_parts(bytes: usize, holes: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    let starts = [0].into_iter().chain(holes.iter().map(|hole| hole.end));
    let ends = holes.iter().map(|hole| hole.start).chain([bytes]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|part| !part.is_empty())
}
