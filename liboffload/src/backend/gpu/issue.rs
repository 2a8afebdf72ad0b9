//! Turns a command into calls to the driver.
//!
//! A driver makes the host wait for a download into pageable memory, and may read an upload's source at any time until
//! it has run. So small copies go through pinned memory, and the host copies a download on from there
//! when the stream has passed it.

use super::api::{Api, CallError, Vendor, output};
use super::context::{Context, Entered, Pooled, Resource, STAGING_BYTES};
use super::parallel_copy::{Transfer, Way};
use super::table::{Handle, LAUNCH_BUFFER_POINTER, LAUNCH_BUFFER_SIZE, Status};
use super::wait::Waiting;
use crate::backend::{Command, Function, StreamKind, Task, solid_parts};
use crate::{DeviceId, Error, Geometry, Place, Result};
use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::{self, with_exposed_provenance_mut as at};
use std::sync::Arc;

/// Above this, the copy on the host costs more than the wait that it saves.
pub(super) const MAX_STAGED_BYTES: usize = STAGING_BYTES / 4;

/// A stream's pinned memory, and the downloads that are in it.
#[derive(Default)]
pub(super) struct Staging {
    block: Option<Pooled>,
    used: usize,
    downloads: VecDeque<StagedDownload>,
    /// Until it has finished, an upload could be read too early to see its bytes.
    pub(super) last_download: u64,
}

struct StagedDownload {
    position: u64,
    to: usize,
    from: usize,
    bytes: usize,
    holes: Vec<Range<usize>>,
}

impl Staging {
    /// Whether the stream's downloads must finish before `command` is issued, since it may use the same host memory.
    pub(super) fn holds_back(&self, command: &Command<'_>, finished: u64) -> bool {
        match *command {
            Command::Copy { from, .. } if host_address(from).is_some() => self.last_download > finished,
            Command::Copy { to, bytes, .. } if let Some(to) = host_address(to) => {
                bytes > MAX_STAGED_BYTES && self.has_download_in(&(to..to + bytes))
            }
            _ => false,
        }
    }

    /// Whether the host has yet to copy a download to any of these addresses.
    pub(super) fn has_download_in(&self, host: &Range<usize>) -> bool {
        self.downloads.iter().any(|staged| staged.to < host.end && host.start < staged.to + staged.bytes)
    }

    /// `from` is in pinned memory, and has the bytes once the stream has passed `position`.
    pub(super) fn add_download(&mut self, position: u64, to: usize, from: usize, bytes: usize, holes: &[Range<usize>]) {
        self.downloads.push_back(StagedDownload { position, to, from, bytes, holes: holes.to_vec() });
    }

    /// Copies the downloads up to `position`, which the stream has passed, to their destinations.
    pub(super) fn finish_downloads(&mut self, position: u64) {
        while let Some(StagedDownload { to, from, bytes, holes, .. }) =
            self.downloads.pop_front_if(|next| next.position <= position)
        {
            for part in solid_parts(bytes, &holes) {
                // SAFETY: the submitter keeps the destination valid until the copy has finished, which is after this.
                unsafe { ptr::copy_nonoverlapping::<u8>(at(from + part.start), at(to + part.start), part.len()) };
            }
        }
    }

    /// After a failure their bytes mean nothing, and the host keeps its own.
    pub(super) fn discard_downloads(&mut self, position: u64) {
        self.downloads.retain(|download| download.position > position);
    }

    /// For when the stream is idle.
    pub(super) fn rewind(&mut self) {
        self.used = 0;
    }
}

/// A CPU device's memory is the host's, as far as a driver can tell.
pub(super) fn host_address(place: Place) -> Option<usize> {
    place.is_in_process().then(|| place.address())
}

/// Whether it is too large for pinned memory, so that the driver makes the host wait for it.
pub(super) fn is_large_download(command: &Command<'_>) -> bool {
    matches!(*command, Command::Copy { to, bytes, .. } if bytes > MAX_STAGED_BYTES && host_address(to).is_some())
}

/// Gives commands to a stream, as the work at one position. It must be [left](Self::leave).
pub(super) struct Issuer<'a> {
    pub(super) context: &'a Arc<Context>,
    /// Set by the first call to the driver, so that the others need not ask which context is current.
    entered: Option<Entered<'a>>,
    pub(super) stream: Handle,
    kind: StreamKind,
    position: u64,
    pub(super) staging: &'a mut Staging,
    /// Whether the program's earlier work may still be writing an upload's source, as it can pinned or managed memory.
    pub(super) follows_program: bool,
    /// Each gives back some memory, once the command has run.
    pub(super) releases: Vec<Task>,
}

