//! The device calls a launcher in place of a flang kernel. These are both sides of that call.

use super::league::{Request, Work};
use super::output;
use crate::call::Call;
use crate::device::{TeamKernel, ThreadLimit};
use crate::host;
use crate::invocation::Mode;
use host_process::arch;
use liboffload::isolated::Watcher;
use liboffload::{DeviceKind, Geometry, Queue, Result};
use smallvec::SmallVec;
use std::mem::transmute;

/// The launcher's first words. The kernel's arguments follow.
#[repr(C)]
struct Header {
    kernel: usize,
    /// 0 if the image prints nothing.
    flush: usize,
    request: Request,
}

type HeaderWords = [usize; size_of::<Header>() / size_of::<usize>()];

/// What a `target` construct says about its teams.
pub(crate) struct Launch {
    pub(crate) geometry: Geometry,
    /// Of the loop that the teams share; 0 if there is none, or it is not known.
    pub(crate) iterations: u64,
    pub(crate) mode: Mode,
}

impl Launch {
    /// # Safety
    /// The kernel must be sound to run with these arguments on the queue's device.
    #[inline(never)]
    pub(crate) unsafe fn submit(
        self,
        call: &Call,
        queue: &Queue,
        per_team: &TeamKernel,
        arguments: &[usize],
        watcher: Option<&mut Watcher<'_>>,
    ) -> Result<()> {
        let header =
            Header { kernel: per_team.address, flush: per_team.flush.unwrap_or(0), request: self.request(per_team) };
        let (launcher, listener) = (&per_team.launcher, call.listener());
        let wants_threads = per_team.is_parallel_loop || header.request.teams != 1;
        // SAFETY: the header is integers with no padding, and the caller vouches for what the launcher does with it.
        unsafe {
            let mut words = SmallVec::<[usize; 128]>::from_slice(&transmute::<Header, HeaderWords>(header));
            words.extend_from_slice(arguments);
            match watcher {
                Some(watcher) => queue.launch_watched(launcher, self.geometry, &words, watcher, listener),
                None if wants_threads && self.is_on_helper_thread(queue) => {
                    let own_thread = call.device().queue_with_thread(call.lease())?;
                    own_thread.try_wait_for(&queue.record())?;
                    own_thread.launch(launcher, self.geometry, &words, listener)?;
                    queue.try_wait_for(&own_thread.record())
                }
                None => queue.launch(launcher, self.geometry, &words, listener),
            }
        }
    }

    /// libomp runs target tasks in a team of its own. A parallel region there would get one thread, and a league leaves
    /// state in libomp's threads that breaks their later reductions.
    fn is_on_helper_thread(&self, queue: &Queue) -> bool {
        self.mode == Mode::Deferred && queue.device().kind() == DeviceKind::Cpu && host::if_in_team().is_some()
    }

    fn request(&self, per_team: &TeamKernel) -> Request {
        let work = match (per_team.is_parallel_loop, self.iterations) {
            (true, _) => Work::InThreads,
            (false, 0) => Work::Unknown,
            (false, _) => Work::InTeams,
        };
        let teams = self.geometry.groups[0];
        // Before OpenMP 5.1, the launch lacks a combined construct's `thread_limit`. One thread is within any limit.
        let threads = match (self.geometry.threads[0], per_team.thread_limit) {
            (0, ThreadLimit::Constant(limit)) => limit,
            (0, ThreadLimit::Variable) if teams != 1 => 1,
            (threads, ThreadLimit::Constant(limit)) => threads.min(limit),
            (threads, _) => threads,
        };
        Request { teams, threads, iterations: self.iterations, work, visibility: per_team.visibility }
    }
}

/// # Safety
/// The words must be those of [`Launch::submit`].
pub(super) unsafe extern "C" fn launcher(words: *const usize, count: usize) {
    // SAFETY: the caller vouches for the words, and a kernel is made to be run by several teams at once.
    unsafe {
        let (&header, arguments) =
            frontend::abi::slice(words, count).split_first_chunk().expect("a launch has its header");
        let header = transmute::<HeaderWords, Header>(header);
        let kernel = || arch::call(header.kernel, arguments.as_ptr(), arguments.len());
        let run_teams = || header.request.run(&kernel);
        if header.flush == 0 { run_teams() } else { output::flush_after(header.flush, run_teams) }
    }
}
