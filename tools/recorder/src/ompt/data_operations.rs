//! The `_emi` callback for data operations, which are most of a trace's events.

use super::abi::ASYNC_OPERATION;
use super::data::{Side, data_event};
use super::source_info::{self, SourceInfo};
use super::work::{ToolData, assign_id, deferred_if, hash_downloads, is_hidden, phase, value};
use super::{buffers, devices, merged, tasks};
use crate::hashes::{self, Notice};
use crate::local::Local;
use crate::thread::{record, record_in_construct, with_state};
use crate::{pause, settings};
use offload_trace::{Activity, Event, Language, Phase, SiteId};
use std::ffi::c_int;

/// Its own code is for the usual case: a construct's operation on the host's data, with no pause and no hashes. With the phase
/// and the activity as constants, much of a record's encoding is done at compile time.
pub(super) extern "C" fn callback(
    endpoint: c_int,
    task: usize,
    region: ToolData<'_>,
    operation: ToolData<'_>,
    kind: c_int,
    from: u64,
    from_device: c_int,
    to: u64,
    to_device: c_int,
    bytes: u64,
    code: usize,
) {
    const ALLOCATE: c_int = 1;
    const UPLOAD: c_int = 2;
    const DOWNLOAD: c_int = 3;
    const FREE: c_int = 4;
    if !pause::may_have_paused() && !settings::wants_hashes() && value(region) != 0 && operation.is_some() {
        let data =
            DataOperation { region, operation, kind, from: (from, from_device), to: (to, to_device), bytes, code };
        match (phase(endpoint), kind) {
            (Phase::Begin, UPLOAD) if !devices::is_device(from_device) => {
                return data.begin_usual(Activity::Upload, data.to, from);
            }
            (Phase::Begin, DOWNLOAD) if !devices::is_device(to_device) => {
                return data.begin_usual(Activity::Download, data.from, to);
            }
            (Phase::End, UPLOAD) if !devices::is_device(from_device) => {
                return data.end_usual(Activity::Upload, to_device);
            }
            (Phase::End, DOWNLOAD) if !devices::is_device(to_device) => {
                return data.end_usual(Activity::Download, from_device);
            }
            (Phase::Instant, ALLOCATE) if merged::is_on() => {
                return data.pair_usual(Activity::Allocate, (0, to_device), from, to);
            }
            (Phase::Instant, FREE) if merged::is_on() => return data.pair_usual(Activity::Free, data.from, to, 0),
            _ => {}
        }
    }
    in_any_case(endpoint, task, region, operation, kind, from, from_device, to, to_device, bytes, code);
}

/// It has the callback's arguments, so that the call is a jump.
#[inline(never)]
extern "C" fn in_any_case(
    endpoint: c_int,
    _: usize,
    region: ToolData<'_>,
    operation: ToolData<'_>,
    kind: c_int,
    from: u64,
    from_device: c_int,
    to: u64,
    to_device: c_int,
    bytes: u64,
    code: usize,
) {
    let data = DataOperation { region, operation, kind, from: (from, from_device), to: (to, to_device), bytes, code };
    let Some(event) = data_event(phase(endpoint), kind, data.from, data.to, bytes) else { return };
    let is_merged = event.phase == Phase::Instant
        && matches!(event.activity, Activity::Allocate | Activity::Free)
        && merged::is_on();
    if value(region) == pause::HIDDEN_ID {
        operation.inspect(|word| word.set(pause::HIDDEN_ID));
        pause::follow_hidden(&event);
    } else if is_merged {
        let address = if event.activity == Activity::Allocate { 0 } else { event.address };
        data.begin(Event { phase: Phase::Begin, address, ..event });
        data.end(Event { phase: Phase::End, ..event });
    } else if event.phase == Phase::End {
        data.end(event);
    } else {
        data.begin(event);
    }
}

#[derive(Clone, Copy)]
struct DataOperation<'a> {
    region: ToolData<'a>,
    operation: ToolData<'a>,
    kind: c_int,
    from: Side,
    to: Side,
    bytes: u64,
    code: usize,
}

