//! The construct or routine that a finding is about.

use crate::finding::{Finding, Kind, Problem};
use std::fmt::Display;
use std::sync::Arc;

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
        Arc::new(Origin { construct: self.construct, site: self.site.to_string(), fix: self.fix })
    }
}

impl Origin {
    pub(crate) fn finding(&self, problem: Problem) -> Finding {
        let Problem { kind, severity, variable, mapped_at, accessed_at, message } = problem;
        let fix = (self.fix)(kind, variable.as_deref().unwrap_or("..."));
        let (construct, site, variable) = (self.construct.into(), self.site.clone(), variable.unwrap_or_default());
        Finding { kind, severity, construct, site, variable, mapped_at, accessed_at, message, fix }
    }
}
