//! Notes in a run's traces that their processes are still alive. One that hangs writes nothing, and its trace would
//! not tell for how long, even if this command is killed along with it.

use super::files::Files;
use offload_trace::{family, is_being_written, monotonic, note_alive};
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub(super) struct Pulse<'a> {
    files: &'a Files<'a>,
    start: Instant,
    paths: Vec<PathBuf>,
    /// How long after the start the folder is next searched.
    next_search: Duration,
}

impl<'a> Pulse<'a> {
    pub(super) fn new(files: &'a Files<'a>) -> Self {
        let own = family::candidates(files.base, files.rank.map(|rank| rank.number)).take(1);
        Self { files, start: Instant::now(), paths: own.collect(), next_search: Duration::ZERO }
    }

    /// Returns the time until the next is due.
    pub(super) fn beat(&mut self) -> Duration {
        let elapsed = self.start.elapsed();
        if elapsed >= self.next_search {
            self.paths.truncate(1);
            let found = self.files.list().unwrap_or_default();
            self.paths.extend(Vec::from_iter(found.into_iter().filter(|path| *path != self.paths[0])));
            self.next_search = elapsed * 5 / 4;
        }
        let now = monotonic();
        // A writer locks its file before it writes, and must not find it locked by this test.
        let is_alive = |path: &&PathBuf| path.metadata().is_ok_and(|file| file.len() > 0) && is_being_written(path);
        for path in self.paths.iter().filter(is_alive) {
            _ = note_alive(path, now);
        }
        interval(elapsed)
    }
}

/// How long after one beat the next is due.
pub(super) fn interval(elapsed: Duration) -> Duration {
    (elapsed / 100).clamp(Duration::from_millis(50), Duration::from_secs(10))
}
