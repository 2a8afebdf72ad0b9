//! A frame that is written here, for a kernel in the helper process of an isolated device.
//!
//! It lies in the helper's own memory and not in the device's, so that a watcher hears of no access to it.

use super::device::{DeviceFrame, block_bytes};
use super::host::{Frame, HostFunction};
use super::writer::{FrameSize, FrameWriter};
use frontend::loader::{self, Scope};
use frontend::lock;
use frontend::sync::{Mutex, race_to_fill};
use liboffload::isolated::Watcher;
use liboffload::{DevicePtr, Error, Geometry, Kernel, Lease, ListenerRef, Queue, argument_words};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// A frame of up to this size travels with its launch, which saves a request.
const CARRIED_BYTES: usize = 32 << 10;

/// A language's function that runs a kernel in the helper. It gets the words that [`HelperCall::decode`] takes.
pub type HelperAdapter = unsafe extern "C" fn(words: *const usize, count: usize);

/// How a kernel may print.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    /// Through libgfortran, which has a buffer of its own.
    Fortran,
    Other,
}

/// One of gcc's kernels on an isolated device.
pub struct HelperKernel {
    pub(crate) adapter: Kernel,
    /// Its address in the helper.
    pub(crate) function: usize,
    pub(crate) output: Output,
    pub(crate) buffers: Arc<HelperBuffers>,
}

/// The idle blocks for frames in one helper, by their sizes, which are powers of two.
#[derive(Default)]
pub(crate) struct HelperBuffers(Mutex<BTreeMap<usize, Vec<DevicePtr>>>);

impl HelperBuffers {
    fn take(&self, bytes: usize, lease: &Lease) -> Result<DevicePtr, Error> {
        /// # Safety
        /// It must get one word.
        unsafe extern "C" fn allocate(bytes: *const usize, _: usize) -> usize {
            // SAFETY: the caller vouches for the word.
            unsafe { libc::malloc(*bytes) }.expose_provenance()
        }
        if let Some(idle) = lock(&self.0).get_mut(&bytes).and_then(Vec::pop) {
            return Ok(idle);
        }
        // SAFETY: it gets its one word.
        match unsafe { lease.call_in_helper(allocate, &[bytes]) }? {
            0 => Err(Error::Unsupported { device: lease.device(), what: "find memory for a kernel's private copies" }),
            address => Ok(DevicePtr(address)),
        }
    }
}

/// The frame of one launch.
pub struct HelperFrame<'a> {
    block: DeviceFrame<'a>,
    kernel: &'a HelperKernel,
}

impl HelperKernel {
    /// Runs `work` with a frame, which goes in the order of `queue`, even if `work` fails.
    ///
    /// # Safety
    /// `queue` must be of `lease`, and that on the kernel's device. The frame must not be used on another queue.
    pub unsafe fn with_frame<E: From<Error>>(
        &self,
        frame: &mut Frame,
        size: FrameSize,
        (lease, queue): (&Lease, &Queue),
        work: impl FnOnce(&mut HelperFrame<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let capacity = block_bytes(size).next_power_of_two();
        let (block, buffers) = (self.buffers.take(capacity, lease)?, Arc::clone(&self.buffers));
        frame.resize_storage(block_bytes(size));
        let outcome = work(&mut HelperFrame { block: DeviceFrame { frame, size, queue, block }, kernel: self });
        queue.then(move || lock(&buffers.0).entry(capacity).or_default().push(block));
        outcome
    }

    /// The function that the core launches, for [`Kernel::set_origin`].
    pub fn adapter(&self) -> &Kernel {
        &self.adapter
    }
}

impl HelperFrame<'_> {
    /// Starts the frame afresh, with kernel addresses that lie in the helper.
    pub fn writer(&mut self) -> FrameWriter<'_> {
        self.block.writer()
    }

    /// Submits the kernel, under `watcher` if there is one. Its adapter gets `settings`.
    ///
    /// # Safety
    /// The frame must have been written for the kernel, and its data stay on the device until that has run.
    pub unsafe fn launch<const SETTINGS: usize>(
        &mut self,
        settings: [usize; SETTINGS],
        geometry: Geometry,
        watcher: Option<&mut Watcher<'_>>,
        listener: ListenerRef<'_>,
    ) -> Result<(), Error> {
        let (queue, block, kernel) = (self.block.queue, self.block.block, self.kernel);
        let (carried, slots) = match block_bytes(self.block.size) {
            ..=CARRIED_BYTES => self.block.contents(),
            _ => (&[][..], self.block.upload()?),
        };
        let words = [&settings[..], &[kernel.function, slots.0, block.0], &argument_words(carried)].concat();
        if kernel.output == Output::Fortran {
            flush_fortran_output();
        }
        // SAFETY: the adapter takes these words, and the caller vouches for the frame.
        unsafe {
            match watcher {
                Some(watcher) => queue.launch_watched(&kernel.adapter, geometry, &words, watcher, listener),
                None => queue.launch(&kernel.adapter, geometry, &words, listener),
            }
        }
    }

    /// As [`DeviceFrame::download`].
    pub fn download(&mut self, listener: ListenerRef<'_>) -> Result<(), Error> {
        self.block.download(listener)
    }
}

/// What the program has printed is to come before what the kernel prints.
fn flush_fortran_output() {
    const STANDARD_OUTPUT: i32 = 6;
    static FLUSH: OnceLock<Option<extern "C" fn(&i32)>> = OnceLock::new();
    let find = || {
        // libgfortran buffers only regular files. A flush would wait for a `print` that has called the kernel's caller.
        std::fs::metadata("/dev/stdout").ok().filter(std::fs::Metadata::is_file)?;
        // SAFETY: that is its type.
        unsafe { Scope::all_defining(c"_gfortran_flush_i4").first()?.function(c"_gfortran_flush_i4") }
    };
    if let Some(flush) = race_to_fill(&FLUSH, find, |_| {}) {
        flush(&STANDARD_OUTPUT);
    }
}

/// A launch, as it arrives in the helper.
pub struct HelperCall {
    function: HostFunction,
    slots: usize,
}

impl HelperCall {
    /// Puts the frame in place, and gives the call and the language's settings.
    ///
    /// # Safety
    /// The words must be those that a [`HelperAdapter`] has got, from a launch with that many settings.
    pub unsafe fn decode<const SETTINGS: usize>(words: *const usize, count: usize) -> (Self, [usize; SETTINGS]) {
        // SAFETY: the core passes the words of the launch.
        let words = unsafe { frontend::abi::slice(words, count) };
        let (&settings, words) = words.split_first_chunk().expect("a launch has its settings");
        let (&[function, slots, block], carried) = words.split_first_chunk().expect("a launch has its header");
        // SAFETY: the block is this launch's and has room for the frame, and the function is gcc's.
        unsafe {
            std::ptr::copy_nonoverlapping(
                carried.as_ptr(),
                std::ptr::with_exposed_provenance_mut(block),
                carried.len(),
            );
            (Self { function: loader::function_at(function).expect("a kernel is not null"), slots }, settings)
        }
    }

    /// Runs the kernel on this thread.
    ///
    /// # Safety
    /// It must be called once, before the adapter returns.
    pub unsafe fn run(&self) {
        // SAFETY: the launch has vouched for the frame.
        unsafe { (self.function)(std::ptr::with_exposed_provenance(self.slots)) }
    }
}
