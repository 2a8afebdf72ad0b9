//! The rules on starting and ending runtimes and devices, and on loading code.

use super::findings::Findings;
use super::rules::{FINALIZE_LAST, INITIALIZE_FIRST, INITIALIZE_ONCE, LOADS_PAIRED};
use offload_trace::{Activity, Language, Phase, Timed};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Initializing,
    Ready,
    Finalized,
}

struct Device {
    stage: Stage,
    /// The event that brought it there.
    since: Timed,
    images: BTreeMap<u64, Timed>,
}

#[derive(Default)]
pub(super) struct Lifecycles {
    devices: BTreeMap<(i32, Language), Device>,
    shutdowns: BTreeMap<Language, Timed>,
}

impl Lifecycles {
    /// Whether any language is using the device.
    pub(super) fn is_in_use(&self, number: i32) -> bool {
        self.devices.iter().any(|(&(own, _), device)| own == number && device.stage != Stage::Finalized)
    }

    pub(super) fn check(&mut self, timed: &Timed, findings: &mut Findings<'_>) {
        let event = &timed.event;
        if let Some(shutdown) = self.shutdowns.get(&event.language) {
            findings.add(FINALIZE_LAST, "an event comes after the runtime has ended", &[shutdown, timed]);
        }
        let (key, is_first) = ((event.device, event.language), matches!(event.phase, Phase::Begin | Phase::Instant));
        match (event.activity, self.devices.get_mut(&key)) {
            (Activity::Shutdown, _) => _ = self.shutdowns.insert(event.language, *timed),
            (Activity::Initialize, Some(device)) if is_first && device.stage != Stage::Finalized => {
                findings.add(INITIALIZE_ONCE, "a device is initialised twice", &[&device.since, timed]);
            }
            (Activity::Initialize, Some(device)) if !is_first => device.stage = Stage::Ready,
            (Activity::Initialize, _) => {
                let stage = if event.phase == Phase::Begin { Stage::Initializing } else { Stage::Ready };
                self.devices.insert(key, Device { stage, since: *timed, images: BTreeMap::new() });
            }
            // Its begin has been reported already.
            (_, None) if event.phase == Phase::End => {}
            (_, None) => findings.add(INITIALIZE_FIRST, "a device is used without being initialised", &[timed]),
            (_, Some(device)) => device.check(timed, findings),
        }
    }

    pub(super) fn finish(&self, findings: &mut Findings<'_>) {
        for device in self.devices.values().filter(|device| device.stage != Stage::Finalized) {
            findings.add(FINALIZE_LAST, "a device is never finalised", &[&device.since]);
        }
    }
}

impl Device {
    fn check(&mut self, timed: &Timed, findings: &mut Findings<'_>) {
        let event = &timed.event;
        match self.stage {
            Stage::Finalized => {
                return findings.add(FINALIZE_LAST, "a device is used after it was finalised", &[&self.since, timed]);
            }
            // A callback on the initialising thread may use it.
            Stage::Initializing if timed.thread != self.since.thread => {
                findings.add(
                    INITIALIZE_FIRST,
                    "a device is used before its initialisation ends",
                    &[&self.since, timed],
                );
            }
            _ => {}
        }
        match (event.activity, event.phase) {
            (Activity::Finalize, Phase::End | Phase::Instant) => {
                for load in std::mem::take(&mut self.images).values() {
                    findings.add(LOADS_PAIRED, "code is never unloaded", &[load, timed]);
                }
                (self.stage, self.since) = (Stage::Finalized, *timed);
            }
            (Activity::Load, _) => {
                if let Some(earlier) = self.images.insert(event.id, *timed) {
                    findings.add(LOADS_PAIRED, "code is loaded with the id of other loaded code", &[&earlier, timed]);
                }
            }
            (Activity::Unload, _) if self.images.remove(&event.id).is_none() => {
                findings.add(LOADS_PAIRED, "code is unloaded that is not loaded", &[timed]);
            }
            (Activity::Kernel, Phase::Begin) if event.language == Language::OpenMp && self.images.is_empty() => {
                findings.add(LOADS_PAIRED, "a kernel runs on a device that has no code", &[timed]);
            }
            _ => {}
        }
    }
}
