//! Chooses the kind of device that a program is checked on.

use crate::checker::Checker;
use frontend::loader::{self, Object, patch};
use frontend::plugin::MemoryModel;
use liboffload::DeviceKind;
use std::sync::OnceLock;

static REQUIRES_UNIFIED_MEMORY: OnceLock<fn() -> bool> = OnceLock::new();

impl Checker {
    /// Gives it a way to ask what OpenMP requires. Another language that starts first must choose the same devices.
    pub fn ask_about_unified_memory(&self, is_required: fn() -> bool) {
        _ = REQUIRES_UNIFIED_MEMORY.set(is_required);
    }

    /// Isolated devices, unless the program needs something that only devices in its own process have.
    pub(crate) fn device_kind(&self, memory: MemoryModel) -> DeviceKind {
        if let Some(reason) = why_not_isolated(memory) {
            self.note(&format!("kernels ran on CPU devices, since {reason}"));
            return DeviceKind::Cpu;
        }
        if let Some(reason) = gcc_abi::declared::why_mirrored() {
            self.note(&format!("declared variables were kept equal to the host's, and so not checked, since {reason}"));
        }
        DeviceKind::Isolated
    }
}

fn why_not_isolated(memory: MemoryModel) -> Option<&'static str> {
    if memory == MemoryModel::Unified || REQUIRES_UNIFIED_MEMORY.get().is_some_and(|is_required| is_required()) {
        Some("the program requires unified_shared_memory")
    } else if patch::is_imported(b"olxCreateRecorder") {
        Some("the program records graphs")
    } else if patch::is_imported(b"olMemRegister") {
        Some("the program registers host memory, which kernels may use")
    } else if program_uses_c_interface() && patch::is_imported(b"__tsan_") {
        Some("the program is built with ThreadSanitizer")
    } else {
        gcc_abi::declared::why_not_isolated()
    }
}

/// Whether any library is linked to the C interface.
pub fn program_uses_c_interface() -> bool {
    patch::is_imported(b"olInit")
}

/// Whether any library but the two runtimes has the name of one of gcc's entry points, or of their versions.
pub fn program_uses_openacc() -> bool {
    let has = |text: &[u8], part: &[u8]| text.windows(part.len()).any(|window| window == part);
    let is_runtime = |object: &Object| {
        object.holds(program_uses_openacc as *const () as usize) || has(object.name().to_bytes(), b"libgomp")
    };
    let others = loader::objects().into_iter().filter(|object| !is_runtime(object));
    let mut names = others.filter_map(|object| object.loaded_section(".dynstr"));
    names.any(|names| has(&names, b"GOACC_") || has(&names, b"\0OACC_2."))
}
