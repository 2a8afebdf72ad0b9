//! The driver's end. CUDA registers its exit handler in `cuInit`. HIP has static objects, some made by its constructors
//! and some at its first call, and is unusable once any has been destroyed.

use crate::call::IS_IN_CALLBACK;
use crate::settings::SETTINGS;
use crate::state::{STATE, State};
use crate::status::{DEINITIALIZED, Result, require};
use crate::{engine, log};
use serde_json::json;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Life {
    #[default]
    Unused,
    Running,
    Ended,
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    extern "C" fn end_hip() {
        if STATE.lock().life == Life::Running && !SETTINGS.is_cuda() {
            end();
        }
    }
    // SAFETY: the handler runs before the library is unloaded.
    unsafe { libc::atexit(end_hip) };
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
