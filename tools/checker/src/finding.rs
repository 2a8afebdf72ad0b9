//! What the checker reports.

/// The kinds of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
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
    /// The host reads data that is newer on the device.
    StaleHostRead,
    /// The host uses data whose asynchronous transfer has not been waited for.
    UnwaitedTransfer,
    /// Work uses the result of another queue's, with no wait between them.
    UnwaitedResult,
    /// The host follows a pointer to device memory.
    DevicePointerOnHost,
    /// A section is longer than the host's allocation.
    BeyondHostData,
    /// A construct needs data that is absent from the device, in whole or in part.
    NotPresent,
}

impl Kind {
    pub(crate) const ALL: [(Self, &str); 17] = [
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
        (Self::StaleHostRead, "stale-host-read"),
        (Self::UnwaitedTransfer, "unwaited-transfer"),
        (Self::UnwaitedResult, "unwaited-result"),
        (Self::DevicePointerOnHost, "device-pointer-on-host"),
        (Self::BeyondHostData, "beyond-host-data"),
        (Self::NotPresent, "not-present"),
    ];

    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().map(|(kind, _)| kind)
    }

    /// The kind that has this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name() == name)
    }

    /// The name in reports.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// One sentence for reports.
    pub fn description(self) -> &'static str {
        match self {
            Self::UnmappedAccess => "A kernel follows a pointer to host memory that is not mapped.",
            Self::UnattachedPointer => "A kernel follows a pointer in mapped data that still has its host value.",
            Self::IllegalAddress => "A kernel uses an address that belongs to no known variable.",
            Self::OutsideSection => "A kernel goes beyond the ends of a mapped section.",
            Self::AfterRelease => "A kernel uses data that has been released.",
            Self::UnwrittenRead => "A kernel reads device memory that nothing wrote.",
            Self::StaleRead => "A kernel reads data that the host has changed since.",
            Self::OverwrittenHostData => "A download replaces what the host has changed since.",
            Self::UnwrittenDownload => "A download brings device memory that nothing wrote.",
            Self::DiscardedResults => "What a kernel wrote is released with no download.",
            Self::LeftMapped => "Data is still mapped when the program ends.",
            Self::StaleHostRead => "The host reads data that is newer on the device.",
            Self::UnwaitedTransfer => "The host uses data whose asynchronous transfer has not been waited for.",
            Self::UnwaitedResult => "Work uses the result of another queue's, with no wait between them.",
            Self::DevicePointerOnHost => "The host follows a pointer to device memory.",
            Self::BeyondHostData => "A section is longer than the host's allocation.",
            Self::NotPresent => "A construct needs data that is absent from the device, in whole or in part.",
        }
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

/// One call on the stack of the thread that had a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function, as its source names it. Empty if that is unknown.
    pub function: String,
    /// Where it is in that function: `file:line`, or else the binary and an offset.
    pub site: String,
}

/// A finding, less the construct at which it showed.
#[derive(Clone)]
pub(crate) struct Problem {
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    pub(crate) variable: Option<String>,
    pub(crate) mapped_at: String,
    pub(crate) accessed_at: String,
    pub(crate) message: String,
    pub(crate) upload: Upload,
    pub(crate) member: Option<crate::members::Member>,
}

/// How much of a variable a fix may upload without undoing a kernel's work.
#[derive(Clone, Copy)]
pub(crate) enum Upload {
    Whole,
    Part,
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
            upload: Upload::Whole,
            member: None,
        }
    }
}
