//! What each data clause means, by OpenMP 5.2 (5.8.3, 13.5 to 13.9) and OpenACC 3.3 (2.6.6 to 2.7, 2.14.4).

use crate::Language::{self, OpenAcc, OpenMp};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Effect: u8 {
        /// Copies to the device when the data becomes present.
        const TO = 1;
        /// Copies to the host when it stops being present.
        const FROM = 1 << 1;
        /// Copies whatever the reference count.
        const ALWAYS = 1 << 2;
        /// Absent data is an error.
        const PRESENT = 1 << 3;
        /// Absent data is left alone.
        const IF_PRESENT = 1 << 4;
        /// Sets the dynamic reference count to zero.
        const FINALIZE = 1 << 5;
        /// Changes no reference count.
        const UNCOUNTED = 1 << 6;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Construct {
    Kernel,
    Region,
    Enter,
    Exit,
    Update,
}

#[derive(Clone, Copy)]
pub(crate) struct Clause {
    /// Up to its list. Empty for a pointer that a kernel uses without a clause.
    pub(crate) text: &'static str,
    pub(crate) effect: Effect,
}

const NONE: Effect = Effect::empty();
const TO: Effect = Effect::TO;
const FROM: Effect = Effect::FROM;
const ALWAYS: Effect = Effect::ALWAYS;
const PRESENT: Effect = Effect::PRESENT;

impl Clause {
    pub(crate) const IMPLICIT: Self = Self { text: "", effect: PRESENT.union(Effect::UNCOUNTED) };

    /// The first is the plainest: it copies in, or on exit only releases.
    pub(crate) fn all(language: Language, construct: Construct) -> Vec<Self> {
        let clauses: &[_] = match (language, construct) {
            (OpenMp, Construct::Kernel | Construct::Region) => &[
                ("map(to: ", TO),
                ("map(tofrom: ", TO | FROM),
                ("map(from: ", FROM),
                ("map(alloc: ", NONE),
                ("map(always, to: ", ALWAYS | TO),
                ("map(always, from: ", ALWAYS | FROM),
                ("map(always, tofrom: ", ALWAYS | TO | FROM),
                ("map(present, tofrom: ", PRESENT | TO | FROM),
            ],
            (OpenMp, Construct::Enter) => &[("map(to: ", TO), ("map(alloc: ", NONE), ("map(always, to: ", ALWAYS | TO)],
            (OpenMp, Construct::Exit) => &[
                ("map(release: ", NONE),
                ("map(from: ", FROM),
                ("map(always, from: ", ALWAYS | FROM),
                ("map(delete: ", Effect::FINALIZE),
            ],
            (OpenMp, Construct::Update) => &[
                ("to(", TO | Effect::IF_PRESENT),
                ("from(", FROM | Effect::IF_PRESENT),
                ("from(present: ", FROM | PRESENT),
            ],
            (OpenAcc, Construct::Kernel | Construct::Region) => &[
                ("copyin(", TO),
                ("copy(", TO | FROM),
                ("copyout(", FROM),
                ("create(", NONE),
                ("present(", PRESENT),
                ("no_create(", Effect::IF_PRESENT),
            ],
            (OpenAcc, Construct::Enter) => &[("copyin(", TO), ("create(", NONE)],
            (OpenAcc, Construct::Exit) => &[("delete(", NONE), ("copyout(", FROM)],
            (OpenAcc, Construct::Update) => &[("device(", TO), ("self(", FROM)],
        };
        clauses.iter().map(|&(text, effect)| Self { text, effect }).collect()
    }

    /// OpenACC's clause that changes the meaning of all the others.
    pub(crate) fn modifier(language: Language, construct: Construct) -> Option<Self> {
        match (language, construct) {
            (OpenAcc, Construct::Exit) => Some(Self { text: "finalize", effect: Effect::FINALIZE }),
            (OpenAcc, Construct::Update) => Some(Self { text: "if_present", effect: Effect::IF_PRESENT }),
            _ => None,
        }
    }
}
