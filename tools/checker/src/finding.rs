//! What the checker reports.

/// The kinds of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A kernel follows a pointer to host memory that is not mapped.
    UnmappedAccess,
    /// A kernel follows a pointer in mapped data that still has its host value.
    UnattachedPointer,
    /// A kernel uses an address that belongs to no known variable.
    IllegalAddress,
    /// A kernel goes beyond the ends of a mapped section.
    OutsideSection,
    /// A kernel uses data that has been released.
    AfterRelease,
    /// A kernel reads device memory that nothing wrote.
    UnwrittenRead,
    /// A kernel reads data that the host has changed since.
    StaleRead,
    /// A download replaces what the host has changed since.
    OverwrittenHostData,
    /// A download brings device memory that nothing wrote.
    UnwrittenDownload,
    /// What a kernel wrote is released with no download.
    DiscardedResults,
    /// Data is still mapped when the program ends.
    LeftMapped,
}

impl Kind {
    pub(crate) const ALL: [(Self, &str); 11] = [
        (Self::UnmappedAccess, "unmapped-access"),
        (Self::UnattachedPointer, "unattached-pointer"),
        (Self::IllegalAddress, "illegal-address"),
        (Self::OutsideSection, "outside-section"),
        (Self::AfterRelease, "after-release"),
        (Self::UnwrittenRead, "unwritten-read"),
        (Self::StaleRead, "stale-read"),
        (Self::OverwrittenHostData, "overwritten-host-data"),
        (Self::UnwrittenDownload, "unwritten-download"),
        (Self::DiscardedResults, "discarded-results"),
        (Self::LeftMapped, "left-mapped"),
    ];

    /// The name in reports.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// It is certain, and about bytes that were really used.
    Error,
    /// It may be meant, or the bytes may have gone unused.
    Warning,
}

impl Severity {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// One mistake. A text is empty if it is unknown or does not apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// See [`Kind`].
    pub kind: Kind,
    /// See [`Severity`].
    pub severity: Severity,
    /// The construct or routine at which it showed.
    pub construct: String,
    /// Where that is.
    pub site: String,
    /// The variable or section, as the source has it.
    pub variable: String,
    /// Where that was mapped or allocated.
    pub mapped_at: String,
    /// Where the kernel's access is.
    pub accessed_at: String,
    /// What happened, the first time.
    pub message: String,
    /// The change that would mend it.
    pub fix: String,
}

impl Finding {
    /// Findings with the same key are repetitions of one.
    pub fn key(&self) -> String {
        let Self { kind, severity, site, variable, mapped_at, .. } = self;
        [kind.name(), severity.name(), site, variable, mapped_at].join("\0")
    }
}

/// A finding, less the construct at which it showed.
pub(crate) struct Problem {
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    pub(crate) variable: Option<String>,
    pub(crate) mapped_at: String,
    pub(crate) accessed_at: String,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn error(kind: Kind, variable: Option<String>, message: String) -> Self {
        Self {
            kind,
            severity: Severity::Error,
            variable,
            mapped_at: String::new(),
            accessed_at: String::new(),
            message,
        }
    }
}
