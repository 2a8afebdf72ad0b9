//! Writes a correct program as a careful person would: with each update and wait that is needed, and a few that are not.

use super::program::{
    Array, CELLS, Clause, Kernel, Length, Lifetime, NAMES, Part, Program, Queue, Side, Step, Storage,
};
use fastrand::Rng;

const ARRAYS: usize = NAMES.len();

/// Which side has a cell's latest value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Latest {
    On(Side),
    Both,
    /// It was scratch data on the device.
    Lost,
}

struct Author {
    rng: Rng,
    steps: Vec<Step>,
    latest: [[Latest; CELLS]; ARRAYS],
    is_kept: [bool; ARRAYS],
    /// The queue that has unfinished work on each array, and whether any of that uses the host's copy.
    busy: [Option<(usize, bool)>; ARRAYS],
}

pub(super) fn write(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let len = rng.choice([10, 100, 1000, 6000]).unwrap();
    let storage = NAMES.map(|_| rng.choice([Storage::Heap, Storage::Heap, Storage::Static, Storage::Stack]).unwrap());
    let mut author =
        Author { rng, steps: Vec::new(), latest: [[Latest::Lost; _]; _], is_kept: [false; _], busy: [None; _] };
    (0..ARRAYS).for_each(|array| author.write(array, Part::Whole));
    for _ in 0..author.rng.usize(1..=2) {
        author.keep();
        author.work(1);
    }
    (0..ARRAYS).for_each(|array| author.read(array, Part::Whole));
    Program { len, storage, steps: author.steps }
}

impl Author {
    fn keep(&mut self) {
        let outer = std::mem::take(&mut self.steps);
        let left_out = self.rng.usize(..2 * ARRAYS);
        let kept = Vec::from_iter((0..ARRAYS).filter(|&array| array != left_out));
        // An array that is only allocated is filled by a kernel or an update.
        let copies_in = NAMES.map(|_| self.rng.u8(..4) > 0);
        for &array in &kept {
            self.is_kept[array] = true;
            if copies_in[array] {
                self.change(array, Part::Whole, Latest::On(Side::Host), Latest::Both);
            }
        }
        let count = self.rng.usize(5..10);
        self.work(count);
        let copies_out = NAMES.map(|_| self.rng.u8(..3) > 0);
        for &array in kept.iter().filter(|&&array| copies_out[array]) {
            self.bring(array, Part::Whole, Side::Device, None);
        }
        kept.iter().for_each(|&array| self.wait_unless_ordered(array, None, Side::Device));
        let clause = |&array: &Array| {
            let newer = if copies_out[array] { Latest::On(Side::Host) } else { Latest::Lost };
            self.change(array, Part::Whole, Latest::On(Side::Device), newer);
            self.change(array, Part::Whole, Latest::Both, Latest::On(Side::Host));
            Clause { array, copies_in: copies_in[array], copies_out: copies_out[array], length: Length::Right }
        };
        let clauses = kept.iter().map(clause).collect();
        self.is_kept = [false; _];
        let lifetime = self.rng.choice([Lifetime::Region, Lifetime::EnterAndExit]).unwrap();
        let steps = std::mem::replace(&mut self.steps, outer);
        self.steps.push(Step::Keep { lifetime, clauses, steps });
    }

    fn work(&mut self, count: usize) {
        for _ in 0..count {
            let array = self.rng.usize(..ARRAYS);
            let part = self.rng.choice([Part::Whole, Part::Whole, Part::Whole, Part::Front, Part::Back]).unwrap();
            match self.rng.u8(..10) {
                0 | 1 => self.write(array, part),
                2..5 => self.read(array, part),
                _ => self.kernel(array, part),
            }
        }
    }

    fn write(&mut self, array: Array, part: Part) {
        self.wait_unless_ordered(array, None, Side::Host);
        self.latest[array][part.cells()].fill(Latest::On(Side::Host));
        self.steps.push(Step::Write { array, part, value: self.rng.u32(1..).into() });
    }

    fn read(&mut self, array: Array, part: Part) {
        if !self.is_lost(array, part) {
            let queue = self.busy[array].map(|(queue, _)| queue).or_else(|| self.any_queue());
            self.bring(array, part, Side::Host, queue);
            self.wait_unless_ordered(array, None, Side::Host);
            self.steps.push(Step::Read { array, part });
        }
    }

    fn kernel(&mut self, input: Array, part: Part) {
        let output = (input + self.rng.usize(1..ARRAYS)) % ARRAYS;
        if self.is_lost(input, part) {
            self.write(input, part);
        }
        let accumulates = self.rng.bool() && !self.is_lost(output, part);
        let queue = self.any_queue().filter(|_| self.is_kept[input] && self.is_kept[output]);
        let mut clauses = Vec::new();
        for (array, is_read) in [(input, true), (output, accumulates)] {
            if !self.is_kept[array] {
                let copies_in = is_read || part != Part::Whole || self.rng.u8(..4) == 0;
                clauses.push(Clause { array, copies_in, copies_out: array == output, length: Length::Right });
            } else if is_read {
                self.bring(array, part, Side::Device, queue);
            }
            self.wait_unless_ordered(array, queue, Side::Device);
        }
        [input, output].into_iter().for_each(|array| self.occupy(array, queue, Side::Device));
        let side = if self.is_kept[output] { Side::Device } else { Side::Host };
        self.latest[output][part.cells()].fill(Latest::On(side));
        let addend = self.rng.u32(1..).into();
        self.steps.push(Step::Kernel(Kernel { input, output, part, accumulates, addend, clauses, queue }));
    }

    /// Makes sure that `to` has the latest values.
    fn bring(&mut self, array: Array, part: Part, to: Side, queue: Queue) {
        let from = if to == Side::Host { Side::Device } else { Side::Host };
        let has = |this: &Self, part: Part, latest| this.latest[array][part.cells()].contains(&latest);
        let is_mixed = has(self, part, Latest::On(to)) || has(self, part, Latest::Lost);
        let pieces = if part == Part::Whole && is_mixed { vec![Part::Front, Part::Back] } else { vec![part] };
        for part in pieces {
            let is_spare = has(self, part, Latest::Both) && self.rng.u8(..6) == 0;
            if self.is_kept[array] && (has(self, part, Latest::On(from)) || is_spare) {
                self.wait_unless_ordered(array, queue, Side::Device);
                self.occupy(array, queue, Side::Host);
                self.change(array, part, Latest::On(from), Latest::Both);
                self.steps.push(Step::Update { array, part, to, queue });
            }
        }
    }

    fn any_queue(&mut self) -> Queue {
        self.rng.choice([None, None, Some(1), Some(1), Some(2)]).unwrap()
    }

    fn is_lost(&self, array: Array, part: Part) -> bool {
        self.latest[array][part.cells()].contains(&Latest::Lost)
    }

    fn change(&mut self, array: Array, part: Part, old: Latest, new: Latest) {
        self.latest[array][part.cells()].iter_mut().filter(|own| **own == old).for_each(|own| *own = new);
    }

    fn wait_unless_ordered(&mut self, array: Array, queue: Queue, side: Side) {
        if self.busy[array].is_some_and(|(own, uses_host)| Some(own) != queue && (side == Side::Device || uses_host)) {
            self.busy = [None; _];
            self.steps.push(Step::Wait);
        }
    }

    fn occupy(&mut self, array: Array, queue: Queue, side: Side) {
        let uses_host = side == Side::Host || self.busy[array].is_some_and(|(_, uses_host)| uses_host);
        self.busy[array] = queue.map(|queue| (queue, uses_host));
    }
}
