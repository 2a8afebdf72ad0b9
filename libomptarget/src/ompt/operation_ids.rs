//! What one tool knows an operation by.

use super::dialect::Dialect;
use crate::omp_tools::Word;
use liboffload::OperationId;

/// Both are 0 between operations.
pub(super) struct OperationIds {
    runtimes: Word,
    /// `*host_op_id`.
    pub(super) tools: Word,
}

impl OperationIds {
    #[inline]
    pub(super) fn new() -> Self {
        Self { runtimes: Word::new(), tools: Word::new() }
    }

    #[inline]
    pub(super) fn begin(&self, id: OperationId, dialect: Dialect) {
        self.runtimes.set(id.get());
        self.tools.set(if dialect.follows_llvm() { 0 } else { id.get() });
    }

    #[inline]
    pub(super) fn end(&self) {
        self.runtimes.set(0);
        self.tools.set(0);
    }

    /// What the tool has in its word, or else the runtime's id.
    #[inline]
    pub(super) fn get(&self) -> u64 {
        if self.tools.get() == 0 { self.runtimes.get() } else { self.tools.get() }
    }
}
