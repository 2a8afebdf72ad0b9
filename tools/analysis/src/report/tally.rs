//! Adds up one process's calls and work, by the trace's numbers for names and places.

use super::busy::Busy;
use super::rows::Amount;
use crate::Result;
use crate::advice::Advisor;
use crate::lanes;
use crate::replay::{Call, Observer};
use crate::run::Process;
use offload_trace::{Activity, Contents, Event, Interval, Language, NameId, Phase, SiteId};
use rustc_hash::FxHashMap;

/// Beyond this many keys, unnamed data is no longer told apart by its size.
const MAX_KEYS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub(super) language: Language,
    pub(super) root: (Activity, SiteId),
    /// `None` for the outermost call itself.
    pub(super) operation: Option<Activity>,
    pub(super) name: NameId,
    /// The size of data that has no name.
    pub(super) size: u64,
    pub(super) device: i32,
}

#[derive(Default)]
pub(super) struct DeviceTally {
    pub(super) name: NameId,
    /// From its first event to its last.
    pub(super) in_use: Interval,
    pub(super) busy: Busy,
    pub(super) peak_memory: u64,
    pub(super) memory: u64,
}

pub(crate) struct Tally {
    pub(super) amounts: FxHashMap<Key, Amount>,
    pub(super) devices: FxHashMap<i32, DeviceTally>,
    /// Only for a process that was recorded for advice.
    pub(super) advisor: Option<Advisor>,
}

impl Tally {
    pub(crate) fn new(process: Process<'_>) -> Self {
        let advisor = (process.trace().process().contents == Contents::Hashed).then(Advisor::default);
        Self { amounts: FxHashMap::default(), devices: FxHashMap::default(), advisor }
    }

    #[inline]
    fn advise(&mut self, update: impl FnOnce(&mut Advisor)) {
        if let Some(advisor) = &mut self.advisor {
            update(advisor);
        }
    }

    #[inline]
    fn add(&mut self, call: &Call, operation: Option<Activity>, time_ns: u64) {
        let (name, bytes) =
            operation.map_or((NameId::NONE, 0), |_| (call.event.name, lanes::data_bytes(call).unwrap_or(0)));
        let size = if name == NameId::NONE && self.amounts.len() < MAX_KEYS { bytes } else { 0 };
        let key =
            Key { language: call.event.language, root: call.root, operation, name, size, device: call.event.device };
        *self.amounts.entry(key).or_default() += Amount { calls: 1, bytes, time_ns };
    }

    #[inline]
    fn device(&mut self, number: i32, time: Interval) -> &mut DeviceTally {
        let device =
            self.devices.entry(number).or_insert_with(|| DeviceTally { in_use: time, ..DeviceTally::default() });
        device.in_use = Interval { start: device.in_use.start.min(time.start), end: device.in_use.end.max(time.end) };
        device
    }
}

impl Observer for Tally {
    #[inline]
    fn enter(&mut self, call: &Call) -> Result<()> {
        self.advise(|advisor| advisor.enter(call));
        Ok(())
    }

    #[inline]
    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        let (activity, time) = (call.event.activity, Interval { start: call.begin, end });
        if call.depth == 0 && activity != Activity::Shutdown {
            let device = self.device(call.event.device, time);
            if activity == Activity::Initialize && device.name == NameId::NONE {
                device.name = call.event.name;
            }
        }
        // OpenACC's finalisation frees what is left.
        let is_shutdown = activity == Activity::Finalize && call.event.phase == Phase::Begin;
        if call.depth == 0 && (!activity.is_lifecycle() || is_shutdown) {
            self.add(call, None, time.duration());
        }
        if activity == Activity::Compute {
            self.advise(|advisor| advisor.leave_compute(call));
        }
        // An allocation that has failed has no address.
        if activity == Activity::Free || activity == Activity::Allocate && call.event.address != 0 {
            self.add(call, Some(activity), time.duration());
            self.advise(|advisor| advisor.set_time(call, time.duration()));
        }
        Ok(())
    }

    #[inline]
    fn work(&mut self, call: &Call, time: Interval) -> Result<()> {
        self.add(call, Some(call.event.activity), time.duration());
        self.device(call.event.device, time).busy.add(time);
        self.advise(|advisor| advisor.set_time(call, time.duration()));
        Ok(())
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        let device = self.device(device, Interval { start: time, end: time });
        (device.memory, device.peak_memory) = (bytes, device.peak_memory.max(bytes));
        Ok(())
    }

    fn hash(&mut self, event: &Event) {
        self.advise(|advisor| advisor.hash(event));
    }

    fn settle(&mut self, time: u64) {
        for device in self.devices.values_mut() {
            device.busy.settle(time);
        }
    }
}
