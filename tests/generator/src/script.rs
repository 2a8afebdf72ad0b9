//! Makes a seed's script: it tries random steps, keeps those that the model allows, and adds checks of what they did.
//! `tests/support/generated/interpreter.c` describes the lines.

use crate::clause::Construct::{self, Enter, Exit, Region};
use crate::directive::{Directive, Shape};
use crate::memory::{ALL, Cells, Layout, MAX_THREADS, Objects, RECORDS, Record, SHARED_RECORD};
use crate::model::{MAX_DEVICES, Model, Sight, Subset, Value};
use crate::order::{QUEUES, Queue};
use crate::step::{Arguments, Operand, Part, Step};
use crate::vocabulary::Vocabulary;
use fastrand::Rng;
use std::fmt::Write;

const MAX_DEPTH: usize = 3;
const TRIES: usize = 8;

/// How many host threads the seed's program has.
pub fn threads(seed: u64) -> usize {
    [1, 2, 1, 3, 1, MAX_THREADS][seed as usize % 6]
}

/// Which steps the seed's program may take.
pub fn subset(seed: u64) -> Subset {
    if (seed / 6).is_multiple_of(2) { Subset::RightInLlvm } else { Subset::Everything }
}

/// The seed's script.
pub fn generate(seed: u64, vocabulary: &Vocabulary) -> String {
    let mut rng = Rng::with_seed(seed);
    // The widest cells take a copy past the sizes up to which the back ends stage it.
    let width = if rng.u8(..25) == 0 { 9000 } else { rng.choice([1, 1, 1, 1, 2, 3, 70]).unwrap() };
    let mut writer = Writer {
        vocabulary,
        layout: Layout::new(width),
        devices: rng.choice([1, 1, 2, MAX_DEVICES]).unwrap().min(vocabulary.devices),
        probes_each_step: rng.bool(),
        rng,
        model: Model::new(vocabulary.language, vocabulary.attaching, subset(seed)),
        objects: Objects::private(0),
        text: String::new(),
    };
    let words = writer.layout.words(ALL);
    writer.line(format_args!("seed {seed} {words}"));
    for record in RECORDS {
        let [pointer, target] = [record.pointer(), record.pointee().start].map(|cell| writer.layout.offset(cell));
        writer.line(format_args!("link {pointer} {target}"));
    }
    writer.write_on_host(ALL);
    match threads(seed) {
        1 => {
            writer.map_some();
            writer.steps(60, 0);
        }
        threads => writer.team(threads),
    }
    writer.finish();
    writer.check(ALL, Probe::Devices);
    writer.text + "end\n"
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    Host,
    /// And the host.
    Devices,
}

struct Writer<'a> {
    vocabulary: &'a Vocabulary,
    layout: Layout,
    devices: usize,
    /// Looking at a device goes through the runtime, and so may hide a fault by emptying a cache or waiting for work.
    probes_each_step: bool,
    rng: Rng,
    model: Model,
    objects: Objects,
    text: String,
}

