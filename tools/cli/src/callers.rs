//! The flags that choose which callers a report or an export shows.

use crate::pattern::{Case, Pattern, without_spaces};
use crate::terminal::warn;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use offload_analysis::Run;

#[derive(clap::Args)]
#[group(id = "shown_callers")]
pub(crate) struct Options {
    /// Tell rows apart by this many of the callers from `record --callers`; 0 merges them all [default: 3]
    #[arg(long, value_name = "DEPTH")]
    callers: Option<usize>,
    /// Skip the callers whose source file's path has this text, in which * stands for any; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = NonEmpty::new())]
    skip_file: Vec<String>,
    /// The same for the path of their library or executable
    #[arg(long, value_name = "PATTERN", value_parser = NonEmpty::new())]
    skip_library: Vec<String>,
    /// The same for their function's name, in upper or lower case
    #[arg(long, value_name = "PATTERN", value_parser = NonEmpty::new())]
    skip_function: Vec<String>,
}

impl Options {
    pub(crate) fn apply(&self, run: &mut Run) {
        let texts = [&self.skip_file, &self.skip_library, &self.skip_function];
        let is_asked_for = self.callers.is_some_and(|depth| depth > 0) || texts.iter().any(|texts| !texts.is_empty());
        if is_asked_for && !run.has_callers() {
            warn(&["the trace has no callers; record them with `offload record --callers`".to_owned()]);
        }
        let anywhere = |text: &String| Pattern::new(&format!("*{}*", text.trim().trim_start_matches("./")));
        let [files, libraries, functions] = texts.map(|texts| Vec::from_iter(texts.iter().map(anywhere)));
        run.show_callers(self.callers.unwrap_or(Run::SHOWN_CALLERS), move |frame| {
            let any =
                |patterns: &[Pattern], text, case| patterns.iter().any(|own| own.matches(&without_spaces(text), case));
            // Fortran's names are in lower case, however the source has them.
            any(&files, frame.file, Case::Matters)
                || any(&libraries, frame.library, Case::Matters)
                || any(&functions, frame.function, Case::Ignored)
        });
    }
}
