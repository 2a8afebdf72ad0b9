//! Puts a kernel's fault in words: what went wrong, which kernel it may have been, and what to do.

use crate::embedding::Embedding;
use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

pub(crate) const BAD_ACCESS_ADVICE: &str =
    "look for data that the kernel uses and that is not mapped, or for an index out of range";

/// A message names at most this many kernels.
const MOST_NAMED: usize = 8;

/// What messages call a kernel.
pub(crate) struct KernelName {
    pub(crate) symbol: Box<str>,
    /// The kind of construct that it was made from, and where that is.
    pub(crate) origin: OnceLock<(&'static str, Box<dyn Display + Send + Sync>)>,
}

// It is written once, and only ever printed.
impl std::panic::RefUnwindSafe for KernelName {}

impl KernelName {
    pub(crate) fn new(symbol: &str) -> Arc<Self> {
        Arc::new(Self { symbol: symbol.into(), origin: OnceLock::new() })
    }
}

impl Display for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin.get() {
            Some((construct, place)) => write!(f, "the {construct} at {place}"),
            None => write!(f, "the kernel '{}'", self.symbol),
        }
    }
}

impl fmt::Debug for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.symbol)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum FaultKind {
    IllegalAddress,
    MisalignedAddress,
    IllegalCall,
    StackOverflow,
    Assertion,
    Trap,
    Timeout,
    /// The driver says no more than that the launch failed.
    Unspecified,
}

/// A fault, and the kernels that were not known to have finished before it. A driver does not say which one it was.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) kind: FaultKind,
    pub(crate) suspects: Vec<Arc<KernelName>>,
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (deed, advice) = self.kind.words();
        match &self.suspects[..] {
            [] => {
                return write!(
                    f,
                    "this runtime had no kernel running, so one of the program's own or a library's {deed}"
                );
            }
            [only] => write!(f, "{only} {deed}")?,
            [first, others @ ..] => {
                write!(f, "{} kernels were unfinished, and one of them {deed}: {first}", self.suspects.len())?;
                others.iter().take(MOST_NAMED - 1).try_for_each(|other| write!(f, ", or {other}"))?;
                if self.suspects.len() > MOST_NAMED {
                    f.write_str(", or another")?;
                }
            }
        }
        write!(f, "; {advice}")?;
        Embedding::current().fault_finding_advice.map_or(Ok(()), |advice| write!(f, "; {advice}"))
    }
}

impl FaultKind {
    /// What the kernel did, and what to look for.
    fn words(self) -> (&'static str, &'static str) {
        let bad_access = Embedding::current().kernel_fault_advice.unwrap_or(BAD_ACCESS_ADVICE);
        match self {
            Self::IllegalAddress => ("used an illegal address", bad_access),
            Self::MisalignedAddress => ("used a misaligned address", "look for a cast pointer or a packed struct"),
            Self::IllegalCall => (
                "called an address that is no function of the device",
                "look for a function pointer or a virtual function of the host's",
            ),
            Self::StackOverflow => ("overflowed its stack", "look for deep recursion, or give it a larger stack"),
            Self::Assertion => ("failed an assertion", "the driver has printed which one"),
            Self::Trap => ("stopped at a trap", "look for a call of abort, or for code that cannot be reached"),
            Self::Timeout => {
                ("ran for longer than the driver allows", "split its work, or use a GPU that has no display")
            }
            Self::Unspecified => (
                "stopped at a trap or another exception",
                "look for a call of abort, a failed assertion or too small a stack",
            ),
        }
    }
}
