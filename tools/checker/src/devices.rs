//! Chooses the kind of device that a program is checked on.

use crate::checker::Checker;
use frontend::loader::{self, Object, patch};
use frontend::plugin::MemoryModel;
use liboffload::DeviceKind;

impl Checker {
    /// Isolated devices, unless the program needs something that only devices in its own process have.
    pub(crate) fn device_kind(&self, memory: MemoryModel) -> DeviceKind {
        let reason = match memory {
            MemoryModel::Unified => "requires unified_shared_memory",
            MemoryModel::Separate if patch::is_imported(b"GOMP_target_") => "has regions that gcc compiled",
            MemoryModel::Separate if program_uses_openacc() => "may share device data with OpenACC",
            MemoryModel::Separate if patch::is_imported(b"olxCreateRecorder") => "records graphs",
            MemoryModel::Separate if patch::is_imported(b"olMemRegister") => {
                "registers host memory, which kernels may use"
            }
            MemoryModel::Separate if program_uses_c_interface() && patch::is_imported(b"__tsan_") => {
                "is built with ThreadSanitizer"
            }
            MemoryModel::Separate => return DeviceKind::Isolated,
        };
        let what = if program_uses_c_interface() { "kernels" } else { "OpenMP" };
        self.note(&format!("{what} ran on CPU devices, since the program {reason}"));
        DeviceKind::Cpu
    }
}

/// Whether any library is linked to the C interface.
pub fn program_uses_c_interface() -> bool {
    patch::is_imported(b"olInit")
}

/// Whether any library but the two runtimes has the name of one of gcc's entry points.
pub fn program_uses_openacc() -> bool {
    let has = |text: &[u8], part: &[u8]| text.windows(part.len()).any(|window| window == part);
    let is_runtime = |object: &Object| {
        object.holds(program_uses_openacc as *const () as usize) || has(object.name().to_bytes(), b"libgomp")
    };
    let others = loader::objects().into_iter().filter(|object| !is_runtime(object));
    others.filter_map(|object| object.loaded_section(".dynstr")).any(|names| has(&names, b"GOACC_"))
}
