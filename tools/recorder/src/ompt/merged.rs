//! `ompx_merge_endpoints`: one callback for an allocation or a free that takes no time of its own. The trace still gets its
//! begin and its end.

use super::abi::{Lookup, entry_point};
use crate::settings;
use offload_trace::{Activity, Event, Moment};
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) const ENTRY_POINT: &CStr = c"ompx_merge_endpoints";

static IS_ON: AtomicBool = AtomicBool::new(false);

/// `lookup` is the initializer's.
pub(super) fn connect(lookup: Lookup) {
    // SAFETY: that is the type that the extension's header gives it.
    let merge = unsafe { entry_point::<extern "C" fn(c_int)>(lookup, ENTRY_POINT) };
    // Hashes are taken between the two callbacks.
    if let Some(merge) = merge.filter(|_| !settings::wants_hashes()) {
        IS_ON.store(true, Ordering::Relaxed);
        merge(1);
    }
}

#[inline]
pub(super) fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// The last such operations of one thread.
#[derive(Default)]
pub(crate) struct Merged {
    /// The construct of the last allocation.
    allocating: u64,
    /// The id that follows the last free's.
    after_free: u64,
}

impl Merged {
    /// The runtime takes a construct's blocks together, and gives them up together. So only the first of each kind needs the
    /// clock, to put it after what other threads have done with that memory.
    #[inline(always)]
    pub(super) fn moment(&mut self, begin: &Event) -> Moment {
        let is_later = if begin.activity == Activity::Allocate {
            std::mem::replace(&mut self.allocating, begin.parent) == begin.parent
        } else {
            std::mem::replace(&mut self.after_free, begin.id + 1) == begin.id
        };
        if is_later { Moment::Last } else { Moment::Now }
    }
}
