//! Chooses the plugins that hear the front ends' calls.

use checker::Checker;
use frontend::plugin::{Plugin, SOURCES};

#[linkme::distributed_slice(SOURCES)]
fn built_in() -> Vec<&'static dyn Plugin> {
    let mut plugins = vec![libomptarget::info_log()];
    // SAFETY: this function is a source.
    plugins.extend(Checker::get().map(|checker| unsafe { checker.plugin() }));
    plugins
}

/// To be called when the process ends, before the front ends release what is still mapped.
pub(crate) fn on_exit() {
    let Some(checker) = Checker::get() else { return };
    checker.finish();
    if libomptarget::has_device_code() || checker::program_uses_openacc() || checker::program_uses_c_interface() {
        checker.note_device_code();
    }
}
