//! The summary's sums, whose size does not depend on how long the program runs.

use host_process::fork::Generation;
use offload_plugin::{Device, Location, Operation, OperationKind, Text, Times};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::time::Instant;

/// Beyond this many, a further name or line is counted with others of its kind and device.
const MAX_ROWS: usize = 1 << 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Amount {
    pub(super) calls: u64,
    pub(super) bytes: u64,
    pub(super) nanoseconds: u64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.bytes += other.bytes;
        self.nanoseconds += other.nanoseconds;
    }
}

pub(super) struct Row {
    pub(super) device: &'static Device,
    pub(super) kind: OperationKind,
    /// Its kernel or variable, and its line. `None` for what came after [`MAX_ROWS`].
    pub(super) subject: Option<(Text, &'static Location)>,
    pub(super) amount: Amount,
}

#[derive(Default)]
pub(super) struct Memory {
    in_use: u64,
    pub(super) peak: u64,
}

pub(super) struct Tally {
    generation: Generation,
    /// `None` in a forked child, whose start is not heard.
    pub(super) start: Option<Instant>,
    /// By the addresses of the device, the name and the location's text.
    pub(super) rows: FxHashMap<(OperationKind, [usize; 3]), Row>,
    /// By kind of device and index, since one language may release what another has allocated.
    pub(super) memory: BTreeMap<(&'static str, u32), Memory>,
    pub(super) failures: u64,
}

impl Tally {
    pub(super) fn new() -> Self {
        let (rows, memory) = Default::default();
        Self { generation: Generation::current(), start: Some(Instant::now()), rows, memory, failures: 0 }
    }

    /// In a forked child, begins again with only the memory that the child has inherited.
    pub(super) fn forget_parent(&mut self) {
        if !self.generation.is_current() {
            *self = Self { start: None, memory: std::mem::take(&mut self.memory), ..Self::new() };
            self.memory.values_mut().for_each(|memory| memory.peak = memory.in_use);
        }
    }

    pub(super) fn is_idle_child(&self) -> bool {
        self.start.is_none() && self.rows.is_empty() && self.failures == 0
    }

    pub(super) fn add(&mut self, operation: &Operation, times: Times) {
        let &Operation { kind, device, name, location, bytes, .. } = operation;
        let device_address = std::ptr::from_ref(device).addr();
        let own = (kind, [device_address, name.as_ptr().addr(), location.text.as_ptr().addr()]);
        let has_room = self.rows.len() < MAX_ROWS || self.rows.contains_key(&own);
        let (key, subject) =
            if has_room { (own, Some((name, location))) } else { ((kind, [device_address, 0, 0]), None) };
        let row = self.rows.entry(key).or_insert(Row { device, kind, subject, amount: Amount::default() });
        row.amount += Amount { calls: 1, bytes: bytes as u64, nanoseconds: times.end.saturating_sub(times.start) };
    }

    pub(super) fn allocate(&mut self, device: &Device, bytes: u64) {
        let memory = self.memory_of(device);
        memory.in_use += bytes;
        memory.peak = memory.peak.max(memory.in_use);
    }

    pub(super) fn release(&mut self, device: &Device, bytes: u64) {
        let memory = self.memory_of(device);
        memory.in_use = memory.in_use.saturating_sub(bytes);
    }

    fn memory_of(&mut self, device: &Device) -> &mut Memory {
        self.memory.entry((device.kind.as_str().unwrap_or_default(), device.index)).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use offload_plugin::Language;

    #[test]
    fn past_the_limit_the_rows_stop_growing_and_the_totals_stay_right() {
        static DEVICE: Device = Device::new(Language::OpenMp, 0, Text::new(c"cpu"));
        static PLACE: Location = Location::new(Text::new(c"a.c:1"), 1);
        let mut tally = Tally::new();
        for number in (0..2 * MAX_ROWS).chain([0]) {
            let mut upload = Operation::new(OperationKind::Upload, 1, &DEVICE, &PLACE);
            (upload.name, upload.bytes) = (Text::new(frontend::intern(&number.to_string())), 8);
            tally.add(&upload, Times { start: 5, end: 7 });
        }
        assert_eq!(tally.rows.len(), MAX_ROWS + 1);
        assert_eq!(tally.rows.values().map(|row| row.amount.calls).sum::<u64>(), 2 * MAX_ROWS as u64 + 1);
        let first = tally.rows.values().find(|row| row.subject.is_some_and(|(name, _)| name == Text::new(c"0")));
        assert_eq!(first.unwrap().amount, Amount { calls: 2, bytes: 16, nanoseconds: 4 });
    }
}
