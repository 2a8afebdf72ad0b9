//! The shared library that programs load. It is one library so that all front ends share one core.

mod embedding;
mod labels;
mod loader_lock;
mod plugins;
mod thread_exit;

// No Rust code calls it, so this is what links its entry points in.
use libolcapi as _;

use frontend::wrap_cancellation_points as cancellation_points;
include!("../../support/frontend/src/cancel/points.rs");

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;

extern "C" fn on_load() {
    frontend::tsan::prepare_this_library();
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("offload: internal error, which is a bug in the runtime: {panic}")
    }));
    frontend::sync::guard_forks();
    embedding::install();
    plugins::on_load();
    gcc_abi::ptx::on_load();
    frontend::plugin::host::load_early();
    libomptarget::on_load();
}

extern "C" fn on_exit() {
    let _postponed = frontend::cancel::postpone();
    plugins::on_exit();
    libacctarget::on_exit();
    libomptarget::on_exit();
    frontend::plugin::host::finish();
}
