//! The core's operations as a trace.

mod streams;
mod translate;

use crate::adapter::{Adapter, Handler, forward_sink};
use crate::audience::Audience;
use host_process::fork::Generation;
use liboffload::{Completion, Error, EventMask, ListenerRef, Operation, OperationInfo, QueueId, Token};
use offload_trace::{Process, Queue, Writer};
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use streams::Streams;

/// Writes a trace that `offload report`, `export` and `verify` read. An event is in the file at once, so a crash loses
/// none. Threads share one lock, and the child of a `fork` records nothing.
///
/// Through [`as_listener`](Self::as_listener), each operation is on its own queue. Through [`Audience::listener`], the
/// context says which: give each queue a number of its own below 65536, or 0 if the thread waits for each operation.
///
/// `offload verify` assumes that the trace is complete. It reports memory or an image that was allocated or
/// released with another listener, as when a [`Buffer`](liboffload::Buffer) is dropped. It also lists a copy, fill
/// or launch that has no time, because it failed or was still queued at [`finish`](Self::finish).
///
/// ```
/// use liboffload::{Buffer, Platform};
/// use offload_listeners::TraceFile;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("solver.trace");
/// let trace = TraceFile::create(&path)?;
/// let (queue, listener) = (Platform::global()?.devices()[0].lease()?.create_queue()?, trace.as_listener());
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
pub struct TraceFile(Adapter<Arc<Shared>>);

/// Completions share it, since they may outlive the [`TraceFile`].
struct Shared {
    process: Generation,
    /// `None` once it is finished.
    open: Mutex<Option<Open>>,
}

struct Open {
    streams: Streams,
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
        let open = Mutex::new(Some(Open { streams: Streams::new(writer), failures }));
        Ok(Self(Adapter::new(Arc::new(Shared { process: Generation::current(), open }))))
    }

    /// Borrows it as a listener.
    pub fn as_listener(&self) -> ListenerRef<'_> {
        ListenerRef::borrowing(&self.0, self.wanted())
    }

    /// Marks the trace as whole, and gives the error that stopped it early, such as a full disk. Wait for the queues
    /// first: later events are left out, and a second call does nothing.
    pub fn finish(&self) -> io::Result<()> {
        let Some(Open { streams, failures }) = self.0.handler.lock().and_then(|mut open| open.take()) else {
            return Ok(());
        };
        streams.finish();
        failures.try_recv().map_or(Ok(()), Err)
    }
}

impl Audience for TraceFile {
    fn wanted(&self) -> EventMask {
        EventMask::all()
    }
}

forward_sink!(TraceFile);

impl Shared {
    /// A forked child shares the file's mapped pages, and may have inherited the lock while it was held.
    fn lock(&self) -> Option<MutexGuard<'_, Option<Open>>> {
        self.process.is_current().then(|| self.open.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// `None` if nothing is recorded any more.
    fn record<T>(&self, write: impl FnOnce(&mut Streams) -> T) -> Option<T> {
        Some(write(&mut self.lock()?.as_mut()?.streams))
    }
}

impl Handler for Arc<Shared> {
    fn begin(&self, info: &OperationInfo<'_>, context: Option<u64>, token: &mut Token) -> Option<Completion> {
        // Decoding a label runs the front end's code, so it is done before the lock is taken.
        let mut described = translate::describe(&info.operation)?;
        if info.operation.is_device_work() || matches!(info.operation, Operation::Wait { .. }) {
            let number = context.or(info.queue.map(QueueId::get)).filter(|&number| number != 0);
            // The format has 16 bits for the position, so queues that are 65536 apart share a line of the timeline.
            described.event.queue = number.map(|number| Queue { position: number as u16, number: number as i32 });
        }
        let event = self.record(|streams| streams.begin(&described, info.id.get()))?;
        *token = Token(info.id.get());
        info.operation.is_device_work().then(|| {
            let shared = Arc::clone(self);
            Completion::new(move |timing| _ = shared.record(|streams| streams.executed(event, timing)))
        })
    }

    fn end(&self, operation: &Operation<'_>, token: Token, error: Option<&Error>) {
        if token != Token::default() {
            self.record(|streams| streams.end(operation, error));
        }
    }
}