impl DataOperation<'_> {
    #[inline(always)]
    fn usual(
        self,
        local: &mut Local,
        activity: Activity,
        (address, device): Side,
        host: u64,
        info: &SourceInfo,
    ) -> Event {
        Event {
            name: local.variable(info.variable, info.declared_at, host as usize),
            id: assign_id(local, self.operation),
            parent: value(self.region),
            flags: buffers::flags(device),
            address,
            host,
            bytes: self.bytes,
            ..Event::new(Phase::Begin, Language::OpenMp, activity, device)
        }
    }

    #[inline(always)]
    fn begin_usual(self, activity: Activity, on_device: Side, host: u64) {
        let info = source_info::current();
        record_in_construct(
            #[inline(always)]
            |local| self.usual(local, activity, on_device, host, &info),
        );
    }

    #[inline(always)]
    fn end_usual(self, activity: Activity, device: c_int) {
        let event = Event { id: value(self.operation), ..Event::new(Phase::End, Language::OpenMp, activity, device) };
        record_in_construct(
            #[inline(always)]
            |_| event,
        );
    }

    /// `address` is the end's.
    #[inline(always)]
    fn pair_usual(self, activity: Activity, on_device: Side, host: u64, address: u64) {
        let info = source_info::current();
        with_state(
            #[inline(always)]
            |state| {
                let begin = self.usual(&mut state.local, activity, on_device, host, &info);
                let moment = state.merged.moment(&begin);
                state.local.stream.write_pair(&begin, address, moment);
            },
        );
    }

    #[inline(never)]
    fn begin(self, event: Event) {
        if is_hidden(&event, self.operation) {
            return;
        }
        let info = source_info::current();
        let describe = |local: &mut Local| self.describe(local, event, &info);
        if settings::wants_hashes() { self.begin_with_hash(event, describe) } else { record(describe) }
    }

    #[cold]
    fn begin_with_hash(self, event: Event, describe: impl FnOnce(&mut Local) -> Event) {
        crate::lifetimes::note(&event);
        if devices::is_device(event.device) && buffers::flags(event.device).is_empty() {
            // SAFETY: only a CPU device has no buffers, and it works between the callbacks.
            unsafe { hashes::record_device_bytes(&Event { parent: value(self.region), ..event }) };
        }
        if !hashes::should_hash(&event) {
            return record(describe);
        }
        // A routine has no callback after its wait, so only a device that works between the callbacks is in time.
        let is_in_time = value(self.region) != 0 || buffers::flags(event.device).is_empty();
        let notice = if is_in_time { Notice::InTime } else { Notice::Never };
        // SAFETY: that holds on this project's runtime, the only one for which hashes are asked.
        unsafe { hashes::record_transfer(&event, notice, describe) };
    }

    /// Adds the ids and names.
    #[inline(always)]
    fn describe(self, local: &mut Local, event: Event, info: &SourceInfo) -> Event {
        let (parent, deferred) = (value(self.region), deferred_if(self.kind & ASYNC_OPERATION != 0));
        let own_site = (parent == 0).then(|| local.caller(self.code));
        Event {
            id: assign_id(local, self.operation),
            parent,
            site: own_site.map_or(SiteId::NONE, |site| tasks::place(local, site, deferred)),
            name: local.variable(info.variable, info.declared_at, event.host as usize),
            flags: buffers::flags(event.device) | deferred,
            ..event
        }
    }

    #[inline(never)]
    fn end(self, event: Event) {
        if is_hidden(&event, self.operation) {
            return;
        }
        let address = if event.activity == Activity::Allocate { event.address } else { 0 };
        record(|_| Event { id: value(self.operation), phase: Phase::End, address, ..event });
        if event.activity == Activity::Free && value(self.region) == 0 {
            // No construct's end follows, and the memory counts until its record has come.
            buffers::flush(event.device);
        }
        hash_downloads(self.operation);
    }
}