// The functions here are unsafe as `Stream::submit` is: the command's addresses must be valid until it has run.
impl<'a> Issuer<'a> {
    pub(super) fn new(
        context: &'a Arc<Context>,
        stream: Handle,
        kind: StreamKind,
        position: u64,
        staging: &'a mut Staging,
    ) -> Self {
        Self { context, entered: None, stream, kind, position, staging, follows_program: false, releases: Vec::new() }
    }

    pub(super) fn call<T>(&mut self, calls: impl FnOnce(&Api) -> Result<T, CallError>) -> Result<T> {
        match &self.entered {
            Some(entered) => entered.call(calls),
            None => self.entered.insert(self.context.enter()?).call(calls),
        }
    }

    pub(super) fn leave(&mut self) -> Result<()> {
        self.entered.take().map_or(Ok(()), Entered::leave)
    }

    /// Waits for the work that the driver has on the stream, the program's included.
    pub(super) fn await_stream(&mut self) -> Result<()> {
        let (context, stream) = (self.context, self.stream);
        // SAFETY: the handles are live.
        unsafe {
            let is_busy =
                |api: &Api| Ok(api.query_stream(stream).is_err_and(|error| error.status == Status::NOT_READY));
            if context.waiting != Waiting::InDriver && self.call(is_busy)? {
                let end = context.record_event(Resource::Event, stream)?;
                return self.call(|api| {
                    context.waiting.poll(|| api.query_event(end.handle));
                    api.await_event(end.handle)
                });
            }
            self.call(|api| api.await_stream(stream))
        }
    }

    pub(super) unsafe fn issue(&mut self, command: &Command<'_>) -> Result<()> {
        let stream = self.stream;
        // SAFETY: the caller vouches for the command.
        unsafe {
            match *command {
                Command::Copy { bytes: 0, .. } | Command::Fill { bytes: 0, .. } => Ok(()),
                Command::Copy { to, from, bytes, ref holes } => match (to, from) {
                    _ if let Some(from) = host_address(from) => self.upload(to.address(), from, bytes, holes),
                    _ if let Some(to) = host_address(to) => self.download(to, from.address(), bytes, holes),
                    (Place::Device(to_id, to), Place::Device(from_id, from)) if to_id != from_id => {
                        self.copy_between(to_id, to.0, from_id, from.0, bytes)
                    }
                    _ => self.copy_within(to.address(), from.address(), bytes),
                },
                Command::Write { to, ref data, ref holes } => {
                    self.upload_now(to.0, data.as_ptr().expose_provenance(), data.len(), holes)
                }
                Command::Fill { to, value, bytes } => self.call(|api| api.fill(to.0, value, bytes, stream)),
                Command::Launch { ref function, geometry, ref arguments } => {
                    if let Some(module) = function.module.as_ref().filter(|_| geometry.shared_bytes > 0) {
                        module.allow_shared_bytes(function.handle, geometry.shared_bytes)?;
                    }
                    self.call(|api| launch(api, function, geometry, arguments, stream))
                }
            }
        }
    }

    fn stages(&self, bytes: usize) -> bool {
        self.kind == StreamKind::Blocking && bytes <= MAX_STAGED_BYTES
    }

    /// Pinned memory that is this command's until it has run.
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<usize> {
        // The memory goes with the context.
        self.call(|_| Ok(()))?;
        let Staging { block, used, .. } = self.staging;
        let base = match block {
            Some(block) if *used + bytes <= STAGING_BYTES => block.handle.0,
            _ => {
                let fresh = self.context.borrow(Resource::Staging)?;
                let base = fresh.handle.0;
                self.releases.extend(block.replace(fresh).map(|full| Box::new(|| drop(full)) as _));
                *used = 0;
                base
            }
        };
        Ok(base + std::mem::replace(used, (*used + bytes).next_multiple_of(64)))
    }

    unsafe fn upload(&mut self, to: usize, from: usize, bytes: usize, holes: &[Range<usize>]) -> Result<()> {
        // SAFETY: the caller vouches for both ends.
        unsafe {
            if self.stages(bytes) && !self.follows_program {
                return self.upload_now(to, from, bytes, holes);
            }
            self.transfer(Transfer { way: Way::Upload, host: from, device: to, bytes }, holes)
        }
    }

    /// The source is read before this returns.
    unsafe fn upload_now(&mut self, to: usize, from: usize, bytes: usize, holes: &[Range<usize>]) -> Result<()> {
        for part in solid_parts(bytes, holes) {
            for start in part.clone().step_by(STAGING_BYTES) {
                let len = STAGING_BYTES.min(part.end - start);
                let (staged, stream) = (self.reserve(len)?, self.stream);
                // SAFETY: the caller vouches for both ends, and the staging memory has room.
                unsafe {
                    ptr::copy_nonoverlapping::<u8>(at(from + start), at(staged), len);
                    self.call(|api| api.upload(to + start, staged, len, stream))?;
                }
            }
        }
        Ok(())
    }

