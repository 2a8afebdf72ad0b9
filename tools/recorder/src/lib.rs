//! The recorder: an ordinary OMPT and acc_prof tool that writes what it hears to a trace.
//!
//! It uses only those interfaces, and documented extensions where a runtime has them, so it works on any runtime.
//! It writes down what it is told even if that is wrong, since judging it is for `offload verify`.
//!
//! Once a thread has met a name or place, an event takes no lock, allocation or system call, unless transfers are hashed.

mod hashes;
mod local;
mod ompt;
mod prof;
mod profile;
mod recording;
mod symbols;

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
    hashes::read_setting();
    Handlers { in_child: Some(leave_parents_trace), ..Handlers::default() }.register();
}

/// The parent's trace is mapped in the child too, so the child must never write to it again.
extern "C" fn leave_parents_trace() {
    local::forget();
    recording::forget();
}

/// Whether the user has asked for anything to be recorded.
fn is_wanted() -> bool {
    recording::path_in(offload_trace::family::VARIABLE).or_else(profile::path).is_some()
}
