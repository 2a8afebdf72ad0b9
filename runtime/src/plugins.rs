//! Chooses the plugins that hear the front ends' calls.

use checker::Checker;
use frontend::plugin::host::BUILT_IN;
use frontend::plugin::{Plugin, SOURCES};
use offload_plugin::Table;
use offload_plugins::{Log, Nvtx, Ranges, Roctx, Summary};

#[linkme::distributed_slice(BUILT_IN)]
static LOG: Table = Table::of::<Log>();
#[linkme::distributed_slice(BUILT_IN)]
static SUMMARY: Table = Table::of::<Summary>();
#[linkme::distributed_slice(BUILT_IN)]
static NVTX: Table = Table::of::<Ranges<Nvtx>>();
#[linkme::distributed_slice(BUILT_IN)]
static ROCTX: Table = Table::of::<Ranges<Roctx>>();

#[linkme::distributed_slice(SOURCES)]
fn built_in() -> Vec<&'static dyn Plugin> {
    let mut plugins = vec![libomptarget::info_log()];
    Checker::get().inspect(|checker| checker.ask_about_unified_memory(libomptarget::requires_shared_memory));
    // SAFETY: this function is a source.
    plugins.extend(Checker::get().map(|checker| unsafe { checker.plugin() }));
    plugins
}

/// To be called after the runtime's own handlers for `fork` are registered.
pub(crate) fn on_load() {
    if let Some(checker) = Checker::get() {
        checker.follow_program();
    }
}

/// To be called when the process ends, before the front ends release what is still mapped.
pub(crate) fn on_exit() {
    let Some(checker) = Checker::get() else { return };
    checker.finish();
    if libomptarget::has_device_code() || checker::program_uses_openacc() || checker::program_uses_c_interface() {
        checker.note_device_code();
    }
}
