//! Brings together the findings of ranks that each run under their own `offload check`.
//!
//! Each leaves its JSON in a folder of the job's, and the last to do so reports for all. The others wait until it has,
//! since a launcher kills the job as soon as one rank fails. They wait only for a while, and then report for themselves.

use super::summary::Job;
use offload_analysis::output::{drafts, folder_of, is_stream};
use offload_trace::Rank;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

/// How long a rank waits for the others to end.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The rank that makes this file reports for all.
const CLAIM: &str = "claim";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The job of which this process is a rank.
pub(super) fn own_job() -> Option<Job> {
    let rank = Rank::from_environment()?;
    let value = |name| env::var(name).ok();
    // Open MPI 4 soon uses a namespace again, but has a random key too.
    let of_pmix =
        || Some(value("PMIX_NAMESPACE")? + &value("OMPI_MCA_orte_precondition_transports").unwrap_or_default());
    let of_slurm = || Some(format!("{}.{}", value("SLURM_JOB_ID")?, value("SLURM_STEP_ID")?));
    let ids = [of_pmix(), value("FLUX_JOB_ID"), value("PALS_APID"), of_slurm()];
    // Without the job's size, no rank can tell that all have come.
    let id = ids.into_iter().flatten().next().filter(|_| rank.count > 0).map(|text| super::digest(text.as_bytes()));
    Some(Job { id, size: rank.count, ranks: [rank.number].into_iter().collect() })
}

/// From now on a launcher's request to end only cuts the waiting short, so that no findings are lost to it.
pub(super) fn outlast_interruptions() {
    extern "C" fn note(_: libc::c_int) {
        IS_INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGTERM, libc::SIGINT] {
        // SAFETY: the handler has the type that is asked for. The program inherits no handler, but does inherit ignoring.
        unsafe {
            if libc::signal(signal, note as *const () as usize) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

pub(super) enum Role {
    /// This rank is to report for all.
    Reporter(Gathered),
    /// Another rank has reported for all.
    Relieved,
    /// The others did not come in time.
    Alone,
}

/// The files of all ranks. Dropping it deletes them, and so lets the other ranks end.
pub(super) struct Gathered {
    folder: PathBuf,
    pub(super) files: Vec<PathBuf>,
}

impl Drop for Gathered {
    fn drop(&mut self) {
        // In one step, since the job may go on to its next check.
        let spent = self.folder.with_added_extension("spent");
        _ = fs::remove_dir_all(if fs::rename(&self.folder, &spent).is_ok() { &spent } else { &self.folder });
    }
}

/// The folder goes beside the first of `outputs` that is a file, where all nodes are likely to see it.
pub(super) fn join<'a>(
    job: &Job,
    mut outputs: impl Iterator<Item = &'a PathBuf>,
    json: &str,
    patience: Duration,
) -> io::Result<Role> {
    let (Some(id), Some(rank)) = (&job.id, job.ranks.0.first()) else { return Ok(Role::Alone) };
    let parent = outputs.find(|path| !is_stream(path)).map_or_else(env::temp_dir, |path| folder_of(path).to_owned());
    let folder = parent.join(format!(".offload-check-{id}"));
    match fs::DirBuilder::new().mode(0o700).create(&folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let file_of = |rank: u32| folder.join(rank.to_string());
    let mut draft = drafts(0o600).tempfile_in(&folder)?;
    if folder.symlink_metadata()?.uid() != draft.as_file().metadata()?.uid() {
        return Err(io::Error::other(format!("{} is another user's", folder.display())));
    }
    draft.write_all(json.as_bytes())?;
    draft.persist_noclobber(file_of(*rank))?;

    let start = Instant::now();
    let mut arrived = 0;
    loop {
        if !file_of(*rank).exists() {
            return Ok(Role::Relieved);
        }
        while arrived < job.size && file_of(arrived).exists() {
            arrived += 1;
        }
        if arrived == job.size && fs::File::create_new(folder.join(CLAIM)).is_ok() {
            let files = (0..job.size).map(file_of).collect();
            return Ok(Role::Reporter(Gathered { folder, files }));
        }
        // The reporter has a while of its own.
        let limit = if arrived == job.size { patience + PATIENCE } else { patience };
        if start.elapsed() >= limit || IS_INTERRUPTED.load(Ordering::Relaxed) {
            return Ok(Role::Alone);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
