//! The Open Trace Format 2, which Vampir reads.

mod archive;
mod library;

use crate::lanes::{self, Caption, Lanes, Pause, Track};
use crate::output::Kind;
use crate::replay::{Call, Hidden, Observer, Progress, Range, replay};
use crate::run::Process;
use crate::{Result, Run, words};
use archive::{Archive, Location, LocationKind, Region};
use library::{Library, Ref};
use offload_trace::{Activity, Interval, Language};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::path::Path;

/// All that [`write()`] puts in its folder.
pub const ENTRIES: [&str; 3] = ["traces.otf2", "traces.def", "traces"];

/// Whether the folder holds what [`write()`] has put there, and nothing else.
pub fn is_own_archive(folder: &Path) -> io::Result<bool> {
    const ANCHOR: Kind =
        Kind { name: "an OTF2 archive", has_start: |text| text.contains("OTF2\0") && text.contains("\0offload\0") };
    let has_only = |folder: &Path, is_own: &dyn Fn(&str) -> bool| -> io::Result<bool> {
        folder.read_dir()?.try_fold(true, |all, entry| Ok(all && entry?.file_name().to_str().is_some_and(is_own)))
    };
    let is_location =
        |name: &str| matches!(name.split_once('.'), Some((number, "def" | "evt")) if number.parse::<u64>().is_ok());
    let [anchor, _, locations] = ENTRIES.map(|name| folder.join(name));
    Ok(has_only(folder, &|name| ENTRIES.contains(&name))?
        && ANCHOR.matches(&anchor)?
        && has_only(&locations, &is_location)?)
}

/// The `OTF2_RegionRole` of any piece of code.
const CODE: u8 = 4;

struct Exporter<'a> {
    archive: &'a mut Archive,
    process: Process<'a>,
    lanes: Lanes<Location>,
    pause: Pause,
    memory: BTreeMap<i32, Location>,
    regions: FxHashMap<Caption, Ref>,
    /// By name, so that a tool can add up the same region over all processes.
    all_regions: &'a mut FxHashMap<(Option<Language>, String), Ref>,
}

/// Writes the run into an empty folder, in which `traces.otf2` is then the file to open.
pub fn write(run: &Run, folder: &Path) -> Result<()> {
    let mut archive = Archive::create(Library::load()?, folder)?;
    let (root, mut machines, mut all_regions) =
        (archive.node("run", "machine", None)?, BTreeMap::new(), FxHashMap::default());
    for process in run.processes() {
        let machine = match machines.entry(&process.trace().process().host) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(archive.node(&process.trace().process().host, "node", Some(root))?),
        };
        let (lanes, memory, regions) = (Lanes::new(), BTreeMap::new(), FxHashMap::default());
        let mut exporter = Exporter {
            archive: &mut archive,
            process,
            lanes,
            pause: Pause::default(),
            memory,
            regions,
            all_regions: &mut all_regions,
        };
        let cut = replay(process, &mut exporter)?.cut.map(|cut| Interval { start: cut, end: cut });
        exporter.note(words::PAUSED, exporter.pause.0)?;
        exporter.note(words::CUT, cut)?;
        exporter.close(machine)?;
    }
    archive.finish(run.processes().map(|process| process.trace().process().calendar).min().unwrap_or(0))
}

