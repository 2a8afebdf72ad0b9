//! When a stream holds a copy, and when the driver gets it.

use super::{Copies, DriverStream, Release, Source, State};
use crate::backend::gpu::gather::Gatherer;
use crate::backend::gpu::held::{Direction, Piece};
use crate::backend::gpu::issue::Issuer;
use crate::backend::{Gather, solid_parts};
use crate::failure::Failure;
use crate::sync::{MutexGuard, lock};
use crate::{DevicePtr, Result};
use std::ops::Range;

impl DriverStream {
    pub(super) fn may_hold(&self, state: &State) -> bool {
        self.copies == Copies::Gathered && !self.is_exposed() && (self.source == Source::Pool || state.promises > 0)
    }

    /// # Safety
    /// As for [`Self::submit`].
    pub(super) unsafe fn hold<'a>(&'a self, mut state: MutexGuard<'a, State>, whole: Piece, holes: &[Range<usize>]) {
        for part in solid_parts(whole.bytes, holes) {
            if state.held.is_full() {
                drop(state);
                self.wait_for_device();
                self.run_due_releases();
                state = lock(&self.state);
            }
            let position = state.add_own_work();
            if whole.direction == Direction::Down {
                state.staging.last_download = position;
            }
            // SAFETY: the caller vouches for the command.
            unsafe { state.held.add(position, whole.part(part)) };
        }
    }

    /// Gives the driver the held copies, and then the latest position's `work` unless they fail. Their submitters have
    /// gone on, so that failure is the stream's too.
    pub(super) fn issue(&self, state: &mut State, work: impl FnOnce(&mut Issuer<'_>) -> Result<()>) -> Result<()> {
        let mut issuer = Issuer::new(&self.context, self.handle, self.kind, state.submitted, &mut state.staging);
        issuer.follows_program = self.is_ordered_with_program();
        let mut outcome = Ok(());
        if let Some(position) = state.held.first_position() {
            // SAFETY: their submitters vouch for the copies until they have run.
            outcome = unsafe { Gatherer::issue(&mut issuer, position, state.held.contents(), &mut state.spans) }
                .inspect_err(|error| self.failures.add(position, Failure::new(error.clone())));
            state.held.clear();
        }
        let outcome = outcome.and_then(|()| work(&mut issuer)).and(issuer.leave());
        for release in issuer.releases {
            self.defer(state, Some(Release::Task(release)));
        }
        outcome
    }

    /// Gives the driver the held copies. It must come before anything that stands for the end of the stream's work.
    pub(super) fn flush(&self, state: &mut State) {
        if let Some(position) = state.held.first_position()
            && let Err(error) = self.issue(state, |_| Ok(()))
        {
            self.failures.add(position, Failure::new(error));
        }
    }
}

impl Gather for DriverStream {
    fn begin(&self) {
        lock(&self.state).promises += 1;
    }

    fn end(&self) {
        let mut state = lock(&self.state);
        state.promises -= 1;
        if !self.may_hold(&state) {
            self.flush(&mut state);
        }
    }

    fn note_padding(&self, address: DevicePtr, bytes: u8) {
        lock(&self.state).held.note_padding(address.0, bytes);
    }
}
