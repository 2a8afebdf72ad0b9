//! Decides whether kernels can run in the helper process of an isolated device.
//!
//! They need a second load there, whatever they declare, and can use nothing else of the program's.

use super::binary::{Binary, Role};
use super::obstacles::{Obstacle, refuse};
use super::second_load::check_loadable;
use super::setting::Wish;
use super::survey::{Process, Survey};
use crate::names;
use frontend::loader;
use frontend::snapshot::Ranges;
use frontend::sync::race_to_fill;
use host_process::shared_object::prepare_second_load;
use host_process::{on_large_stack, without_cancellation};
use liboffload::{DeviceKind, HostRange};
use std::rc::Rc;
use std::sync::{Once, OnceLock};

/// The starts of the names of routines that ask about, or change, the program's devices and mappings.
const HOST_ROUTINES: [&str; 6] = ["acc_", "accx_", "GOACC_", "omp_target_", "omp_get_mapped_ptr", "GOMP_target_"];
const DEVICE_ROUTINES: [&str; 2] = ["acc_on_device", "GOACC_get_"];

/// Mirrored variables are compared and copied at each call, which is too slow for more than this.
const MOST_MIRRORED_BYTES: usize = 16 << 20;

/// What an isolated device's declared variables are.
pub(super) enum Copies {
    Separate,
    /// Kept equal to the host's, because of this doubt.
    Mirrored(Obstacle),
}

enum Verdict {
    Isolated,
    Mirrored(String),
    NotIsolated(String),
}

/// The first call decides, so that all languages choose the same devices and share their data.
fn verdict() -> &'static Verdict {
    static VERDICT: OnceLock<Verdict> = OnceLock::new();
    let find = || match survey_process() {
        Ok(Copies::Separate) => Verdict::Isolated,
        Ok(Copies::Mirrored(doubt)) => Verdict::Mirrored(doubt.to_string()),
        Err(obstacle) => Verdict::NotIsolated(obstacle.to_string()),
    };
    race_to_fill(&VERDICT, || without_cancellation(|| on_large_stack(find).unwrap_or_else(find)), |_| {})
}

/// Why gcc's kernels in this process cannot run on isolated devices. `None` if they can, or if there are none.
pub fn why_not_isolated() -> Option<&'static str> {
    if let Verdict::NotIsolated(reason) = verdict() { Some(reason) } else { None }
}

/// Why isolated devices keep their declared variables equal to the host's, if they do.
pub fn why_mirrored() -> Option<&'static str> {
    if let Verdict::Mirrored(reason) = verdict() { Some(reason) } else { None }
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

fn survey_process() -> Result<Copies, Obstacle> {
    // The front ends report a bad setting.
    let wish = Wish::read().unwrap_or(Wish::Auto);
    if wish == Wish::Shared {
        return Err(Obstacle::Unwanted);
    }
    loader::finish_loading();
    let survey = Survey::of(loader::objects(), &Ranges::default(), Process::Helper);
    let copies = survey.check_isolation(wish)?;
    if survey.imports("fork") {
        return Err(Obstacle::Forks);
    }
    survey.objects_to_load().iter().try_for_each(|binary| {
        prepare_second_load(&binary.file).and_then(|_| check_loadable(binary)).map_err(|why| load_failure(binary, why))
    })?;
    Ok(copies)
}

pub(super) fn load_failure(binary: &Binary, reason: impl ToString) -> Obstacle {
    Obstacle::Load(binary.object.path().display().to_string(), reason.to_string())
}

impl Survey {
    pub(super) fn check_isolation(&self, wish: Wish) -> Result<Copies, Obstacle> {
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
            Wish::Auto => self.weigh_doubts(),
            Wish::Separate => Ok(Copies::Separate),
            Wish::Shared => Err(Obstacle::Unwanted),
        }
    }

    /// The declared variables that are no constants.
    pub(super) fn changeable_variables(&self) -> impl Iterator<Item = HostRange> {
        let role = |address| self.binaries.at(address).and_then(|binary| binary.role(address));
        self.declared.iter().filter(move |variable| role(variable.start()) == Some(Role::Variables))
    }

    fn weigh_doubts(&self) -> Result<Copies, Obstacle> {
        let with_advice = |doubt| Obstacle::Doubt(Box::new(doubt));
        let about_values = self.check_doubts_about_values().map_err(with_advice);
        match (about_values, self.check_all_are_found().map_err(with_advice)) {
            (Ok(()), Ok(())) => Ok(Copies::Separate),
            (Err(doubt), Ok(())) if self.can_mirror() => Ok(Copies::Mirrored(doubt)),
            (Err(doubt), _) | (_, Err(doubt)) => Err(doubt),
        }
    }

    /// Only OpenACC's calls keep mirrors up to date. A pointer in one would lead to the host's memory.
    fn can_mirror(&self) -> bool {
        let has_only_numbers = |binary: &Rc<Binary>| {
            let mut own = Ranges::default();
            self.changeable_variables().filter(|at| binary.object.holds(at.start())).for_each(|at| own.insert(at, ()));
            names::are_plain_data(&own)
        };
        self.earlier.is_empty()
            && !self.imports("GOMP_target_")
            && self.changeable_variables().map(HostRange::len).sum::<usize>() <= MOST_MIRRORED_BYTES
            && self.objects_to_load().iter().all(has_only_numbers)
    }
}