impl<'a> Writer<'a> {
    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.text, "{line}").unwrap();
    }

    /// Maps some whole objects, since random steps seldom lead to a pointer that stays attached.
    fn map_some(&mut self) {
        for device in 0..self.devices {
            let Objects { arrays, records } = self.objects.clone();
            for object in arrays {
                if self.rng.bool() {
                    self.plain(Enter, Shape::Section, device, Operand { object, section: object });
                }
            }
            let operand = Operand { object: records[0].whole(), section: records[0].pointee() };
            match self.rng.u8(..3) {
                0 => self.plain(Enter, Shape::RecordAndPointee, device, operand),
                1 => self.plain(Enter, Shape::Section, device, Operand { section: operand.object, ..operand }),
                _ => {}
            }
        }
    }

    fn team(&mut self, threads: usize) {
        self.objects = Objects::shared();
        self.map_some();
        self.steps(6, 0);
        self.wait_for_all();
        // Now a kernel that gets a host address reads something else.
        self.write_on_host(ALL);
        let mut main = self.model.clone();
        let start = main.fork();
        self.line(format_args!("team {threads}"));
        for thread in 0..threads {
            (self.model, self.objects) = (start.clone(), Objects::of_team_member(thread));
            self.line(format_args!("member {thread}"));
            self.steps(25, 0);
            self.finish();
            self.line(format_args!("end"));
            main.join(thread, &self.model);
        }
        (self.model, self.objects) = (main, Objects::shared());
        self.check(ALL, Probe::Devices);
        self.steps(4, 0);
    }

    fn steps(&mut self, count: usize, depth: usize) {
        for _ in 0..count {
            match self.rng.u8(..16) {
                0 | 1 => {
                    let objects: Vec<_> = self.objects.iter().collect();
                    let object = self.rng.choice(objects).unwrap();
                    self.write_on_host(object);
                }
                2 => {
                    let device = self.rng.usize(..self.devices);
                    let queue = self.queue(device);
                    self.model.wait(queue);
                    self.line(format_args!("wait {} {}", queue.device, queue.number));
                    self.objects.clone().iter().for_each(|object| self.check(object, Probe::Host));
                }
                _ => self.directive(depth),
            }
        }
    }

    fn directive(&mut self, depth: usize) {
        for _ in 0..TRIES {
            let (number, directive) = self.vocabulary.choose(&mut self.rng);
            for _ in 0..if directive.construct == Region && depth == MAX_DEPTH { 0 } else { TRIES } {
                let step = self.random_step(directive);
                let (before, length) = (self.model.clone(), self.text.len());
                let taken = self.take(number, &step);
                if taken.is_some_and(|held| directive.construct != Region || self.region(&step, &held, depth)) {
                    return;
                }
                self.model = before;
                self.text.truncate(length);
            }
        }
    }

    /// The body and the end of a region that has begun. False if the body has made the end wrong.
    fn region(&mut self, step: &Step, held: &[Part], depth: usize) -> bool {
        let count = self.rng.usize(1..6);
        self.steps(count, depth + 1);
        if self.model.clone().end_region(step.queue.device, held).is_none() {
            self.wait_for_all();
        }
        self.line(format_args!("end"));
        let is_valid = self.model.end_region(step.queue.device, held).is_some();
        if is_valid {
            self.check_operands(step);
        }
        is_valid
    }

    fn queue(&mut self, device: usize) -> Queue {
        Queue { device, number: self.rng.usize(..QUEUES).min(self.rng.usize(..QUEUES)) }
    }

    fn random_step(&mut self, directive: &'a Directive) -> Step<'a> {
        let device = self.rng.usize(..self.devices);
        let operands: Vec<_> = directive.items.iter().map(|item| self.operand(item.shape, device)).collect();
        let is_shared = operands[0].object == SHARED_RECORD.whole() || operands[0].object == SHARED_RECORD.pointee();
        // Threads meet in the table only if they stay there a while.
        let is_contest = is_shared && !directive.timing.is_queued() && self.layout.width(0) < 100;
        let kernel = Arguments {
            addend: self.rng.u64(..1 << 40),
            factor: self.rng.choice([0, 3]).unwrap(),
            delay: if directive.timing.is_queued() && self.rng.u8(..3) == 0 { 200_000 } else { 0 },
            launches: if is_contest { 30 } else { self.rng.u64(1..4) },
        };
        Step { directive, operands, queue: self.queue(device), after: self.queue(device), kernel }
    }

    fn operand(&mut self, shape: Shape, device: usize) -> Operand {
        let record = *self.rng.choice(&self.objects.records).unwrap();
        let (object, mut room) = match shape {
            Shape::Section => self.rng.choice(&self.objects.arrays).map(|&array| (array, array)).unwrap(),
            Shape::Record | Shape::Member | Shape::Members => (record.whole(), record.head()),
            _ => (record.whole(), record.pointee()),
        };
        // Most sections that are chosen blindly would be partly present.
        let present: Vec<_> = self.model.mappings(device).filter_map(|mapping| mapping.cells.common(room)).collect();
        if self.rng.u8(..4) > 0 {
            room = self.rng.choice(present).unwrap_or(room);
        }
        let len = self.rng.choice([1, 2, 3, room.len(), room.len()]).unwrap().min(room.len());
        Operand { object, section: Cells::at(self.rng.usize(room.start..=room.end - len), len) }
    }

    /// Gives what a region holds. After `None`, the model is spoilt.
    fn take(&mut self, number: usize, step: &Step) -> Option<Vec<Part>> {
        let (held, sum) = self.model.begin(step, &self.layout)?;
        let (Step { queue, after, .. }, Arguments { addend, factor, delay, launches }) = (step, step.kernel);
        let width = self.layout.width(step.operands.last().unwrap().section.start);
        let mut line = format!("do {number} {} {} {}", queue.device, queue.number, after.number);
        write!(line, " {addend} {factor} {delay} {launches} {sum} {width}").unwrap();
        for operand in &step.operands {
            let base = match Record::around(operand.object) {
                Some(record) if record.pointee().contains(operand.section) => record.pointee().start,
                _ => operand.object.start,
            };
            let lower = self.layout.words(Cells { start: base, end: operand.section.start });
            write!(
                line,
                " {} {lower} {}",
                self.layout.offset(operand.object.start),
                self.layout.words(operand.section)
            )
            .unwrap();
        }
        self.line(format_args!("{line}"));
        self.check_operands(step);
        Some(held)
    }

    /// Takes a step with one of the vocabulary's plain directives, which must be valid.
    fn plain(&mut self, construct: Construct, shape: Shape, device: usize, operand: Operand) {
        let ((number, directive), queue) = (self.vocabulary.plain(construct, shape), Queue { device, number: 0 });
        let step = Step { directive, operands: vec![operand], queue, after: queue, kernel: Arguments::default() };
        self.take(number, &step).expect("the model allows a plain step");
    }

    /// Leaves nothing of this thread's on the devices.
    fn finish(&mut self) {
        self.wait_for_all();
        self.objects.clone().iter().for_each(|object| self.check(object, Probe::Devices));
        for device in 0..self.devices {
            while let Some((record, section)) = self.model.attached(device) {
                self.plain(Exit, Shape::Pointer, device, Operand { object: record.whole(), section });
            }
            while let Some(mapping) = self.model.held(device) {
                let shape = if mapping.gap.is_some() { Shape::Members } else { Shape::Section };
                let section = self.objects.iter().find_map(|object| object.common(mapping.cells)).unwrap();
                self.plain(Exit, shape, device, Operand { object: section, section });
            }
        }
    }

    fn wait_for_all(&mut self) {
        for device in 0..self.devices {
            (0..QUEUES).for_each(|number| self.model.wait(Queue { device, number }));
            self.line(format_args!("drain {device}"));
        }
    }

    fn write_on_host(&mut self, cells: Cells) {
        for cell in cells.iter() {
            let (value, offset, width) = (self.rng.u64(..1000), self.layout.offset(cell), self.layout.width(cell));
            if self.model.write_on_host(cell, value) {
                self.line(format_args!("set {offset} {width} {value}"));
            }
        }
    }

    fn check_operands(&mut self, step: &Step) {
        let probe = if self.probes_each_step { Probe::Devices } else { Probe::Host };
        for operand in &step.operands {
            self.check(operand.object, probe);
            if !operand.object.contains(operand.section) {
                self.check(operand.record().pointee(), probe);
            }
        }
    }

    fn check(&mut self, cells: Cells, probe: Probe) {
        for cell in cells.iter() {
            let (offset, width) = (self.layout.offset(cell), self.layout.width(cell));
            let target = self.layout.offset(cell + 1);
            match self.model.seen_on_host(cell) {
                Value::Number(value) => self.line(format_args!("?host {offset} {width} {value}")),
                Value::HostPointer => self.line(format_args!("?link {offset} {target}")),
                _ => {}
            }
            for device in 0..if probe == Probe::Devices { self.devices } else { 0 } {
                match self.model.seen_on_device(device, cell) {
                    Sight::Unknown => {}
                    Sight::Absent => self.line(format_args!("?present {device} {offset} 0")),
                    Sight::Present(Value::Number(value)) => {
                        self.line(format_args!("?device {device} {offset} {width} {value}"));
                    }
                    Sight::Present(Value::HostPointer) => self.line(format_args!("?unattached {device} {offset}")),
                    Sight::Present(Value::DevicePointer(id)) if self.model.settled(id).is_some() => {
                        let start = self.layout.offset(self.model.settled(id).unwrap().start);
                        self.line(format_args!("?attached {device} {offset} {start}"));
                    }
                    Sight::Present(_) => self.line(format_args!("?present {device} {offset} 1")),
                }
            }
        }
    }
}
