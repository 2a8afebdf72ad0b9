//! Whether a trace is complete.

use crate::{Ending, State};

/// How much of its process's life a trace has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// How far the recording got.
    pub state: State,
    /// How the process ended, if `offload record` was its parent.
    pub ending: Option<Ending>,
    /// The events that could not be written.
    pub lost: u64,
    /// The `errno` that stopped the recording.
    pub failure: Option<i32>,
    /// How much has been cut off the file since it was written.
    pub missing_bytes: u64,
}

impl Status {
    /// Whether some threads' events stop sooner than those of others.
    pub fn has_gaps(&self) -> bool {
        self.lost > 0 || self.missing_bytes > 0
    }

    /// Whether it has every event up to the end of the process.
    pub fn is_whole(&self) -> bool {
        self.state == State::Finished && !self.has_gaps()
    }
}
