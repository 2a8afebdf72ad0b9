//! The net changes that hidden operations have made to devices' memory.
//!
//! They are written before the next event of any thread, since a construct that began earlier may use that memory.

use frontend::lock;
use host_process::lock_order;
use offload_trace::{Activity, Annotation, Event, Language, MemoryChange, Phase, Stream};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// So that paused threads seldom wait for each other.
const SHARDS: usize = 16;

/// What began it, its address, its language and its device. An association goes by its host address, which is all that
/// LLVM gives at its end.
type Key = (Activity, u64, Language, i32);

#[derive(Default)]
#[repr(align(128))]
struct Shard {
    /// Allocations and associations that still hold.
    begun: BTreeMap<Key, MemoryChange>,
    /// The ends of those that the trace has.
    ended: Vec<MemoryChange>,
}

#[derive(Default)]
pub(crate) struct HiddenMemory {
    shards: [Mutex<Shard>; SHARDS],
    /// Set under one shard's lock, and cleared under all of them.
    has_changes: AtomicBool,
}

impl Shard {
    /// Says whether it had begun in the pause. Another language may have begun it, under its own number for the device.
    fn cancel(&mut self, key @ (activity, address, language, _): Key) -> bool {
        if self.begun.remove(&key).is_some() {
            return true;
        }
        let at_address =
            (activity, address, Language::OpenMp, i32::MIN)..=(activity, address, Language::Core, i32::MAX);
        let foreign = self.begun.range(at_address).map(|(&other, _)| other).find(|other| other.2 != language);
        foreign.and_then(|other| self.begun.remove(&other)).is_some()
    }
}

impl HiddenMemory {
    /// A block counts from its allocation's end to its free's begin, so that the order of addresses' uses is true.
    #[inline]
    pub(super) fn follow(&self, event: &Event) {
        let Event { phase, language, activity, device, address, bytes, host, .. } = *event;
        let (began_as, place) = match activity {
            Activity::Allocate if phase != Phase::Begin && address != 0 => (activity, address),
            Activity::Free if phase != Phase::End => (Activity::Allocate, address),
            Activity::Associate | Activity::Disassociate if phase != Phase::End => (Activity::Associate, host),
            _ => return,
        };
        let (key, change) =
            ((began_as, place, language, device), MemoryChange { language, activity, device, address, bytes, host });
        let mut shard = lock(&self.shards[(place.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize % SHARDS]);
        if activity == began_as {
            shard.begun.insert(key, change);
        } else if !shard.cancel(key) {
            shard.ended.push(change);
        }
        if !self.has_changes() {
            self.has_changes.store(true, Ordering::Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn has_changes(&self) -> bool {
        self.has_changes.load(Ordering::Acquire)
    }

    #[cold]
    pub(crate) fn write(&self, stream: &mut Stream) {
        // All at once, so that no event is written before they are. Nothing else holds two, or takes another order.
        let mut shards = lock_order::unchecked(|| self.shards.each_ref().map(lock));
        let mut changes = Vec::new();
        for shard in &mut shards {
            changes.append(&mut shard.ended);
            changes.extend(std::mem::take(&mut shard.begun).into_values());
        }
        const ORDER: [Activity; 4] = [Activity::Disassociate, Activity::Free, Activity::Allocate, Activity::Associate];
        for activity in ORDER {
            for &change in changes.iter().filter(|change| change.activity == activity) {
                stream.annotate(&Annotation::Hidden(change));
            }
        }
        self.has_changes.store(false, Ordering::Release);
    }
}
