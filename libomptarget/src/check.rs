//! `offload check`: OpenMP's words for the checker, and which devices a checked program gets.

use crate::call::Call;
use crate::loader::{self, Object};
use crate::registry;
use checker::{Caller, Checker, Kind};
use liboffload::DeviceKind;
use liboffload::mapping::{Batch, Item, Presence};
use std::fmt::Display;

impl Call<'_> {
    /// clang gives no name to the range that spans a struct's members, so it takes theirs.
    pub(crate) fn name_members(&self, batch: &Batch) {
        let Some(checker) = self.checker() else { return };
        let created = batch.items().iter().enumerate().filter(|&(index, _)| batch.presence(index) == Presence::Created);
        let named = |(index, item): (usize, &Item)| {
            Some((batch.translate(index, item.range.start())?, item.label.variable()?.name))
        };
        checker.name_parts(&Vec::from_iter(created.filter_map(named)));
    }

    pub(crate) fn caller(&self) -> Caller<'_> {
        let construct = self.request.construct.map_or("a device memory routine", |kind| kind.name());
        Caller { construct, site: &self.request.site, fix }
    }
}

fn fix(kind: Kind, name: &str) -> String {
    match kind {
        Kind::UnmappedAccess => {
            let pointer = name.split('[').next().unwrap_or(name);
            format!("add map(tofrom: {pointer}[0:LENGTH]) to the construct, or to a data region around it")
        }
        Kind::UnattachedPointer => {
            "map the target through the pointer itself, as in map(tofrom: s, s.values[0:LENGTH])".to_owned()
        }
        Kind::IllegalAddress => "give the kernel only mapped data, and addresses from its own device".to_owned(),
        Kind::OutsideSection => {
            format!("correct the index, or widen {name}; a section is [START:LENGTH], counted in elements")
        }
        Kind::AfterRelease => format!("release {name} only after this construct, or add map(tofrom: {name}) to it"),
        Kind::UnwrittenRead => format!("use map(to: {name}) or map(tofrom: {name}) where it is first mapped"),
        Kind::StaleRead => {
            format!("add `target update to({name})` after the host's change, or map(always, to: {name})")
        }
        Kind::OverwrittenHostData => {
            format!("add `target update to({name})` after the host's change, or do not download it: map(to: {name})")
        }
        Kind::UnwrittenDownload => format!("use map(tofrom: {name}) if the host's other values are to stay"),
        Kind::DiscardedResults => {
            format!(
                "use map(tofrom: {name}), or `target update from({name})` before the release, if the host needs them"
            )
        }
        Kind::LeftMapped => format!("add `target exit data map(release: {name})`, or map(from: {name}) for results"),
    }
}

/// Isolated devices, unless the program needs something that only devices in its own process have.
pub(crate) fn device_kind(checker: &Checker) -> DeviceKind {
    let reason = if registry::requires_shared_memory() {
        "requires unified_shared_memory"
    } else if uses_openacc() {
        "may share device data with OpenACC"
    } else {
        return DeviceKind::Isolated;
    };
    checker.note(&format!("OpenMP ran on CPU devices, since the program {reason}"));
    DeviceKind::Cpu
}

/// A construct, or all of them, will run on the host.
pub(crate) fn left_to_host(reason: impl Display) {
    if let Some(checker) = Checker::get() {
        checker.note_left_to_host(reason);
    }
}

pub(crate) fn on_exit() {
    if let Some(checker) = Checker::get().filter(|_| !registry::LIBRARIES.all().is_empty() || uses_openacc()) {
        checker.note_device_code();
    }
}

/// Whether any library but the two runtimes has the name of one of gcc's entry points.
fn uses_openacc() -> bool {
    let has = |text: &[u8], part: &[u8]| text.windows(part.len()).any(|window| window == part);
    let is_runtime =
        |object: &Object| object.holds(uses_openacc as *const () as usize) || has(object.name().to_bytes(), b"libgomp");
    let others = loader::objects().into_iter().filter(|object| !is_runtime(object));
    others.filter_map(|object| object.section(".dynstr")).any(|(names, _hold)| has(names, b"GOACC_"))
}
