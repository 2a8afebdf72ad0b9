//! The directives that scripts can call. Each is a C function, which gets its sections, device and queues from the step.

use crate::Language::{self, OpenAcc, OpenMp};
use crate::clause::{Clause, Construct, Effect};
use fastrand::Rng;

/// How a list item is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// `a[lo:n]`
    Section,
    /// `r[0:1]`
    Record,
    /// `r->head[lo:n]`
    Member,
    /// `r->head, r->tail`, which have another member between them
    Members,
    /// `r->p[lo:n]`
    Pointee,
    /// The same, and `r[0:1]` in the construct's plainest clause
    RecordAndPointee,
    /// `r[0:1]`, for a kernel that follows `r->p` as it finds it
    Through,
    /// `r->p`, in OpenACC's `attach` or `detach`
    Pointer,
}

#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub(crate) shape: Shape,
    pub(crate) clause: Clause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    Blocking,
    /// Waits for another queue first.
    BlockingAfter,
    Queued,
    QueuedAfter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    Directive(&'static str),
    /// Such as `acc_copyin`.
    Routine,
}

/// A kernel reads its first item. It writes its second, or if it has none adds to a scalar on the stack and is waited for.
pub struct Directive {
    pub(crate) language: Language,
    pub(crate) construct: Construct,
    pub(crate) items: Vec<Item>,
    pub(crate) timing: Timing,
    modifier: Option<Clause>,
    spelling: Spelling,
}

impl Directive {
    /// The plainest directive of its kind, with one item.
    pub(crate) fn plain(language: Language, construct: Construct, shape: Shape) -> Self {
        let items = vec![Item { shape, clause: Clause::all(language, construct)[0] }];
        let spelling = Spelling::Directive(names(language, construct)[0]);
        Self { language, construct, items, timing: Timing::Blocking, modifier: None, spelling }
    }

    /// The first items' clauses take turns, so that even a few directives have them all.
    pub(crate) fn random(language: Language, construct: Construct, turn: usize, rng: &mut Rng) -> Self {
        use Timing::{Blocking, BlockingAfter, Queued, QueuedAfter};
        let clauses = Clause::all(language, construct);
        let count = match construct {
            Construct::Kernel => 1 + usize::from(rng.u8(..4) > 0),
            _ => rng.choice([1, 1, 1, 2, 2, 3]).unwrap(),
        };
        let item = |index| {
            let clause = clauses[if index == 0 { turn % clauses.len() } else { rng.usize(..clauses.len()) }];
            Item::random(language, construct, clause, rng)
        };
        let items: Vec<_> = (0..count).map(item).collect();
        let timing = match construct {
            Construct::Region => Blocking,
            _ => {
                rng.choice([Blocking, Blocking, Blocking, BlockingAfter, Queued, Queued, Queued, QueuedAfter]).unwrap()
            }
        };
        let modifier = Clause::modifier(language, construct).filter(|_| rng.u8(..3) == 0);
        let has_routine = language == OpenAcc
            && matches!((construct, modifier), (Construct::Enter | Construct::Exit, _) | (Construct::Update, None))
            && matches!((&items[..], timing), ([Item { shape: Shape::Section, .. }], Blocking | Queued));
        let name = *rng.choice(names(language, construct)).unwrap();
        let spelling = if has_routine && rng.bool() { Spelling::Routine } else { Spelling::Directive(name) };
        Self { language, construct, items, timing, modifier, spelling }
    }

    pub(crate) fn effect(&self, clause: Clause) -> Effect {
        clause.effect | self.modifier.map_or(Effect::empty(), |modifier| modifier.effect)
    }

    pub(crate) fn plainest_clause(&self) -> Clause {
        Clause::all(self.language, self.construct)[0]
    }

    pub(crate) fn has_sum(&self) -> bool {
        self.construct == Construct::Kernel && self.items.len() == 1
    }

    /// The pragma or the call.
    pub fn text(&self) -> String {
        let Spelling::Directive(name) = self.spelling else { return self.call() };
        let mut words = vec![format!("#pragma {name}")];
        words.extend(self.items.iter().enumerate().map(|(index, item)| self.clause_text(*item, index)));
        words.extend(self.modifier.map(|modifier| modifier.text.to_owned()));
        if self.has_sum() {
            words.push(if self.language == OpenMp { "map(tofrom: sum)" } else { "copy(sum)" }.to_owned());
        }
        let timing = match (self.language, self.timing) {
            (OpenMp, Timing::Blocking) => "device(device)",
            (OpenMp, Timing::BlockingAfter) => "device(device) depend(in: *after)",
            (OpenMp, Timing::Queued) => "device(device) nowait depend(inout: *queue)",
            (OpenMp, Timing::QueuedAfter) => "device(device) nowait depend(inout: *queue) depend(in: *after)",
            (OpenAcc, Timing::Blocking) => "",
            (OpenAcc, Timing::BlockingAfter) => "wait(after)",
            (OpenAcc, Timing::Queued) => "async(queue)",
            (OpenAcc, Timing::QueuedAfter) => "async(queue) wait(after)",
        };
        words.push(timing.to_owned());
        words.retain(|word| !word.is_empty());
        words.join(" ")
    }

    fn call(&self) -> String {
        let update = if self.construct == Construct::Update { "update_" } else { "" };
        let name = self.items[0].clause.text.trim_end_matches('(');
        let finalize = if self.modifier.is_some() { "_finalize" } else { "" };
        let (suffix, queue) = if self.timing == Timing::Queued { ("_async", ", queue") } else { ("", "") };
        format!("acc_{update}{name}{finalize}{suffix}(a0 + lo0, n0 * sizeof(word){queue});")
    }

