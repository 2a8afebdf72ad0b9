//! What a plugin chooses when it starts.

use crate::events::{Language, OperationKind};
use std::ffi::c_void;
use std::ptr;

/// What a plugin is to hear. It begins as every language and operation, without device times.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Setup {
    runtime_version: u32,
    languages: u32,
    operations: u32,
    pub(crate) wants_times: bool,
    pub(crate) context: *mut c_void,
}

// SAFETY: the context is only passed back to its plugin, whose callbacks may run on any thread.
unsafe impl Send for Setup {}
// SAFETY: as above.
unsafe impl Sync for Setup {}

impl Setup {
    /// What a C plugin's `start` is given, which asks for times too.
    pub(crate) fn everything(runtime_version: u32) -> Self {
        Self {
            runtime_version,
            languages: Language::ALL.iter().fold(0, |bits, &language| bits | language as u32),
            operations: OperationKind::ALL.iter().fold(0, |bits, &kind| bits | kind as u32),
            wants_times: true,
            context: ptr::null_mut(),
        }
    }

    /// The runtime's [`VERSION`](crate::VERSION).
    pub fn runtime_version(&self) -> u32 {
        self.runtime_version
    }

    /// Leaves out all other languages, whose calls then cost nothing.
    pub fn only_languages(&mut self, languages: &[Language]) {
        self.languages = languages.iter().fold(0, |bits, &language| bits | language as u32);
    }

    /// Leaves out all other kinds of operation.
    pub fn only_operations(&mut self, kinds: &[OperationKind]) {
        self.operations = kinds.iter().fold(0, |bits, &kind| bits | kind as u32);
    }

    /// Asks for [`operation_complete`](crate::Plugin::operation_complete). It costs two events for each operation on a GPU.
    pub fn ask_for_times(&mut self) {
        self.wants_times = true;
    }

    /// Whether the plugin hears that language.
    #[inline]
    pub fn has_language(&self, language: Language) -> bool {
        self.languages & language as u32 != 0
    }

    /// Whether it hears that kind of operation.
    #[inline]
    pub fn has_operation(&self, kind: OperationKind) -> bool {
        self.operations & kind as u32 != 0
    }

    /// Whether it gets device times.
    #[inline]
    pub fn has_times(&self) -> bool {
        self.wants_times
    }
}
