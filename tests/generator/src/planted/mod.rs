//! Correct programs, and the same with one mistake planted, to see what `offload check` finds.
//!
//! | File | Job |
//! |---|---|
//! | `program` | A program's steps |
//! | `author` | A seed's correct program |
//! | `mistake` | The ways to spoil one |
//! | `model` | What a program comes to. It shares no rule with the author, nor with the checker. |
//! | `source` | Programs as C |
//! | `trial` | Compiling and checking them |

mod author;
mod mistake;
mod model;
mod program;
mod source;
mod trial;

pub use mistake::Mistake;
pub use trial::{Case, Compiler, Trial, Verdict};
