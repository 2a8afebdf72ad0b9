//! What slices have in common, which the page has once. `page/data.js` has the same types.

use crate::lanes::Track;
use crate::replay::{Call, Progress, Range, RangeKind};
use crate::run::Process;
use crate::{printable, words};
use offload_trace::{Activity, Event, Geometry, NameId};
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    #[default]
    Call,
    Submission,
    Work,
    /// The moment at which a deferred construct was issued.
    Issue,
    Range,
    Marker,
    Paused,
    Unselected,
    Cut,
}

impl Role {
    #[inline]
    pub(super) fn of(track: Track, call: &Call) -> Self {
        match track {
            Track::Device(..) => Self::Work,
            _ if call.is_submission() => Self::Submission,
            _ => Self::Call,
        }
    }
}

/// What the last number of a slice is.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Detail {
    Bytes,
    Geometry,
}

/// The index of a text. Many captions have the same, and a template's name is long.
#[derive(Clone, Copy, Default, Serialize)]
struct Text(usize);

#[derive(Default, Serialize)]
struct Caption {
    process: usize,
    role: Role,
    title: Text,
    /// The title without the name.
    kind: Text,
    name: Text,
    place: Text,
    function: Text,
    file: Text,
    language: &'static str,
    colour: &'static str,
    remark: Option<&'static str>,
    /// The tally's, by which tables' rows find their slices.
    slot: Option<u32>,
    /// A range's name, for the same purpose.
    range: Option<u32>,
    detail: Option<Detail>,
}

#[derive(Serialize)]
pub(super) struct Captions {
    texts: Vec<String>,
    captions: Vec<Caption>,
    /// Grids and blocks.
    geometries: Vec<[String; 2]>,
    #[serde(skip)]
    text_numbers: FxHashMap<String, Text>,
    #[serde(skip)]
    geometry_numbers: FxHashMap<Geometry, u64>,
}

fn colour(role: Role, event: &Event) -> &'static str {
    match event.activity {
        _ if role == Role::Submission => "submission",
        Activity::Kernel => "kernel",
        Activity::Upload => "upload",
        Activity::Download => "download",
        Activity::PeerCopy | Activity::Fill => "transfer",
        Activity::Wait => "wait",
        activity if activity.is_construct() => words::sentinel(event.language),
        _ => "other",
    }
}

impl Captions {
    pub(super) fn new() -> Self {
        let (text_numbers, geometry_numbers) = Default::default();
        // The default text is the empty one.
        let texts = vec![String::new()];
        Self { texts, captions: Vec::new(), geometries: Vec::new(), text_numbers, geometry_numbers }
    }

    fn text(&mut self, text: &str) -> Text {
        self.text_numbers.get(text).copied().unwrap_or_else(|| {
            self.texts.push(printable(text));
            *self.text_numbers.entry(text.to_owned()).or_insert(Text(self.texts.len() - 1))
        })
    }

    fn add(&mut self, process: Process<'_>, caption: Caption) -> u64 {
        self.captions.push(Caption { process: process.index, ..caption });
        self.captions.len() as u64 - 1
    }

    #[cold]
    pub(super) fn add_call(&mut self, process: Process<'_>, call: &Call, role: Role, slot: u32) -> u64 {
        let title = |call: &Call| match role {
            Role::Work => process.work_title(call),
            Role::Issue => format!("issue {}", process.title(&call.event)),
            _ => process.call_title(call),
        };
        let (event, site) = (&call.event, process.site(call.event.site));
        let (title, kind) = (title(call), title(&Call { event: Event { name: NameId::NONE, ..*event }, ..*call }));
        let done = Call { progress: Progress::Done, ..*call };
        let name = process.work_title(&done);
        let name = name.strip_prefix(words::activity(event.language, event.activity)).unwrap_or_default();
        let detail = match event.activity {
            Activity::Kernel => Some(Detail::Geometry),
            activity => activity.is_about_data().then_some(Detail::Bytes),
        };
        let caption = Caption {
            role,
            title: self.text(&title),
            kind: self.text(&kind),
            name: self.text(name.trim_start()),
            place: self.text(&process.place(event.site)),
            function: self.text(&site.map(|site| words::symbol(&site.function)).unwrap_or_default()),
            file: self.text(site.map_or("", |site| &site.file)),
            language: words::language(event.language),
            colour: colour(role, event),
            remark: call.progress.remark(),
            slot: Some(slot),
            detail: detail.filter(|_| role != Role::Issue),
            ..Caption::default()
        };
        self.add(process, caption)
    }

    #[cold]
    pub(super) fn add_range(&mut self, process: Process<'_>, range: &Range) -> u64 {
        let (role, kind, id) = match range.kind {
            RangeKind::Range => (Role::Range, "range", Some(range.name.0)),
            RangeKind::Marker => (Role::Marker, "marker", None),
        };
        let (name, kind) = (self.text(process.range_name(range.name)), self.text(kind));
        self.add(process, Caption { role, title: name, kind, name, colour: "range", range: id, ..Caption::default() })
    }

    /// For a slice of the recording's own lane.
    pub(super) fn add_recording(&mut self, process: Process<'_>, role: Role, title: &str) -> u64 {
        let (title, colour) = (self.text(title), if role == Role::Cut { "alarm" } else { "paused" });
        self.add(process, Caption { role, title, kind: title, colour, ..Caption::default() })
    }

    pub(super) fn geometry(&mut self, geometry: Geometry) -> u64 {
        *self.geometry_numbers.entry(geometry).or_insert_with(|| {
            let sizes = [geometry.grid, geometry.block];
            self.geometries.push(sizes.map(|sizes| words::dimensions(sizes).unwrap_or_default()));
            self.geometries.len() as u64 - 1
        })
    }
}
