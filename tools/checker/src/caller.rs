//! The construct or routine that a finding is about.

use crate::finding::{Finding, Kind, Problem, Upload};
use crate::lines::from_current_folder;
use std::fmt::Display;
use std::sync::Arc;

/// What a [`Fix`] gets for data that has no name.
pub(crate) const UNNAMED: &str = "...";

/// Describes the change that mends a finding about the variable or section of that name.
pub type Fix = fn(Kind, &str) -> String;

/// The construct or routine on whose behalf something is done.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    /// What it is called.
    pub construct: &'static str,
    /// Where it is. It is formatted under no lock.
    pub site: &'a dyn Display,
    /// Its language's fixes.
    pub fix: Fix,
}

/// An owned copy of a [`Caller`].
pub(crate) struct Origin {
    pub(crate) construct: &'static str,
    pub(crate) site: String,
    fix: Fix,
}

impl Caller<'_> {
    pub(crate) fn to_origin(self) -> Arc<Origin> {
        Arc::new(Origin { construct: self.construct, site: from_current_folder(self.site.to_string()), fix: self.fix })
    }
}

impl Origin {
    pub(crate) fn finding(&self, problem: Problem) -> Finding {
        let Problem { kind, severity, variable, mapped_at, accessed_at, message, upload, .. } = problem;
        let name = variable.as_deref().unwrap_or(UNNAMED);
        let fix = match upload {
            Upload::Whole => (self.fix)(kind, name),
            Upload::Part => {
                // The first way is an update. The others are for the whole.
                let ways = (self.fix)(kind, "PART");
                let (update, data) =
                    (ways.split(", or ").next().unwrap_or(&ways), variable.as_deref().unwrap_or("the data"));
                format!(
                    "{update}, for only the PART of {data} that it changed, since the rest may be newer on the device"
                )
            }
        };
        let (construct, site, variable) = (self.construct.into(), self.site.clone(), variable.unwrap_or_default());
        Finding { kind, severity, construct, site, variable, mapped_at, accessed_at, message, fix }
    }
}
