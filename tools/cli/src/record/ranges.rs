//! What `offload record` does for the program's own ranges.

use crate::libdir;
use crate::terminal::warn;
use offload_analysis::printable;
use offload_trace::{Trace, is_being_written};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const NVTX_TOOL: &str = "NVTX_INJECTION64_PATH";

/// Makes the program's calls of NVTX, ROCTx and `omp_control_tool` reach the recorder in `folder`.
pub(super) fn listen(command: &mut Command, folder: &Path) {
    let is_foreign = |tool: &PathBuf| tool.file_name().is_some_and(|name| name != libdir::RECORDER);
    match env::var_os(NVTX_TOOL).map(PathBuf::from).filter(is_foreign) {
        Some(tool) => warn(&[format!(
            "NVTX ranges are not recorded, since {NVTX_TOOL} sends them to {}; unset it to record them",
            printable(&tool.to_string_lossy())
        )]),
        None => _ = command.env(NVTX_TOOL, folder.join(libdir::RECORDER)),
    }
    // It comes before a ROCTx that the user preloads.
    put_first(command, "LD_PRELOAD", folder.join(libdir::INTERPOSER).into());
    put_first(command, "ASAN_OPTIONS", "verify_asan_link_order=0".into());
}

fn put_first(command: &mut Command, variable: &str, mut list: OsString) {
    let own = command.get_envs().find_map(|(name, value)| value.filter(|_| name == variable)).map(OsString::from);
    if let Some(rest) = own.or_else(|| env::var_os(variable)).filter(|rest| !rest.is_empty()) {
        list.extend([":".into(), rest]);
    }
    command.env(variable, list);
}

/// A process starts its trace at its first range, before it can know whether it will offload. This deletes the traces of
/// those that did not, unless no other of their rank did, and gives the others their names. Returns what is left.
pub(super) fn drop_bystanders(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    // Its rank, and whether it has events.
    let describe = |path: &PathBuf| {
        let trace = Trace::open(path).ok().filter(|trace| !trace.status().has_gaps() && !is_being_written(path))?;
        let has_events = trace.events().ok()?.next().is_some();
        Some((trace.process().rank, has_events))
    };
    if paths.len() == 1 {
        return paths;
    }
    let kinds = Vec::from_iter(paths.iter().map(describe));
    let mut heirs = std::collections::BTreeMap::new();
    for (index, kind) in kinds.iter().enumerate() {
        if let Some((rank, true)) = kind {
            heirs.entry(*rank).or_insert(index);
        }
    }
    let mut left = Vec::from_iter(paths.iter().cloned().map(Some));
    for (index, kind) in kinds.iter().enumerate() {
        let Some(&heir) = kind.filter(|(_, has_events)| !has_events).and_then(|(rank, _)| heirs.get(&rank)) else {
            continue;
        };
        // The plainest name is the shortest.
        let is_plainer = |own: &&PathBuf| paths[index].as_os_str().len() < own.as_os_str().len();
        match left[heir].as_ref().filter(is_plainer) {
            Some(own) if fs::rename(own, &paths[index]).is_ok() => left[heir] = left[index].take(),
            _ if fs::remove_file(&paths[index]).is_ok() => left[index] = None,
            _ => {}
        }
    }
    left.into_iter().flatten().collect()
}
