//! The driver's end. Both have static objects that their constructors make, and nothing may use a driver once those are
//! destroyed. CUDA ends in an exit handler that `cuInit` registers, and from then on refuses calls. HIP makes more static
//! objects at its first call.

use crate::call::IS_IN_CALLBACK;
use crate::settings::SETTINGS;
use crate::state::{STATE, State};
use crate::status::{DEINITIALIZED, Result, die, require};
use crate::{engine, log};
use serde_json::json;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Life {
    #[default]
    Unused,
    Running,
    Ended,
    /// It was never started, and now cannot be.
    Destroyed,
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    extern "C" fn destroy() {
        let life = STATE.lock().life;
        match life {
            Life::Unused => STATE.lock().life = Life::Destroyed,
            Life::Running if IS_IN_CALLBACK.get() => {}
            Life::Running if SETTINGS.is_cuda() => {
                die("CUDA's static objects were destroyed before its exit handler ran")
            }
            Life::Running => end(),
            Life::Ended | Life::Destroyed => {}
        }
    }
    // SAFETY: the handler runs before the library is unloaded.
    unsafe { libc::atexit(destroy) };
}

impl State {
    pub(crate) fn check_life(&mut self, function: &str) -> Result {
        match self.life {
            Life::Unused if function == "cuInit" || !SETTINGS.is_cuda() => {
                self.life = Life::Running;
                // SAFETY: the library is never unloaded once it has been called.
                unsafe { libc::atexit(end) };
            }
            Life::Unused | Life::Running => {}
            Life::Destroyed => die(&format!("{function} was called after the driver's static objects were destroyed")),
            Life::Ended => {
                require!(SETTINGS.is_cuda(), DEINITIALIZED, "HIP's static objects have been destroyed");
                return Err(DEINITIALIZED.into());
            }
        }
        Ok(())
    }
}

extern "C" fn end() {
    if !IS_IN_CALLBACK.get() {
        let mut state = STATE.lock();
        engine::finish_at_exit(&mut state);
        state.life = Life::Ended;
        log::write(|| json!({"ended": true}));
    }
}
