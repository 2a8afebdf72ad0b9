//! The state of a started isolated device, which its streams and images share.

use super::arena::Arena;
use super::link::Link;
use crate::sync::{Mutex, Rank};
use crate::{DeviceId, Result};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub(super) struct Isolated {
    pub(super) link: Link,
    pub(super) arena: Mutex<Arena>,
    pub(super) code: Mutex<Vec<Code>>,
    /// Pages are open or closed for all of the helper's threads, so one kernel is watched at a time.
    pub(super) watch_lock: Mutex<()>,
}

/// Where an image is in the helper, and the path by which it can be read.
#[derive(Clone)]
pub(super) struct Code {
    pub(super) extent: Range<usize>,
    pub(super) path: Arc<Path>,
}

impl Isolated {
    pub(super) fn start(id: DeviceId, memory_bytes: usize) -> Result<Self> {
        let link = Link::start(id)?;
        let arena = Mutex::new(Arena::new(link.region(), memory_bytes));
        Ok(Self { link, arena, code: Mutex::default(), watch_lock: Mutex::with_rank(Rank::WatchedKernel, ()) })
    }
}
