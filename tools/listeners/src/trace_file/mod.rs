//! The core's operations as a trace.

mod recording;
mod translate;

use crate::Audience;
use host_process::fork::Generation;
use liboffload::{Error, EventMask, Operation, Sink, Timing, Token};
use offload_trace::{Process, Writer};
use recording::Recording;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Writes a trace that `offload report`, `export` and `verify` read. An event is in the file at once, so a crash loses
/// none. Threads take turns at one lock, and the child of a `fork` records nothing.
///
/// The core's events do not say which queue they are for, so the listener's context does: give each queue a number of
/// its own below 65536, or 0 if the thread waits for each operation.
///
/// `offload verify` takes the trace for all that happened. It finds fault with memory or an image that was taken or
/// given back with another listener, as when a [`Buffer`](liboffload::Buffer) is dropped. It also lists a copy, fill
/// or launch that has no time, because it failed or was still queued at [`finish`](Self::finish).
///
/// ```
/// use liboffload::{Buffer, Platform};
/// use offload_listeners::{Audience, TraceFile};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("solver.trace");
/// let trace: &'static TraceFile = Box::leak(Box::new(TraceFile::create(&path)?));
/// let (queue, listener) = (Platform::global()?.devices()[0].lease()?.create_queue()?, trace.listener(1));
///
/// let mut buffer = Buffer::zeroed(&queue, 64, listener)?;
/// buffer.write(0, b"abc", listener)?;
/// buffer.release(listener);
/// queue.synchronize(listener)?;
/// trace.finish()?;
///
/// assert!(offload_trace::Trace::open(&path)?.status().is_whole());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TraceFile {
    process: Generation,
    /// `None` once it is finished.
    open: Mutex<Option<Open>>,
}

struct Open {
    recording: Recording,
    failures: Receiver<io::Error>,
}

impl TraceFile {
    /// Starts a trace at `path`, where there must be no file yet.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let (path, (failure, failures)) = (path.as_ref(), channel());
        let on_failure = move |error: &io::Error| {
            _ = failure.send(io::Error::new(error.kind(), format!("the trace lacks its later events: {error}")));
        };
        let file = File::options().read(true).write(true).create_new(true).open(path);
        let writer = file.and_then(|file| Writer::new(file, &Process::current(), on_failure)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start a trace file at {}: {error}", path.display()))
        })?;
        Ok(Self {
            process: Generation::current(),
            open: Mutex::new(Some(Open { recording: Recording::new(writer), failures })),
        })
    }

    /// Marks the trace as whole, and gives the error that stopped it early, such as a full disk. Wait for the queues
    /// first: later events are left out, and a second call does nothing.
    pub fn finish(&self) -> io::Result<()> {
        let Some(Open { recording, failures }) = self.lock().and_then(|mut open| open.take()) else { return Ok(()) };
        recording.finish();
        failures.try_recv().map_or(Ok(()), Err)
    }

    /// A forked child shares the file's mapped pages, and may have inherited the lock while it was held.
    fn lock(&self) -> Option<MutexGuard<'_, Option<Open>>> {
        self.process.is_current().then(|| self.open.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn record(&self, write: impl FnOnce(&mut Recording)) {
        if let Some(Some(Open { recording, .. })) = self.lock().as_deref_mut() {
            write(recording);
        }
    }
}

impl Audience for TraceFile {
    fn wanted(&self) -> EventMask {
        EventMask::all()
    }
}

impl Sink for TraceFile {
    fn begin(&self, context: u64, operation: &Operation<'_>, token: &mut Token) {
        // Decoding a label runs the front end's code, so it is done before the lock is taken.
        if let Some(described) = translate::describe(operation) {
            self.record(|recording| *token = recording.begin(&described, context));
        }
    }

    fn end(&self, _: u64, operation: &Operation<'_>, token: &mut Token, error: Option<&Error>) {
        if *token != Token::default() {
            self.record(|recording| recording.end(operation, error));
        }
    }

    fn completed(&self, _: u64, token: Token, timing: Timing) {
        self.record(|recording| recording.complete(token, timing));
    }
}
