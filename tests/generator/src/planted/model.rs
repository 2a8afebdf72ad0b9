//! Runs a program on separate memories, beside a run that has one memory and no queues, until the two part.

use super::program::{Array, CELLS, Clause, Kernel, Length, NAMES, Program, Queue, Side, Step};
use crate::Language;

/// What a program comes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    /// Its result.
    Right(u64),
    /// At some step, these arrays gave a read a wrong value, were used where they do not exist, or were in a race.
    Wrong(Vec<Array>),
}

/// A cell's value; `None` if nothing has written it.
type Value = Option<u64>;

/// One that queued work may still make.
struct Access {
    queue: usize,
    place: (Side, Array, usize),
    is_write: bool,
}

struct Machine<'a> {
    program: &'a Program,
    language: Language,
    truth: [[u64; CELLS]; NAMES.len()],
    host: [[Value; CELLS]; NAMES.len()],
    /// The cells that are mapped.
    device: [Vec<Value>; NAMES.len()],
    unfinished: Vec<Access>,
    result: u64,
    wrong: Vec<Array>,
}

pub(super) fn run(program: &Program, language: Language) -> Outcome {
    let mut machine = Machine {
        program,
        language,
        truth: Default::default(),
        host: Default::default(),
        device: Default::default(),
        unfinished: Vec::new(),
        result: 0,
        wrong: Vec::new(),
    };
    machine.run(&program.steps);
    if machine.wrong.is_empty() { Outcome::Right(machine.result) } else { Outcome::Wrong(machine.wrong) }
}

impl Machine<'_> {
    fn run(&mut self, steps: &[Step]) {
        for step in steps {
            if !self.wrong.is_empty() {
                return;
            }
            match *step {
                Step::Write { array, part, value } => {
                    self.truth[array][part.cells()].fill(value);
                    part.cells().for_each(|cell| self.store(None, (Side::Host, array, cell), Some(value)));
                }
                Step::Read { array, part } => {
                    for cell in part.cells() {
                        let count = self.program.elements(cell..cell + 1).len() as u64;
                        let value = self.read(None, (Side::Host, array, cell));
                        self.result = self.result.wrapping_add(value.wrapping_mul(count));
                    }
                }
                Step::Kernel(ref kernel) => self.with_data(&kernel.clauses, |machine| machine.launch(kernel)),
                // OpenMP ignores an update of data that is absent.
                Step::Update { array, .. } if self.language == Language::OpenMp && self.device[array].is_empty() => {}
                Step::Update { array, part, to, queue } => {
                    part.cells().for_each(|cell| self.copy(queue, to, array, cell));
                }
                Step::Wait => self.unfinished.clear(),
                Step::Keep { ref clauses, ref steps, .. } => self.with_data(clauses, |machine| machine.run(steps)),
            }
        }
    }

    fn launch(&mut self, &Kernel { input, output, part, accumulates, addend, queue, .. }: &Kernel) {
        for cell in part.cells() {
            let old = if accumulates { self.read(queue, (Side::Device, output, cell)) } else { 0 };
            let new = self.read(queue, (Side::Device, input, cell)).wrapping_add(addend);
            self.truth[output][cell] = old.wrapping_mul(3).wrapping_add(new);
            self.store(queue, (Side::Device, output, cell), Some(self.truth[output][cell]));
        }
    }

    fn with_data(&mut self, clauses: &[Clause], body: impl FnOnce(&mut Self)) {
        for &Clause { array, copies_in, length, .. } in clauses {
            self.wrong.extend((length == Length::OneOver).then_some(array));
            self.device[array] = vec![None; if length == Length::OneShort { CELLS - 1 } else { CELLS }];
            (0..self.device[array].len())
                .filter(|_| copies_in)
                .for_each(|cell| self.copy(None, Side::Device, array, cell));
        }
        body(self);
        if !self.wrong.is_empty() {
            return;
        }
        for &Clause { array, copies_out, .. } in clauses {
            for cell in 0..self.device[array].len() {
                if copies_out {
                    self.copy(None, Side::Host, array, cell);
                }
                // Releasing memory races with any use of it.
                self.store(None, (Side::Device, array, cell), None);
            }
            self.device[array].clear();
        }
    }

    fn copy(&mut self, queue: Queue, to: Side, array: Array, cell: usize) {
        let from = if to == Side::Host { Side::Device } else { Side::Host };
        let value = self.reach(queue, (from, array, cell), false).and_then(|value| *value);
        self.store(queue, (to, array, cell), value);
    }

    /// Gives the right value, whatever is there.
    fn read(&mut self, queue: Queue, place @ (_, array, cell): (Side, Array, usize)) -> u64 {
        let right = self.truth[array][cell];
        if self.reach(queue, place, false).copied() != Some(Some(right)) {
            self.wrong.push(array);
        }
        right
    }

    fn store(&mut self, queue: Queue, place: (Side, Array, usize), value: Value) {
        if let Some(cell) = self.reach(queue, place, true) {
            *cell = value;
        }
    }

    fn reach(&mut self, queue: Queue, place: (Side, Array, usize), is_write: bool) -> Option<&mut Value> {
        let (side, array, cell) = place;
        let races = |other: &Access| other.place == place && Some(other.queue) != queue && (is_write || other.is_write);
        let found = if side == Side::Host { self.host[array].get_mut(cell) } else { self.device[array].get_mut(cell) };
        if found.is_none() || self.unfinished.iter().any(races) {
            self.wrong.push(array);
        }
        self.unfinished.extend(queue.map(|queue| Access { queue, place, is_write }));
        found
    }
}
