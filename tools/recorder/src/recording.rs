//! This process's trace. It is made at the first event or range, so that shells and launchers leave none.

use crate::downloads::Downloads;
use crate::output::Output;
use crate::pause::{self, Pauses};
use crate::profile::Profile;
use crate::thread::State;
use crate::{lifetimes, settings};
use frontend::line;
use host_process::descriptor::{KeptFile, above_standard};
use offload_trace::{Contents, Origin, Process, Stream, Writer, family};
use rustc_hash::FxHashMap;
use std::io;
use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

pub(crate) struct Recording {
    pub(crate) output: Output,
    /// The state of threads that have ended, for new ones to reuse.
    pub(crate) spare: Mutex<Vec<&'static mut State>>,
    pub(crate) downloads: Mutex<Downloads>,
    /// By id, the devices of the OpenACC operations whose completions will give another number than the trace has.
    pub(crate) renumbered: Mutex<FxHashMap<u64, i32>>,
    pub(crate) pauses: Pauses,
    /// False while it has only ranges.
    has_events: AtomicBool,
    profile: Option<Profile>,
}

/// A forked child replaces all of this, locks too, which other threads of its parent may have held.
struct Slot {
    origin: Origin,
    /// `None` if the file could not be made.
    recording: OnceLock<Option<Recording>>,
    /// The events that were lost because there is no file. A file counts its own.
    unrecorded: AtomicU64,
}

static FIRST: Slot = Slot::new(Origin::Started);
static CURRENT: AtomicPtr<Slot> = AtomicPtr::new(ptr::from_ref(&FIRST).cast_mut());

impl Slot {
    const fn new(origin: Origin) -> Self {
        Self { origin, recording: OnceLock::new(), unrecorded: AtomicU64::new(0) }
    }

    fn current() -> &'static Self {
        // SAFETY: it points at a static or a leaked slot.
        unsafe { &*CURRENT.load(Ordering::Acquire) }
    }
}

/// Whether there has been an event. Finalisation events alone do not start a trace.
pub(crate) fn has_begun() -> bool {
    Slot::current()
        .recording
        .get()
        .is_some_and(|made| made.as_ref().is_none_or(|own| own.has_events.load(Ordering::Relaxed)))
}

/// `None` before the first event or range, or if the file could not be made.
pub(crate) fn current() -> Option<&'static Recording> {
    Slot::current().recording.get()?.as_ref()
}

/// Returns the recording, which it starts if need be, or counts the event as lost.
pub(crate) fn begin() -> Option<&'static Recording> {
    let slot = Slot::current();
    let warn = |error: &io::Error| line(format_args!("warning: nothing is recorded: {error}"));
    let recording = slot.recording.get_or_init(|| Recording::new(slot.origin).inspect_err(warn).ok());
    if recording.is_none() {
        slot.unrecorded.fetch_add(1, Ordering::Relaxed);
    }
    recording.as_ref()
}

/// For the child of a `fork`.
pub(crate) fn forget() {
    let origin = if has_begun() { Origin::Forked } else { Slot::current().origin };
    CURRENT.store(Box::leak(Box::new(Slot::new(origin))), Ordering::Release);
}

pub(crate) extern "C" fn finish() {
    pause::write_hidden_memory();
    let slot = Slot::current();
    let lost = slot.unrecorded.load(Ordering::Relaxed);
    if let Some(Some(recording)) = slot.recording.get() {
        lifetimes::finish(&recording.output.writer);
        recording.output.writer.finish();
        if let Some(profile) = &recording.profile {
            profile.write();
        }
    }
    if lost > 0 {
        line(format_args!("warning: {lost} events of process {} were not recorded", std::process::id()));
    }
}

impl Recording {
    #[inline(always)]
    pub(crate) fn before_event(&self, stream: &mut Stream) {
        if !self.has_events.load(Ordering::Relaxed) {
            self.has_events.store(true, Ordering::Relaxed);
        }
        if self.pauses.memory.has_changes() {
            self.pauses.memory.write(stream);
        }
    }

    fn new(origin: Origin) -> io::Result<Self> {
        let contents = if settings::wants_hashes() { Contents::Hashed } else { Contents::Unknown };
        let process = Process { origin, contents, ..Process::current() };
        let explain = |path: &PathBuf, error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        let mut profile = Profile::open(process.rank);
        let (path, file) = match (settings::trace_path(), &profile) {
            (Some(base), _) => family::create(&base, process.rank).map_err(|error| explain(&base, error))?,
            (None, Some(profile)) => {
                (profile.path.clone(), profile.scratch().map_err(|error| explain(&profile.path, error))?)
            }
            (None, None) => return Err(io::Error::other("there is no file to write to")),
        };
        if let Some(profile) = &mut profile {
            profile.trace = Some(KeptFile::new(above_standard(|| file.try_clone())?)?.into());
        }
        let name = path.display().to_string();
        let on_failure = move |error: &io::Error| {
            line(format_args!(
                "warning: the recording stops here, and the program goes on: cannot write {name}: {error}"
            ));
        };
        let writer = Writer::new(file, &process, on_failure).map_err(|error| explain(&path, error))?;
        Ok(Self {
            output: Output::new(writer),
            spare: Mutex::default(),
            downloads: Mutex::default(),
            renumbered: Mutex::default(),
            pauses: Pauses::default(),
            has_events: false.into(),
            profile,
        })
    }
}
