//! What a kind of device must provide. Back ends do the work and nothing else: the core checks, pools and reports.

pub(crate) mod cpu;

use crate::listener::Receipt;
use crate::{DeviceId, DevicePtr, Event, Global, ImageFormat, Import, MemoryKind, Place, Result};
use std::alloc::Layout;
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

/// A device that has not been started.
pub(crate) trait Driver: Send + Sync {
    fn runs(&self, format: ImageFormat) -> bool;

    fn start(&self, id: DeviceId) -> Result<Arc<dyn Backend>>;
}

/// A started device. Dropping it stops the device.
pub(crate) trait Backend: Send + Sync {
    /// Takes memory that any stream can use at once. The layout is never empty.
    fn allocate(&self, layout: Layout, kind: MemoryKind) -> Option<DevicePtr>;

    /// # Safety
    /// `address` must come from `allocate` with the same `kind`, and no work may use it any more.
    unsafe fn free(&self, address: DevicePtr, kind: MemoryKind);

    fn create_stream(&self, progress: Progress) -> Result<Box<dyn Stream>>;

    /// # Safety
    /// As for [`Lease::load_image`](crate::Lease::load_image).
    unsafe fn load(&self, image: &[u8], imports: &[Import<'_>]) -> Result<Arc<dyn Module>>;
}

/// What a stream's owner does while the stream has work.
#[derive(Clone, Copy)]
pub(crate) enum Progress {
    /// It waits, so the work may as well be done on its thread.
    WhenWaitedFor,
    /// It goes on, so no submission may block.
    Concurrent,
}

/// Runs work in order. Dropping it waits for the work.
pub(crate) trait Stream: Send + Sync {
    /// What `command` borrows is valid only during this call. Delivers `receipt` once the command has run.
    ///
    /// # Safety
    /// The addresses in `command` must be valid until then, and a launch must be sound.
    unsafe fn submit(&self, command: &Command<'_>, receipt: Option<Receipt>) -> Result<()>;

    /// Whether it does all work on the submitting thread, so that a step need not be boxed.
    fn works_inline(&self) -> bool {
        false
    }

    fn then(&self, step: Box<dyn FnOnce() + Send>);

    fn record(&self) -> Event;

    fn wait_for(&self, event: Event);

    fn synchronize(&self) -> Result<()>;
}

/// A back end's side of an [`Event`].
pub(crate) trait Signal: Send + Sync {
    fn is_complete(&self) -> bool;

    fn wait(&self);
}

/// A loaded image. Dropping it unloads the image.
pub(crate) trait Module: Send + Sync {
    fn address(&self) -> DevicePtr;

    fn function(&self, name: &str) -> Option<usize>;

    fn global(&self, name: &str) -> Option<Global>;
}

/// A back end's handle for a kernel, with the module that keeps it valid.
#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) handle: usize,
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
        arguments: Cow<'a, [usize]>,
    },
}

impl Command<'_> {
    pub(crate) fn detached(&self) -> Command<'static> {
        match *self {
            Self::Copy { to, from, bytes, ref holes } => {
                Command::Copy { to, from, bytes, holes: holes.to_vec().into() }
            }
            Self::Write { to, ref data, ref holes } => {
                Command::Write { to, data: data.to_vec().into(), holes: holes.to_vec().into() }
            }
            Self::Fill { to, value, bytes } => Command::Fill { to, value, bytes },
            Self::Launch { ref function, ref arguments } => Command::Launch {
                function: Cow::Owned(Function::clone(function)),
                arguments: arguments.to_vec().into(),
            },
        }
    }
}
