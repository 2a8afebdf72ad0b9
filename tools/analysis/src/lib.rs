//! What can be made of a recorded run: a report, a page, other tools' formats, and a verdict on its consistency.
//!
//! Each reads the events once, in order, and keeps only what is still open. A trace may hold anything, so no sum
//! overflows and no mismatch is an error here; finding mismatches is for [`verify`].

mod advice;
mod callers;
pub mod chrome;
mod devices;
mod error;
pub mod html;
mod lanes;
pub mod otf2;
pub mod output;
mod replay;
pub mod report;
mod run;
mod selection;
pub mod verify;
mod warnings;
mod words;

pub use callers::Frame;
pub use error::{Error, Result};
pub use run::Run;
pub use selection::{Selection, SelectionError};
pub use warnings::fold_warnings;
pub use words::printable;
