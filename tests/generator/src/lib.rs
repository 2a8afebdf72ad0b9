//! Programs made from seeds, and judged by a model of what host and device memory must hold after each step.
//! `docs/robustness.md` says what they cover. A [`Recipe`] makes a simpler kind, whose traces the tests judge.
//!
//! | File | Job |
//! |---|---|
//! | `clause`, `directive`, `vocabulary` | Random directives, as C functions for the real compilers |
//! | `fortran` | Some of them as Fortran subroutines too |
//! | `limits` | Which of them gcc and flang cannot compile |
//! | `memory`, `step`, `script` | A seed's program, as a script that calls those functions |
//! | `model`, `order` | What each step must do, and which steps would race |
//! | `planted` | Another kind of program, with mistakes for `offload check` to find |

mod clause;
mod directive;
mod fortran;
mod limits;
mod memory;
mod model;
mod order;
pub mod planted;
pub mod recipe;
pub mod script;
mod step;
mod vocabulary;

pub use directive::Directive;
pub use memory::MAX_THREADS;
pub use model::{Attaching, Subset};
pub use recipe::Recipe;
pub use vocabulary::{SEEDS_EACH, Vocabulary};

/// The language of a program's directives.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[expect(missing_docs)]
pub enum Language {
    OpenMp,
    OpenAcc,
}
