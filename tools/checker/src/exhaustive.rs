//! The kernels that the user wants followed without limit.

use crate::budget::Thoroughness;
use crate::checker::Checker;
use crate::settings;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

struct Choice {
    text: String,
    has_matched: AtomicBool,
}

fn choices() -> &'static [Choice] {
    static CHOICES: OnceLock<Vec<Choice>> = OnceLock::new();
    let read = || {
        let list = std::env::var_os(settings::EXHAUSTIVE).unwrap_or_default().to_string_lossy().into_owned();
        let entries = list.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        entries.map(|text| Choice { text: text.to_owned(), has_matched: AtomicBool::new(false) }).collect()
    };
    frontend::sync::race_to_fill(&CHOICES, read, |_| {}).as_slice()
}

fn file_and_line(place: &str) -> (&Path, Option<u32>) {
    let split = place.rsplit_once(':').and_then(|(file, line)| Some((file, Some(line.parse().ok()?))));
    let (file, line) = split.unwrap_or((place, None));
    (Path::new(file.trim_start_matches("./")), line)
}

/// A site has the path that the compiler was given, which may be longer or shorter than the user's.
fn matches(choice: &str, site: &str) -> bool {
    let ((wanted, wanted_line), (file, line)) = (file_and_line(choice), file_and_line(site));
    let is_same_file = file.ends_with(wanted) || wanted.is_absolute() && wanted.ends_with(file);
    choice == "all" || is_same_file && wanted_line.is_none_or(|_| wanted_line == line)
}

/// That covers the host's code too.
pub(crate) fn is_for_all() -> bool {
    choices().iter().any(|choice| choice.text == "all")
}

pub(crate) fn thoroughness_at(site: &str) -> Thoroughness {
    let mut thoroughness = Thoroughness::Budgeted;
    for choice in choices().iter().filter(|choice| matches(&choice.text, site)) {
        choice.has_matched.store(true, Ordering::Relaxed);
        thoroughness = Thoroughness::Exhaustive;
    }
    thoroughness
}

impl Checker {
    /// When a process that has offloaded ends.
    pub(crate) fn note_unmatched_choices(&self) {
        for Choice { text, .. } in choices().iter().filter(|choice| !choice.has_matched.load(Ordering::Relaxed)) {
            self.note(&format!(
                "--exhaustive={text} matched no kernel that a process ran on an isolated device; give the file and line of the construct, and build with -g"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_choice_is_whole_parts_of_the_path_and_the_whole_line() {
        for choice in ["all", "flux.c", "./src/flux.c:12", "/home/me/src/flux.c"] {
            assert!(matches(choice, "src/flux.c:12"), "{choice}");
        }
        for choice in ["lux.c", "flux.c:1", "flux.c:120", "lib/flux.c", "flux.c:x"] {
            assert!(!matches(choice, "src/flux.c:12"), "{choice}");
        }
    }
}