    fn clause_text(&self, Item { shape, clause }: Item, i: usize) -> String {
        let (clause, section) = (clause.text, format!("[lo{i}:n{i}]"));
        match shape {
            Shape::Section if clause.is_empty() => String::new(),
            Shape::Section => format!("{clause}a{i}{section})"),
            Shape::Record | Shape::Through => format!("{clause}r{i}[0:1])"),
            // gcc 12 would give the kernel the member's address in place of `r`.
            Shape::Member if self.language == OpenAcc && self.construct == Construct::Kernel => {
                format!("{clause}a{i}{section})")
            }
            Shape::Member => format!("{clause}r{i}->head{section})"),
            Shape::Members => format!("{clause}r{i}->head, r{i}->tail)"),
            Shape::Pointee => format!("{clause}r{i}->p{section})"),
            Shape::RecordAndPointee => format!("{}r{i}[0:1]) {clause}r{i}->p{section})", self.plainest_clause().text),
            Shape::Pointer => {
                format!("{}(r{i}->p)", if self.construct == Construct::Enter { "attach" } else { "detach" })
            }
        }
    }

    /// The address at which a kernel finds an item's words.
    fn data(&self, i: usize) -> String {
        match self.items[i].shape {
            Shape::Section if self.items[i].clause.text.is_empty() => format!("start{i}"),
            Shape::Section => format!("a{i} + lo{i}"),
            Shape::Member if self.language == OpenAcc => format!("a{i} + lo{i}"),
            Shape::Record | Shape::Member | Shape::Members => format!("r{i}->head + lo{i}"),
            Shape::Pointee | Shape::RecordAndPointee | Shape::Through | Shape::Pointer => format!("r{i}->p + lo{i}"),
        }
    }

    /// The pragma and its statement, in C. The kernels' functions are in `interpreter.c`.
    pub(crate) fn statement(&self) -> String {
        let (text, data) = (self.text(), |index: usize| self.data(index));
        let digest = || format!("digest({}, n0, addend, delay)", data(0));
        match self.construct {
            Construct::Region => format!("{text}\n  run(step->thread);"),
            Construct::Kernel if self.has_sum() => format!("{text}\n    sum += {};", digest()),
            Construct::Kernel => format!("{text}\n  fill({}, n1, width, factor, {});", data(1), digest()),
            _ => text,
        }
    }

    /// The C function's body, around the `statement` that carries the directive out. The macros are in `interpreter.c`.
    pub(crate) fn body(&self, statement: &str) -> String {
        let locals = String::from_iter((0..self.items.len()).map(|index| format!("ITEM({index}); ")));
        let work = if self.has_sum() {
            let wait = if self.timing.is_queued() { "wait_for(queue);" } else { "" };
            format!(
                "  word sum = 1;\n  for (long launch = 0; launch < step->launches; launch++) {{\n{statement}\n  }}\n  \
                 {wait}\n  expect(step->thread, sum, step->sum);"
            )
        } else {
            statement.to_owned()
        };
        format!("  OPERANDS; {locals}\n{work}\n")
    }
}

impl Timing {
    pub(crate) fn is_queued(self) -> bool {
        matches!(self, Self::Queued | Self::QueuedAfter)
    }
}

impl Item {
    fn random(language: Language, construct: Construct, clause: Clause, rng: &mut Rng) -> Self {
        use Shape::{Member, Members, Pointee, Pointer, Record, RecordAndPointee, Section, Through};
        let shapes: &[_] = match (construct, language) {
            _ if clause.text == "no_create(" => &[Record],
            (Construct::Kernel, OpenAcc) => &[Record, Member, Member, RecordAndPointee, RecordAndPointee, Through],
            (Construct::Kernel, OpenMp) => &[Record, Member, Members, RecordAndPointee, RecordAndPointee, Through],
            // gcc 12 crashes on a `data` directive with `r->p[lo:n]`.
            (Construct::Region, OpenAcc) => &[Record, Member, Members],
            (Construct::Update, _) => &[Record, Member, Members, Pointee],
            (Construct::Enter | Construct::Exit, OpenAcc) => {
                &[Record, Member, Members, Pointee, RecordAndPointee, Pointer]
            }
            _ => &[Record, Member, Members, Pointee, RecordAndPointee],
        };
        match rng.u8(..10) {
            0 if construct == Construct::Kernel => Self { shape: Section, clause: Clause::IMPLICIT },
            0..6 => Self { shape: Section, clause },
            _ => Self { shape: *rng.choice(shapes).unwrap(), clause },
        }
    }
}

fn names(language: Language, construct: Construct) -> &'static [&'static str] {
    match (language, construct) {
        (OpenMp, Construct::Kernel) => &["omp target"],
        (OpenMp, Construct::Region) => &["omp target data"],
        (OpenMp, Construct::Enter) => &["omp target enter data"],
        (OpenMp, Construct::Exit) => &["omp target exit data"],
        (OpenMp, Construct::Update) => &["omp target update"],
        (OpenAcc, Construct::Kernel) => &["acc parallel num_gangs(1)", "acc serial"],
        (OpenAcc, Construct::Region) => &["acc data"],
        (OpenAcc, Construct::Enter) => &["acc enter data"],
        (OpenAcc, Construct::Exit) => &["acc exit data"],
        (OpenAcc, Construct::Update) => &["acc update"],
    }
}
