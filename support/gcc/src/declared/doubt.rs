//! What either language warns of.

use liboffload::HostRange;

/// Something about a declared variable that the runtime cannot make right for certain.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Doubt {
    #[error(
        "a global variable, {0}, must be present but has not been mapped. This gcc does not list the declared \
         variables, so it is taken as one of them; if it is none, map it before this point"
    )]
    AssumedDeclared(HostRange),

    #[error(
        "a pointer in declared data shares the host's storage, so kernels get through it to the host's data and not to \
         the copy that is mapped already; set the pointer before that data is first mapped, and name it in that clause"
    )]
    NotAttached,
}
