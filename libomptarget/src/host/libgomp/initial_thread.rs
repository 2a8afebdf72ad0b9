//! Runs a region on the calling thread, as the initial thread of a device.
//!
//! libgomp's own way is right everywhere: it sets all of the thread's state aside. But then each region starts and ends
//! its own worker threads. So where nothing could tell the difference, only the settings are exchanged.

use super::place::{Place, Whereabouts};
use super::symbols::{Gomp, Provider};
use super::{fork, sharing};
use crate::host::{self, HostRuntime};
use crate::invocation::Mode;
use frontend::sync::race_to_fill;
use std::ffi::{c_int, c_uint, c_void};
use std::num::NonZeroU32;
use std::sync::OnceLock;

/// The settings of a task that a program can change.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Settings {
    threads: c_int,
    dynamic: c_int,
    schedule: (c_uint, c_int),
    active_levels: c_int,
    allocator: usize,
}

/// What an initial thread starts with.
struct Fresh {
    settings: Settings,
    default_device: c_int,
    thread_limit: c_int,
}

impl Gomp {
    /// Calls `region` once, at `place`. Nothing that it sets is seen afterwards.
    #[inline]
    pub(crate) fn run_region(&self, place: Place, thread_limit: Option<NonZeroU32>, region: &mut dyn FnMut()) {
        let fresh = self.fresh();
        match self.provider {
            Provider::Libgomp { teams: Some(teams), .. } if self.is_initial(fresh) && sharing::is_harmless() => {
                // The start of a `teams` construct is the only way to set the limit, and resets the number of teams.
                teams(1, 1, thread_limit.map_or(0, NonZeroU32::get), true);
                self.with_settings(fresh, place, region);
                teams(1, 1, if fresh.thread_limit == c_int::MAX { c_uint::MAX } else { fresh.thread_limit as _ }, true);
                fork::note_shared_workers();
            }
            _ => self.run_region_apart(place, thread_limit, region),
        }
    }

    /// The same, with none of this thread's state or workers.
    pub(crate) fn run_region_apart(&self, place: Place, thread_limit: Option<NonZeroU32>, region: &mut dyn FnMut()) {
        let fresh = self.fresh();
        match self.provider {
            Provider::Libgomp { .. } => self.run_set_aside(thread_limit, &mut || {
                self.set_whereabouts(Whereabouts { place, default_device: fresh.default_device });
                region();
            }),
            Provider::Libomp { .. } => {
                self.run_in_libomp(thread_limit, &mut || self.with_settings(fresh, place, region))
            }
        }
    }

    /// Whether the calling task is like the first one of an initial thread, but for its settings.
    #[inline]
    fn is_initial(&self, fresh: &Fresh) -> bool {
        (self.get_level)() == 0
            && (self.in_final)() == 0
            && (self.get_num_teams)() == 1
            && (self.get_thread_limit)() == fresh.thread_limit
    }

    #[inline]
    fn with_settings(&self, fresh: &Fresh, place: Place, region: &mut dyn FnMut()) {
        let (settings, whereabouts) = (self.settings(), (self.get_default_device)());
        self.change_settings(settings, fresh.settings);
        self.set_whereabouts(Whereabouts { place, default_device: fresh.default_device });
        region();
        self.change_settings(self.settings(), settings);
        (self.set_default_device)(whereabouts);
    }

    /// Has libgomp run `work` as a region that falls back to the host.
    fn run_set_aside(&self, thread_limit: Option<NonZeroU32>, mut work: &mut dyn FnMut()) {
        unsafe extern "C" fn call(work: *const usize) {
            // SAFETY: libgomp passes on the address that it is given below.
            unsafe { call_closure(work.cast_mut().cast()) };
        }
        const HOST: c_int = -2;
        const THREAD_LIMIT: isize = 2 << 8;
        let Provider::Libgomp { target, .. } = self.provider else { unreachable!("only libgomp is asked for this") };
        let arguments = [THREAD_LIMIT | (thread_limit.map_or(0, NonZeroU32::get) as isize) << 16, 0];
        // SAFETY: with no list items, libgomp reads no array but the arguments, which end with a 0.
        unsafe { target(HOST, call, 0, (&raw mut work).cast(), 0, 0, 0, 0, arguments.as_ptr()) };
    }

    /// libomp cannot set a thread's state aside, so a region gets a team of its own there, as clang's do.
    fn run_in_libomp(&self, thread_limit: Option<NonZeroU32>, mut work: &mut dyn FnMut()) {
        match (&self.provider, thread_limit, host::if_in_team()) {
            // SAFETY: the body gets the data that it expects, and has ended when the call returns.
            (Provider::Libomp { host_teams }, Some(limit), _) => unsafe {
                host_teams(call_closure, (&raw mut work).cast(), 1, limit.get(), 0);
            },
            (_, _, Some(libomp)) => HostRuntime::run_alone(libomp, Mode::Blocking, work),
            _ => work(),
        }
    }

    #[inline]
    fn fresh(&self) -> &'static Fresh {
        static FRESH: OnceLock<Fresh> = OnceLock::new();
        let read = || Fresh {
            settings: self.settings(),
            default_device: self.whereabouts().default_device,
            thread_limit: (self.get_thread_limit)(),
        };
        let find_out = || {
            let mut fresh = None;
            if self.is_libomp() {
                // A new thread has them. It could not start libomp, if this one holds the loader's lock.
                (self.get_max_threads)();
                on_new_thread(&mut || fresh = Some(read()));
            } else {
                self.run_set_aside(None, &mut || fresh = Some(read()));
            }
            fresh.unwrap_or_else(read)
        };
        race_to_fill(&FRESH, find_out, |_| {})
    }

    #[inline]
    fn settings(&self) -> Settings {
        let mut schedule = (0, 0);
        (self.get_schedule)(&mut schedule.0, &mut schedule.1);
        Settings {
            threads: (self.get_max_threads)(),
            dynamic: (self.get_dynamic)(),
            schedule,
            active_levels: (self.get_max_active_levels)(),
            allocator: self.default_allocator.map_or(0, |(get, _)| get()),
        }
    }

    #[inline]
    fn change_settings(&self, from: Settings, to: Settings) {
        if from == to {
            return;
        }
        (self.set_num_threads)(to.threads);
        (self.set_dynamic)(to.dynamic);
        (self.set_schedule)(to.schedule.0, to.schedule.1);
        (self.set_max_active_levels)(to.active_levels);
        if let Some((_, set)) = self.default_allocator {
            set(to.allocator);
        }
    }
}

/// Does nothing if there can be no further thread. One of Rust's would need the loader's lock, which the caller may hold.
fn on_new_thread(mut work: &mut dyn FnMut()) {
    extern "C" fn start(work: *mut c_void) -> *mut c_void {
        // SAFETY: it is the address that is passed below.
        unsafe { call_closure(work) };
        std::ptr::null_mut()
    }
    let mut thread = 0;
    // SAFETY: the thread has ended before `work` is used again.
    unsafe {
        if libc::pthread_create(&raw mut thread, std::ptr::null(), start, (&raw mut work).cast()) == 0 {
            libc::pthread_join(thread, std::ptr::null_mut());
        }
    }
}

/// # Safety
/// `work` must be the address of a `&mut dyn FnMut()` that nothing else uses meanwhile.
unsafe extern "C" fn call_closure(work: *mut c_void) {
    // SAFETY: the caller vouches for it.
    unsafe { (*work.cast::<&mut dyn FnMut()>())() };
}
