//! Names devices, languages and activities for people.

use crate::devices;
use offload_trace::{Activity, HOST, Language};

pub use offload_words::printable;
pub(crate) use offload_words::{count, counted, rate, size, symbol, time};

/// The titles of the slices on a recording's own lane.
pub(crate) const PAUSED: &str = "paused";
pub(crate) const CUT: &str = "cut short";

/// Leaves out the middle of a text that would not fit beside others on a line, as a template's name does not. Each
/// caller in a path is a text of its own.
pub(crate) fn shortened(text: &str) -> String {
    Vec::from_iter(text.splitn(64, " < ").map(shortened_part)).join(" < ")
}

fn shortened_part(text: &str) -> String {
    const START: usize = 44;
    const END: usize = 35;
    let letters = Vec::from_iter(text.chars());
    match letters.len().checked_sub(START + END + 1) {
        None | Some(0) => text.to_owned(),
        Some(_) => letters[..START].iter().chain(&['…']).chain(&letters[letters.len() - END..]).collect(),
    }
}

/// A grid or block, such as "128", "32x4" or "?x4"; `None` if it is not known.
pub(crate) fn dimensions(sizes: [u32; 3]) -> Option<String> {
    let used = sizes.iter().rposition(|&size| size > 1).or(sizes.iter().position(|&size| size > 0)).unwrap_or(0) + 1;
    let text = |&size: &u32| if size == 0 { "?".to_owned() } else { size.to_string() };
    (sizes != [0; 3]).then(|| Vec::from_iter(sizes[..used].iter().map(text)).join("x"))
}

pub(crate) fn device(number: i32) -> String {
    match devices::split(number) {
        (number, Some(own)) => format!("{} device {number}", language(own)),
        (number @ 0.., _) => format!("device {number}"),
        (HOST, _) => "the host".to_owned(),
        _ => "an unknown device".to_owned(),
    }
}

pub(crate) fn language(language: Language) -> &'static str {
    match language {
        Language::OpenMp => "OpenMP",
        Language::OpenAcc => "OpenACC",
        Language::Core => "core",
    }
}

/// What comes before a construct's name.
pub(crate) fn sentinel(language: Language) -> &'static str {
    match language {
        Language::OpenMp => "omp",
        Language::OpenAcc => "acc",
        Language::Core => "core",
    }
}

pub(crate) fn activity(language: Language, activity: Activity) -> &'static str {
    match (activity, language) {
        (Activity::Initialize, _) => "initialize",
        (Activity::Finalize, _) => "finalize",
        (Activity::Shutdown, _) => "shutdown",
        (Activity::Load, _) => "load",
        (Activity::Unload, _) => "unload",
        (Activity::Compute, Language::OpenMp) => "target",
        (Activity::Compute, _) => "compute",
        (Activity::EnterData, _) => "enter data",
        (Activity::ExitData, _) => "exit data",
        (Activity::Update, _) => "update",
        (Activity::Wait, _) => "wait",
        (Activity::Allocate, _) => "allocate",
        (Activity::Free, _) => "free",
        (Activity::Upload, _) => "upload",
        (Activity::Download, _) => "download",
        (Activity::PeerCopy, _) => "peer copy",
        (Activity::Fill, _) => "fill",
        (Activity::Kernel, _) => "kernel",
        (Activity::Associate, Language::OpenAcc) => "create",
        (Activity::Associate, _) => "associate",
        (Activity::Disassociate, Language::OpenAcc) => "delete",
        (Activity::Disassociate, _) => "disassociate",
    }
}
