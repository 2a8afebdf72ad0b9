//! A `target` construct of gcc's, and how its function is called.

use super::arguments::Limits;
use super::code::{self, Code};
use super::directive::Directive;
use super::end_pointers;
use super::frame::{self, Addresses};
use super::nvptx;
use crate::call::Call;
use crate::clause::ClauseList;
use crate::construct::TargetRegion;
use crate::device::Device;
use crate::error::Result;
use crate::host::libgomp::{self, Place};
use crate::invocation::Mode;
use gcc_abi::frame::{Frame, HostFunction};
use gcc_abi::source;
use liboffload::isolated::Watcher;
use liboffload::{EventMask, Geometry, Queue};
use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::num::NonZeroU32;

/// A thread keeps a frame with at most this much room for private copies.
const KEPT_BYTES: usize = 1 << 20;

thread_local!(static SPARE_FRAME: Cell<Frame> = Cell::default());

#[inline]
fn spare_frame() -> Frame {
    SPARE_FRAME.try_with(Cell::take).unwrap_or_default()
}

#[inline]
fn keep(frame: Frame) {
    if frame.storage_capacity() <= KEPT_BYTES {
        _ = SPARE_FRAME.try_with(|spare| spare.set(frame));
    }
}

/// A region's arguments, beside its list items.
#[derive(Clone, Copy)]
pub(super) struct Header {
    /// The host's version of the region.
    pub(super) function: HostFunction,
    pub(super) limits: Limits,
    pub(super) mode: Mode,
}

pub(super) struct Region<'a> {
    header: Header,
    directive: &'a Directive,
    code: OnceCell<Code>,
}

impl<'a> Region<'a> {
    /// # Safety
    /// The directive must have been decoded from the arrays that came with the header, and its data still be valid.
    #[inline]
    pub(super) unsafe fn new(header: Header, directive: &'a Directive) -> Self {
        Self { header, directive, code: OnceCell::new() }
    }

    /// Runs it with the host's data. `place` is the host, unless the construct is inside a region.
    pub(super) fn run_unmapped(&self, place: Place) {
        // SAFETY: the function is the region's own, and `new`'s caller vouched for the data.
        unsafe { self.cpu_call(self.header.function, place, Addresses::Host, true)() };
    }

    /// Runs it on the host, for a region on a device.
    ///
    /// # Safety
    /// `parameters` must have the host's address for each list item that is a parameter.
    pub(super) unsafe fn run_reversed(&self, parameters: &[usize]) {
        // SAFETY: the function is the region's own, and the caller vouches for the addresses.
        unsafe { self.cpu_call(self.header.function, Place::Host, Addresses::Device(parameters), false)() };
    }

    /// Writes the frame, and gives the closure that runs `function` with it.
    ///
    /// # Safety
    /// `function` must be a version of this region, and the addresses must stay valid until the closure has returned.
    #[inline]
    unsafe fn cpu_call(
        &self,
        function: HostFunction,
        place: Place,
        addresses: Addresses<'_>,
        shares_memory: bool,
    ) -> impl FnOnce() + Send + use<> {
        let (slots, Header { limits, .. }) = (&self.directive.slots, self.header);
        let mut frame = spare_frame();
        // SAFETY: `new`'s caller vouched for the sources.
        unsafe { frame::write(&mut frame.writer(frame::size(slots)), slots, addresses, shares_memory) };
        move || {
            // SAFETY: the caller vouches for the function and the addresses.
            libgomp::get().run_region(place, limits.threads, &mut || unsafe { frame.call(function) });
            keep(frame);
        }
    }

    /// What the clauses ask for.
    #[inline]
    fn geometry(&self) -> Geometry {
        let Limits { teams, threads, .. } = self.header.limits;
        Geometry { groups: [teams, 0, 0], threads: [threads.map_or(0, NonZeroU32::get), 0, 0], shared_bytes: 0 }
    }

    /// The function's symbol, which is looked up only if somebody listens.
    #[inline]
    fn name(&self, call: &Call) -> Cow<'static, str> {
        if !call.listener().wants(EventMask::LAUNCH) {
            return Cow::Borrowed("");
        }
        source::position(self.header.function as usize).symbol.unwrap_or_default().to_string_lossy()
    }
}

impl TargetRegion for Region<'_> {
    type Kernel = Code;

    const STARTS_AN_INITIAL_THREAD: bool = true;

    #[inline]
    fn clauses(&self) -> &impl ClauseList {
        self.directive
    }

    #[inline]
    fn mode(&self) -> Mode {
        self.header.mode
    }

    #[inline]
    fn requested_teams(&self) -> u32 {
        self.header.limits.teams
    }

    #[inline]
    fn kernel(&self, device: &'static Device) -> Result<&Code> {
        let code = code::of_region(self.header.function, device)?;
        Ok(self.code.get_or_init(|| code))
    }

    #[inline]
    unsafe fn launch(
        &self,
        call: &Call,
        queue: &Queue,
        code: &Code,
        parameters: &mut Vec<usize>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> liboffload::Result<()> {
        if !call.device().shares_memory() {
            end_pointers::translate(call.lease(), &self.directive.clauses, parameters);
        }
        let (device, addresses) = (call.device(), Addresses::Device(parameters));
        match *code {
            Code::Cpu(function) => {
                let place = Place::Device(device.number());
                // SAFETY: the caller vouches for the code and the parameters, and the data is released after the kernel.
                let kernel = unsafe { self.cpu_call(function, place, addresses, device.shares_memory()) };
                queue.launch_host(&self.name(call), self.geometry(), kernel, call.listener())
            }
            Code::Isolated(ref code) => {
                let (mut frame, items) = (spare_frame(), (&*self.directive.slots, addresses));
                // SAFETY: the caller vouches for the code and the parameters, and `new`'s caller for the sources.
                let outcome = unsafe { code.launch(call, queue, self.geometry(), &mut frame, items, watcher) };
                keep(frame);
                outcome
            }
            Code::Ptx(ref kernel) => {
                let (mut frame, items) = (spare_frame(), (&*self.directive.slots, addresses));
                // SAFETY: the caller vouches for the code and the parameters, and `new`'s caller for the sources.
                let outcome = unsafe { nvptx::launch(call, queue, kernel, self.header.limits, &mut frame, items) };
                keep(frame);
                outcome
            }
        }
    }
}