    unsafe fn download(&mut self, to: usize, from: usize, bytes: usize, holes: &[Range<usize>]) -> Result<()> {
        let (stream, position) = (self.stream, self.position);
        self.staging.last_download = position;
        // SAFETY: the caller vouches for both ends, and the staging memory has room.
        unsafe {
            if self.stages(bytes) {
                let staged = self.reserve(bytes)?;
                self.call(|api| api.download(staged, from, bytes, stream))?;
                self.staging.add_download(position, to, staged, bytes, holes);
                return Ok(());
            }
            self.transfer(Transfer { way: Way::Download, host: to, device: from, bytes }, holes)
        }
    }

    /// A copy that does not go through the stream's own pinned memory.
    unsafe fn transfer(&mut self, whole: Transfer, holes: &[Range<usize>]) -> Result<()> {
        // An upload on a queue must not make the host wait for that queue. A download does so in the driver too.
        let may_wait = self.kind == StreamKind::Blocking || matches!(whole.way, Way::Download);
        for part in solid_parts(whole.bytes, holes) {
            let (host, device, bytes) = (whole.host + part.start, whole.device + part.start, part.len());
            let (transfer, stream) = (Transfer { host, device, bytes, ..whole }, self.stream);
            // SAFETY: the caller vouches for both ends, and the threads start only once the stream is idle.
            unsafe {
                match (may_wait.then(|| transfer.threads(self.context)).flatten(), whole.way) {
                    (Some(threads), _) => {
                        self.await_stream().and_then(|()| transfer.run(self.context, stream, threads))
                    }
                    (None, Way::Upload) => self.call(|api| api.upload(device, host, bytes, stream)),
                    (None, Way::Download) => self.call(|api| api.download(host, device, bytes, stream)),
                }
            }?;
        }
        Ok(())
    }

    /// Drivers do not say what a copy onto its own source does, so that goes through memory of its own.
    unsafe fn copy_within(&mut self, to: usize, from: usize, bytes: usize) -> Result<()> {
        let (context, stream) = (Arc::clone(self.context), self.stream);
        // SAFETY: the caller vouches for both ends, and the spare memory is freed only after the copies.
        unsafe {
            if to.abs_diff(from) >= bytes {
                return self.call(|api| api.copy(to, from, bytes, stream));
            }
            let spare = self.call(|api| output(|address| api.allocate(address, bytes)))?;
            self.releases.push(Box::new(move || _ = context.call(|api| api.free(spare))));
            self.call(|api| api.copy(spare, from, bytes, stream).and_then(|()| api.copy(to, spare, bytes, stream)))
        }
    }

    unsafe fn copy_between(
        &self,
        target: DeviceId,
        to: usize,
        source: DeviceId,
        from: usize,
        bytes: usize,
    ) -> Result<()> {
        let context = |device| self.context.siblings.get(device).ok_or(Error::NotStarted { device });
        let (target, source) = (context(target)?, context(source)?);
        self.context.enable_peer_access(if target.id == self.context.id { &source } else { &target });
        // SAFETY: the caller vouches for both ends.
        self.context.call(|api| unsafe {
            match api.vendor {
                Vendor::Nvidia => api.copy_between_contexts(to, target.handle, from, source.handle, bytes, self.stream),
                Vendor::Amd => api.copy_between_devices(to, target.device, from, source.device, bytes, self.stream),
            }
        })
    }
}

unsafe fn launch(
    api: &Api,
    function: &Function,
    geometry: Geometry,
    words: &[usize],
    stream: Handle,
) -> Result<(), CallError> {
    let ([x, y, z], [width, height, depth]) =
        [geometry.groups, geometry.threads].map(|sizes| sizes.map(|size| size.max(1))).into();
    let (shared, bytes) = (geometry.shared_bytes, size_of_val(words) - usize::from(function.padding));
    let function = Handle(function.handle);
    let (buffer, size) = (words.as_ptr().expose_provenance(), (&raw const bytes).expose_provenance());
    let mut options = [LAUNCH_BUFFER_POINTER, buffer, LAUNCH_BUFFER_SIZE, size, api.vendor.numbers().launch_end];
    let options = if words.is_empty() { ptr::null_mut() } else { options.as_mut_ptr() };
    // SAFETY: the caller vouches for the kernel, and the driver copies the arguments during the call.
    unsafe { api.launch(function, x, y, z, width, height, depth, shared, stream, ptr::null_mut(), options) }
}
