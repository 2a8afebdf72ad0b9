//! The rules that `offload verify` checks.

/// Something that holds in every consistent trace.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// What findings are listed under.
    pub name: &'static str,
    /// What must hold.
    pub says: &'static str,
    /// The sections of the specifications that it follows from.
    pub source: &'static str,
    pub(super) needs: Needs,
}

/// How much of a process's history a rule must have, so that missing events are not reported as violations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Needs {
    /// Each thread's events, up to any point.
    OneThread,
    /// All threads' events, up to the same point.
    AllThreads,
    /// Those, from the first use of a device on.
    Beginning,
}

macro_rules! rules {
    ($($constant:ident = $name:literal, $needs:ident, $says:literal, $source:literal;)*) => {
        $(pub(super) const $constant: &Rule = &Rule { name: $name, says: $says, source: $source, needs: Needs::$needs };)*
        /// All rules, in the order in which their findings are shown.
        pub const RULES: &[&Rule] = &[$($constant),*];
    };
}

rules! {
    INITIALIZE_FIRST = "initialize-first", Beginning,
        "A language initialises a device before anything else that it does there.",
        "OpenMP 5.2 §13.4; OpenACC 3.3 §5.1.2";
    INITIALIZE_ONCE = "initialize-once", Beginning,
        "It does not initialise the device again until it has finalised it.",
        "OpenMP 5.2 §13.4; OpenACC 3.3 §5.1.2";
    FINALIZE_LAST = "finalize-last", Beginning,
        "Each device is finalised before its runtime ends, and nothing follows either.",
        "OpenMP 5.2 §13.4, §19.3; OpenACC 3.3 §5.1.1, §5.1.2";
    PAIRED = "paired", OneThread,
        "Each begin has one end, on the same thread and device.",
        "OpenMP 5.2 §13.5 to §13.9; OpenACC 3.3 §5.1";
    NESTED = "nested", OneThread,
        "What begins last ends first, and a kernel is inside a compute construct of its device.",
        "OpenMP 5.2 §13.8; OpenACC 3.3 §5.1.7, §5.1.8";
    IDS_UNIQUE = "ids-unique", OneThread,
        "No two constructs or operations of a language have the same id.",
        "OpenMP 5.2 §19.4.4";
    IDS_RESOLVE = "ids-resolve", AllThreads,
        "An end has its begin's id, an operation its construct's, and a record that of an operation.",
        "OpenMP 5.2 §19.5.2.25, §19.5.2.26";
    LOADS_PAIRED = "loads-paired", Beginning,
        "Code is loaded once, before an OpenMP kernel runs, and unloaded once, before its device is finalised.",
        "OpenMP 5.2 §13.4";
    ALLOCATIONS_PAIRED = "allocations-paired", Beginning,
        "Live allocations do not overlap, and each free has the address and size of one.",
        "OpenMP 5.2 §19.5.2.25; OpenACC 3.3 §5.1.4";
    COPIES_INSIDE = "copies-inside", Beginning,
        "A copy's device memory lies inside a live allocation, an association or a declared variable.",
        "OpenMP 5.2 §5.8.3; OpenACC 3.3 §5.1.9";
    QUEUE_ORDER = "queue-order", OneThread,
        "What a thread puts on one queue runs in that order, one thing at a time.",
        "OpenMP 5.2 §13.8; OpenACC 3.3 §2.16";
    RECORDS_AGREE = "records-agree", AllThreads,
        "A traced operation has one record, with the callback's kind, size and address, and with possible times.",
        "OpenMP 5.2 §19.2.5, §19.5.2.25";
    OWN_LANGUAGE = "own-language", OneThread,
        "A tool hears only its own language's events, and none that a construct of the other causes.",
        "OpenMP 5.2 §19.5.2; OpenACC 3.3 §5.1";
}
