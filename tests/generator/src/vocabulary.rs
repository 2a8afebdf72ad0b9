//! The directives of one compiled interpreter. Compiling is what takes time, so many seeds share each.

use crate::Language;
use crate::clause::Construct::{self, Enter, Exit, Kernel, Region, Update};
use crate::directive::{Directive, Shape};
use crate::fortran;
use crate::model::{Attaching, MAX_DEVICES};
use fastrand::Rng;

/// How many seeds in a row share a vocabulary.
pub const SEEDS_EACH: u64 = 250;

/// For setting up and clearing away. They come first.
const PLAIN: [(Construct, Shape); 5] = [
    (Enter, Shape::Section),
    (Enter, Shape::RecordAndPointee),
    (Exit, Shape::Section),
    (Exit, Shape::Members),
    (Exit, Shape::Pointer),
];
const RANDOM: [(Construct, usize); 5] = [(Kernel, 64), (Region, 16), (Enter, 24), (Exit, 24), (Update, 18)];

/// What a script can call.
pub struct Vocabulary {
    /// That of all the directives.
    pub language: Language,
    /// When the compiler's code attaches a pointer.
    pub attaching: Attaching,
    /// The most devices that a script uses.
    pub devices: usize,
    /// A script knows them by their index.
    pub directives: Vec<Directive>,
}

impl Vocabulary {
    /// Leaves out the random directives that are not `wanted`.
    pub fn limited(language: Language, seed: u64, wanted: impl Fn(&Directive) -> bool) -> Self {
        let mut rng = Rng::with_seed(!(seed / SEEDS_EACH));
        let plain = PLAIN.iter().filter(|(_, shape)| language == Language::OpenAcc || *shape != Shape::Pointer);
        let mut directives: Vec<_> =
            plain.map(|&(construct, shape)| Directive::plain(language, construct, shape)).collect();
        for (construct, count) in RANDOM {
            directives
                .extend((0..count).map(|turn| Directive::random(language, construct, turn, &mut rng)).filter(&wanted));
        }
        Self { language, attaching: Attaching::WhenNew, devices: MAX_DEVICES, directives }
    }

    pub(crate) fn choose(&self, rng: &mut Rng) -> (usize, &Directive) {
        rng.choice(self.directives.iter().enumerate()).unwrap()
    }

    pub(crate) fn plain(&self, construct: Construct, shape: Shape) -> (usize, &Directive) {
        let number = PLAIN.iter().position(|&plain| plain == (construct, shape)).unwrap();
        (number, &self.directives[number])
    }

    /// In C, and in Fortran for the directives that `is_in_fortran` picks.
    pub fn sources(&self, is_in_fortran: impl Fn(&Directive) -> bool) -> (String, String) {
        let (mut c, mut fortran) = ("#include \"generated/interpreter.c\"\n\n".to_owned(), fortran::MODULE.to_owned());
        for (number, directive) in self.directives.iter().enumerate() {
            let statement = if is_in_fortran(directive) {
                fortran += &fortran::subroutine(number, directive);
                fortran::call(number, directive)
            } else {
                directive.statement()
            };
            c += &format!(
                "static void directive_{number}(const struct step *step) {{\n{}}}\n\n",
                directive.body(&statement)
            );
        }
        let names = String::from_iter((0..self.directives.len()).map(|number| format!("  directive_{number},\n")));
        (format!("{c}directive *const directives[] = {{\n{names}}};\n"), fortran)
    }
}
