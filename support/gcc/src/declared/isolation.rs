//! Decides whether kernels can run in the helper process of an isolated device.
//!
//! They need a second load there, whatever they declare, and can use nothing else of the program's.

use super::binary::Binary;
use super::obstacles::{Obstacle, refuse};
use super::second_load::check_loadable;
use super::setting::Wish;
use super::survey::{Process, Survey};
use frontend::loader;
use frontend::snapshot::Ranges;
use frontend::sync::race_to_fill;
use host_process::shared_object::prepare_second_load;
use host_process::{on_large_stack, without_cancellation};
use liboffload::DeviceKind;
use std::sync::{Once, OnceLock};

/// The starts of the names of routines that ask about, or change, the program's devices and mappings.
const HOST_ROUTINES: [&str; 6] = ["acc_", "accx_", "GOACC_", "omp_target_", "omp_get_mapped_ptr", "GOMP_target_"];
const DEVICE_ROUTINES: [&str; 2] = ["acc_on_device", "GOACC_get_"];

/// Why gcc's kernels in this process cannot run on isolated devices. `None` if they can, or if there are none.
///
/// The first call decides, so that all languages choose the same devices and share their data.
pub fn why_not_isolated() -> Option<&'static str> {
    static REASON: OnceLock<Option<String>> = OnceLock::new();
    let find = || find_obstacle().err().map(|obstacle| obstacle.to_string());
    race_to_fill(&REASON, || without_cancellation(|| on_large_stack(find).unwrap_or_else(find)), |_| {}).as_deref()
}

/// For a user who has asked for isolated devices. If CPU devices must take their place, a warning says why, once.
pub fn isolated_or_cpu() -> DeviceKind {
    static WARNING: Once = Once::new();
    let Some(reason) = why_not_isolated() else { return DeviceKind::Isolated };
    WARNING.call_once(|| {
        frontend::line(format_args!(
            "warning: gcc's kernels run on CPU devices and not on isolated ones, since {reason}"
        ));
    });
    DeviceKind::Cpu
}

fn find_obstacle() -> Result<(), Obstacle> {
    // The front ends report a bad setting.
    let wish = Wish::read().unwrap_or(Wish::Auto);
    if wish == Wish::Shared {
        return Err(Obstacle::Unwanted);
    }
    loader::finish_loading();
    let survey = Survey::of(loader::objects(), &Ranges::default(), Process::Helper);
    survey.check_isolation(wish)?;
    survey.objects_to_load().iter().try_for_each(|binary| {
        prepare_second_load(&binary.file).and_then(|_| check_loadable(binary)).map_err(|why| load_failure(binary, why))
    })
}

pub(super) fn load_failure(binary: &Binary, reason: impl ToString) -> Obstacle {
    Obstacle::Load(binary.object.path().display().to_string(), reason.to_string())
}

impl Survey {
    pub(super) fn check_isolation(&self, wish: Wish) -> Result<(), Obstacle> {
        if self.imports("accx_begin_graph") {
            return Err(Obstacle::Graphs);
        }
        if let Some(binary) = self.objects_to_load().iter().find(|binary| binary.has_fixed_address()) {
            return Err(Obstacle::FixedAddress(binary.object.path().display().to_string()));
        }
        // It has no imports to show for itself, but replaces `malloc`.
        if !self.subjects.is_empty() && ["liblsan.", "libasan.", "libtsan."].into_iter().any(loader::has_library) {
            return Err(Obstacle::Sanitizer);
        }
        self.check_soundness()?;
        refuse(self.reach.thread_local_user, |address| Obstacle::ThreadLocal(self.binaries.describe(address)))?;
        let is_among = |starts: &[&str], name: &str| starts.iter().any(|start| name.starts_with(start));
        let needs_host = |name: &&String| is_among(&HOST_ROUTINES, name) && !is_among(&DEVICE_ROUTINES, name);
        if let Some(name) = self.reach.imports.iter().find(needs_host) {
            return Err(Obstacle::HostRoutine(name.clone()));
        }
        match wish {
            Wish::Auto => self.check_doubts().map_err(|doubt| Obstacle::Doubt(Box::new(doubt))),
            Wish::Separate => Ok(()),
            Wish::Shared => Err(Obstacle::Unwanted),
        }
    }
}
