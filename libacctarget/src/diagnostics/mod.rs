//! Errors, warnings, and stopping the program.

mod error;
mod exit;
mod warning;

pub(crate) use error::{Error, Result};
pub(crate) use exit::{or_stop, report_at_exit};
pub(crate) use warning::Warning;
