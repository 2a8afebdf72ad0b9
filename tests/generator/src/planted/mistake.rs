//! The mistakes that people make, and where in a program each can be made.

use super::program::{Clause, Length, Program, Side, Step};

/// One small change to a correct program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistake {
    /// An array is left out of a construct's clauses.
    DroppedMap,
    /// `alloc` for `to`, `create` for `copyin`, and the like.
    NoCopyIn,
    /// `to` for `tofrom`, `delete` for `copyout`, and the like.
    NoCopyOut,
    /// An update of the device is left out.
    DroppedUpload,
    /// An update of the host is left out.
    DroppedDownload,
    /// A `wait` or `taskwait` is left out.
    DroppedWait,
    /// A section lacks the last element.
    ShortSection,
    /// A section has one element more than its array.
    LongSection,
}

impl Mistake {
    /// Each, with its name in a table.
    pub const ALL: [(Self, &str); 8] = [
        (Self::DroppedMap, "A map is dropped"),
        (Self::NoCopyIn, "A map does not copy in"),
        (Self::NoCopyOut, "A map does not copy out"),
        (Self::DroppedUpload, "An update of the device is dropped"),
        (Self::DroppedDownload, "An update of the host is dropped"),
        (Self::DroppedWait, "A wait is dropped"),
        (Self::ShortSection, "A section is one element short"),
        (Self::LongSection, "A section is one element too long"),
    ];

    /// The program with this mistake, once for each place where it can be made.
    pub(super) fn plant_in(self, program: &Program) -> Vec<Program> {
        Vec::from_iter(self.in_steps(&program.steps).into_iter().map(|steps| Program { steps, ..program.clone() }))
    }

    fn in_steps(self, steps: &[Step]) -> Vec<Vec<Step>> {
        in_each(steps, |step| match (self, step) {
            (Self::DroppedUpload, Step::Update { to: Side::Device, .. })
            | (Self::DroppedDownload, Step::Update { to: Side::Host, .. })
            | (Self::DroppedWait, Step::Wait) => vec![None],
            (_, Step::Kernel(kernel)) => {
                let with = |clauses| Some(Step::Kernel(super::program::Kernel { clauses, ..kernel.clone() }));
                self.in_clauses(&kernel.clauses).into_iter().map(with).collect()
            }
            (_, &Step::Keep { lifetime, ref clauses, ref steps }) => {
                let outer = self.in_clauses(clauses).into_iter().map(|clauses| (clauses, steps.clone()));
                let inner = self.in_steps(steps).into_iter().map(|steps| (clauses.clone(), steps));
                outer.chain(inner).map(|(clauses, steps)| Some(Step::Keep { lifetime, clauses, steps })).collect()
            }
            _ => Vec::new(),
        })
    }

    fn in_clauses(self, clauses: &[Clause]) -> Vec<Vec<Clause>> {
        in_each(clauses, |&clause| match self {
            Self::DroppedMap => vec![None],
            Self::NoCopyIn if clause.copies_in => vec![Some(Clause { copies_in: false, ..clause })],
            Self::NoCopyOut if clause.copies_out => vec![Some(Clause { copies_out: false, ..clause })],
            Self::ShortSection => vec![Some(Clause { length: Length::OneShort, ..clause })],
            Self::LongSection => vec![Some(Clause { length: Length::OneOver, ..clause })],
            _ => Vec::new(),
        })
    }
}

/// The list with one item replaced or removed, in each of the ways that `changes` gives.
fn in_each<T: Clone>(items: &[T], changes: impl Fn(&T) -> Vec<Option<T>>) -> Vec<Vec<T>> {
    let of_item = |(index, item)| {
        let changed = move |new: Option<T>| [&items[..index], new.as_slice(), &items[index + 1..]].concat();
        changes(item).into_iter().map(changed)
    };
    items.iter().enumerate().flat_map(of_item).collect()
}
