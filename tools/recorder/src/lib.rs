//! The recorder: an ordinary OMPT and acc_prof tool, and a plugin for the C interface, that writes its events to a trace.
//!
//! It also hears the program's own NVTX and ROCTx ranges, and its requests to pause.
//!
//! It uses only those interfaces, and documented extensions where a runtime has them, so it works on any runtime.
//! It records events as they come, even wrong ones: checking them is the job of `offload verify`.
//!
//! Once a thread has seen a name or place, an event takes no lock, allocation or system call, unless transfers are hashed or
//! callers are recorded.

mod callers;
mod conditions;
mod control_tool;
mod downloads;
mod geometry;
mod hashes;
mod interposed;
mod lifetimes;
mod local;
mod ompt;
mod output;
mod pause;
mod plugin;
mod prof;
mod profile;
mod ranges;
mod recording;
mod settings;
mod symbols;
mod text;
mod thread;

use host_process::fork::Handlers;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = recording::finish;

extern "C" fn on_load() {
    frontend::tsan::prepare_this_library();
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("offload: internal error, which is a bug in the recorder: {panic}")
    }));
    settings::load();
    pause::load();
    if settings::wants_hashes() {
        lifetimes::load();
    }
    Handlers { in_child: Some(leave_parents_trace), ..Handlers::default() }.register();
}

/// The parent's trace is mapped in the child too, so the child must never write to it again.
extern "C" fn leave_parents_trace() {
    lifetimes::stop();
    thread::forget();
    recording::forget();
}