impl Exporter<'_> {
    fn region(&mut self, call: &Call, track: Track) -> Result<Ref> {
        if let Some(&known) = self.regions.get(&track.caption(call)) {
            return Ok(known);
        }
        let (event, place) = (&call.event, self.process.place(call.event.site));
        let name = track.title(self.process, call) + if place.is_empty() { "" } else { " @" } + &place;
        let site = self.process.site(event.site).cloned().unwrap_or_default();
        // `OTF2_RegionRole` and `OTF2_Paradigm`.
        let role = match event.activity {
            _ if call.is_submission() && matches!(track, Track::Thread(_)) => CODE,
            Activity::Kernel => 1,
            Activity::Wait => 22,
            Activity::Allocate => 35,
            Activity::Free => 36,
            activity if activity.is_transfer() => 30,
            _ => CODE,
        };
        let paradigm = match event.language {
            Language::OpenMp => 3,
            Language::OpenAcc => 18,
            Language::Core => 0,
        };
        let region = match self.all_regions.get(&(Some(event.language), name.clone())) {
            Some(&known) => known,
            None => self.archive.region(&Region { name: &name, role, paradigm, file: &site.file, line: site.line })?,
        };
        self.all_regions.insert((Some(event.language), name), region);
        self.regions.insert(track.caption(call), region);
        Ok(region)
    }

    /// The region for a range of the program's, or for a note on the recording.
    fn plain_region(&mut self, name: &str) -> Result<Ref> {
        const USER: u8 = 1;
        let key = (None, name.to_owned());
        if let Some(&known) = self.all_regions.get(&key) {
            return Ok(known);
        }
        let region = self.archive.region(&Region { name, role: CODE, paradigm: USER, file: "", line: 0 })?;
        self.all_regions.insert(key, region);
        Ok(region)
    }

    fn note(&mut self, name: &str, time: Option<Interval>) -> Result<()> {
        let Some(time) = time else { return Ok(()) };
        let region = self.plain_region(name)?;
        let lane = self.lanes.get(self.process, Track::Recording, None, |_| self.archive.open_location());
        self.archive.enter(&lane.data, time.start, region, None)?;
        self.archive.leave(&lane.data, time.end, region)
    }

    fn close(self, machine: Ref) -> Result<()> {
        let (archive, label) = (self.archive, self.process.label());
        let (own, mut devices) = (archive.group(&label, machine, None)?, BTreeMap::new());
        let lanes = self.lanes.sorted().into_iter().map(|lane| match lane.track {
            Track::Device(device, _) => (Some(device), lane.data, lane.label, LocationKind::Stream),
            _ => (None, lane.data, lane.label, LocationKind::Thread),
        });
        let memory = self.memory.into_iter().map(|(device, location)| {
            (Some(device), location, format!("{}, memory", words::device(device)), LocationKind::Metric)
        });
        for (device, location, name, kind) in lanes.chain(memory) {
            let group = match device.map(|device| devices.entry(device)) {
                None => own,
                Some(Entry::Occupied(known)) => *known.get(),
                Some(Entry::Vacant(new)) => {
                    let name = format!("{label}, {}", words::device(*new.key()));
                    *new.insert(archive.group(&name, machine, Some(own))?)
                }
            };
            archive.close_location(location, &name, kind, group)?;
        }
        Ok(())
    }
}

impl Observer for Exporter<'_> {
    fn enter(&mut self, call: &Call) -> Result<()> {
        let track = Track::Thread(call.thread.id);
        let region = self.region(call, track)?;
        let lane = self.lanes.get(self.process, track, None, |_| self.archive.open_location());
        self.archive.enter(&lane.data, call.begin, region, lanes::data_bytes(call))
    }

    fn leave(&mut self, call: &Call, end: u64) -> Result<()> {
        let track = Track::Thread(call.thread.id);
        // It must leave the region that it entered, before its progress was known.
        let region = self.region(&Call { progress: Progress::Done, ..*call }, track)?;
        let lane = self.lanes.get(self.process, track, None, |_| self.archive.open_location());
        let end = lane.place(Interval { start: end, end }).end;
        self.archive.leave(&lane.data, end, region)
    }

    fn work(&mut self, call: &Call, time: Interval) -> Result<()> {
        let Some(track) = self.lanes.track_for(call, time) else { return Ok(()) };
        let region = self.region(call, track)?;
        let lane = self.lanes.get(self.process, track, call.event.queue, |_| self.archive.open_location());
        let time = lane.place(time);
        self.archive.enter(&lane.data, time.start, region, lanes::data_bytes(call))?;
        self.archive.leave(&lane.data, time.end, region)
    }

    fn memory(&mut self, device: i32, time: u64, bytes: u64) -> Result<()> {
        let location = self.memory.entry(device).or_insert_with(|| self.archive.open_location());
        self.archive.memory(location, time, bytes)
    }

    fn open_range(&mut self, range: &Range) -> Result<()> {
        let region = self.plain_region(self.process.range_name(range.name))?;
        let lane = self.lanes.get(self.process, Track::Ranges(range.stack), None, |_| self.archive.open_location());
        self.archive.enter(&lane.data, range.begin, region, None)
    }

    fn close_range(&mut self, range: &Range, end: u64) -> Result<()> {
        let region = self.plain_region(self.process.range_name(range.name))?;
        let lane = self.lanes.get(self.process, Track::Ranges(range.stack), None, |_| self.archive.open_location());
        self.archive.leave(&lane.data, end, region)
    }

    fn hidden(&mut self, why: Hidden, time: Interval) -> Result<()> {
        let ended = (why == Hidden::Paused).then(|| self.pause.add(time)).flatten();
        self.note(words::PAUSED, ended)
    }
}
