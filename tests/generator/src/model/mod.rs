//! What host and device memory must hold, by the two specifications. It shares no code with the runtime.
//!
//! Steps take effect in program order. That is right for any program without a race, so the model refuses a step that
//! would race, be undefined, or have a result that the specification leaves open: it then gives `None`, and is spoilt.
//!
//! It assumes three things of OpenACC that `docs/openacc.md` adds: reference counts change when async work is queued,
//! memory is released only after the queued work that uses it, and a kernel's pointer into present data is translated.

mod rules;

use crate::Language;
use crate::memory::{ALL, Cells, Objects, READ_ONLY, RECORDS, Record, slice};
use crate::order::{Place, Queue, Unfinished, Use};

pub(crate) const MAX_DEVICES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Value {
    Undefined,
    Number(u64),
    /// A record's pointer, as the host has it.
    HostPointer,
    /// A record's pointer, attached to the mapping with this id.
    DevicePointer(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Mapping {
    id: u32,
    device: usize,
    pub(crate) cells: Cells,
    pub(crate) gap: Option<usize>,
    /// OpenMP has only the dynamic one. In a team, each thread's model counts that thread's own references.
    counts: [u32; 2],
    /// The main thread holds it while the team runs.
    is_inherited: bool,
}

const STRUCTURED: usize = 0;
const DYNAMIC: usize = 1;

#[derive(Clone, Copy)]
struct DeviceCell {
    value: Value,
    /// OpenACC's attachment counter.
    attachments: u32,
    inherited_attachments: u32,
}

const FRESH: DeviceCell = DeviceCell { value: Value::Undefined, attachments: 0, inherited_attachments: 0 };

/// Which of the valid steps a program may have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subset {
    /// LLVM 22 moves a count for each list item in a mapping, where OpenMP says once for each construct. It also skips
    /// an `always` copy to a struct that has an attached pointer. A download of such a struct gives the host's pointer the
    /// device's value for a moment, which the host can see if the download is deferred.
    RightInLlvm,
    /// All that OpenMP or OpenACC allows.
    Everything,
}

/// When OpenMP attaches the base pointer of a section that it maps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attaching {
    /// If the construct maps the pointer or the section for the first time, as OpenMP 5.2 says.
    WhenNew,
    /// As libgomp does, on which gcc's programs may rely.
    Always,
}

/// Memory as one thread knows it.
#[derive(Clone)]
pub(crate) struct Model {
    language: Language,
    attaching: Attaching,
    subset: Subset,
    host: [Value; ALL.end],
    devices: [[DeviceCell; ALL.end]; MAX_DEVICES],
    mappings: Vec<Mapping>,
    next_id: u32,
    unfinished: Unfinished,
    /// What other threads may be reading, mapping and attaching at any time.
    contended: Cells,
    /// The current step's.
    device: usize,
    queue: Option<Queue>,
}

/// What the program can see of a cell on a device.
pub(crate) enum Sight {
    Unknown,
    Absent,
    Present(Value),
}

impl Model {
    pub(crate) fn new(language: Language, attaching: Attaching, subset: Subset) -> Self {
        let mut host = [Value::Number(0); _];
        RECORDS.iter().for_each(|record| host[record.pointer()] = Value::HostPointer);
        Self {
            language,
            attaching,
            subset,
            host,
            devices: [[FRESH; _]; _],
            mappings: Vec::new(),
            next_id: 0,
            unfinished: Unfinished::default(),
            contended: Cells::default(),
            device: 0,
            queue: None,
        }
    }

    /// A team member's view. No work may be unfinished.
    pub(crate) fn fork(&self) -> Self {
        let mut member = Self { contended: READ_ONLY, ..self.clone() };
        member.mappings.iter_mut().for_each(|mapping| (mapping.counts, mapping.is_inherited) = ([0; 2], true));
        member.devices.iter_mut().flatten().for_each(|cell| cell.inherited_attachments = cell.attachments);
        member
    }

    /// Takes what a team member wrote. It must have waited for its work, and released all that it mapped.
    pub(crate) fn join(&mut self, thread: usize, member: &Self) {
        for cell in Objects::private(thread).iter().chain([slice(thread)]).flat_map(Cells::iter) {
            self.host[cell] = member.host[cell];
            self.devices.iter_mut().zip(&member.devices).for_each(|(own, other)| own[cell] = other[cell]);
        }
    }

    pub(crate) fn wait(&mut self, queue: Queue) {
        self.unfinished.wait(None, queue);
    }

    pub(crate) fn write_on_host(&mut self, cell: usize, value: u64) -> bool {
        let cells = Cells::at(cell, 1);
        let is_free = self.host[cell] != Value::HostPointer
            && !self.contended.overlaps(cells)
            && !self.unfinished.races(None, Place::Host, cells, Use::Write);
        if is_free {
            self.host[cell] = Value::Number(value);
        }
        is_free
    }

    pub(crate) fn seen_on_host(&self, cell: usize) -> Value {
        let is_changing = self.unfinished.races(None, Place::Host, Cells::at(cell, 1), Use::Read);
        if is_changing { Value::Undefined } else { self.host[cell] }
    }

    pub(crate) fn seen_on_device(&self, device: usize, cell: usize) -> Sight {
        let cells = Cells::at(cell, 1);
        let is_changing = |place| self.unfinished.races(None, place, cells, Use::Read);
        match self.mappings(device).find(|mapping| mapping.cells.contains(cells)) {
            _ if is_changing(Place::Table(device)) => Sight::Unknown,
            None if self.contended.contains(cells) => Sight::Unknown,
            None => Sight::Absent,
            Some(mapping) if mapping.gap == Some(cell) => Sight::Unknown,
            Some(mapping) if is_changing(Place::Mapping(mapping.id)) => Sight::Present(Value::Undefined),
            // Another thread may have it attached.
            Some(_) if self.contended.contains(cells) && self.devices[device][cell].value == Value::HostPointer => {
                Sight::Present(Value::Undefined)
            }
            Some(_) => Sight::Present(self.devices[device][cell].value),
        }
    }

    pub(crate) fn mappings(&self, device: usize) -> impl Iterator<Item = &Mapping> {
        self.mappings.iter().filter(move |mapping| mapping.device == device)
    }

    /// The range of a mapping that is still present, and that no unfinished task is to map or unmap.
    pub(crate) fn settled(&self, id: u32) -> Option<Cells> {
        let mapping = self.mappings.iter().find(|mapping| mapping.id == id)?;
        (!self.unfinished.races(None, Place::Table(mapping.device), mapping.cells, Use::Read)).then_some(mapping.cells)
    }

    /// A mapping that this thread has yet to release.
    pub(crate) fn held(&self, device: usize) -> Option<Mapping> {
        self.mappings(device).find(|mapping| mapping.counts[DYNAMIC] > 0).copied()
    }

    /// A record that this thread has yet to detach, and what it is attached to.
    pub(crate) fn attached(&self, device: usize) -> Option<(Record, Cells)> {
        RECORDS.into_iter().find_map(|record| match self.devices[device][record.pointer()] {
            DeviceCell { value: Value::DevicePointer(id), attachments, inherited_attachments } => {
                self.settled(id).filter(|_| attachments > inherited_attachments).map(|cells| (record, cells))
            }
            _ => None,
        })
    }
}
