//! acc_prof gives each event its place. Those of one call must have the same callers, for the cost of one walk.

use crate::local::Local;
use offload_trace::{Phase, SiteId};
use std::cell::Cell;

/// A thread's outermost call.
#[derive(Clone, Copy)]
struct Call {
    /// How many of its begins have had no end.
    open: u32,
    /// Its place without callers, and with them.
    places: Option<(SiteId, SiteId)>,
}

thread_local!(static CALL: Cell<Call> = const { Cell::new(Call { open: 0, places: None }) });

/// To be called for each event of a construct or an operation, before [`with_callers`].
#[inline]
pub(super) fn follow(phase: Phase) {
    CALL.with(|call| {
        let Call { open, places } = call.get();
        let places = places.filter(|_| open > 0);
        let open = if phase == Phase::End { open.saturating_sub(1) } else { open + u32::from(phase == Phase::Begin) };
        call.set(Call { open, places });
    });
}

/// Like [`Local::with_callers`].
#[inline(never)]
pub(super) fn with_callers(local: &mut Local, site: SiteId) -> SiteId {
    match CALL.get() {
        Call { places: Some((own, path)), .. } if own == site => path,
        // A kernel or a callback has called a routine.
        Call { places: Some(_), .. } => local.with_callers(site),
        Call { open, places: None } => {
            let path = local.with_callers(site);
            CALL.set(Call { open, places: Some((site, path)) });
            path
        }
    }
}
