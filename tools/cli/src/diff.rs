//! `offload diff`.

use crate::inspect::{Part, ROWS};
use crate::terminal::{message, print, warn, with_progress};
use crate::times;
use anyhow::{Context, Result, bail, ensure};
use offload_analysis::report::Report;
use offload_analysis::report::diff::{Criteria, Diff, List, Measure};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// How long each row took
    Time,
    /// How much it copied, which noise does not change
    Bytes,
    /// How often it ran, which noise does not change
    Calls,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rows {
    Totals,
    Ranges,
    Kernels,
    Variables,
    Constructs,
}

impl Rows {
    fn list(&self) -> List {
        match self {
            Self::Totals => List::Totals,
            Self::Ranges => List::Ranges,
            Self::Kernels => List::Kernels,
            Self::Variables => List::Variables,
            Self::Constructs => List::Constructs,
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The earlier run's trace; those of its other ranks and children are found beside it
    before: PathBuf,
    /// The later run's trace
    after: PathBuf,
    /// Exit with status 1 if the run, or any row, has grown by more than this, such as 10%
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// What to compare
    #[arg(long, value_name = "MEASURE", default_value = "time", ignore_case = true)]
    by: By,
    /// Show and judge only these kinds of row
    #[arg(long, value_name = "KINDS", value_delimiter = ',', ignore_case = true)]
    only: Vec<Rows>,
    /// Ignore smaller differences of time, such as 20ms [default: a hundredth of the earlier run's time]
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    min_time: Option<Duration>,
    #[command(flatten)]
    part: Part,
    /// Print every row, as JSON
    #[arg(long)]
    json: bool,
    /// Print every row, not only the 10 of each kind that differ most
    #[arg(long)]
    all: bool,
}

fn percent(text: &str) -> Result<f64> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .context("it must be 0 or more percent, such as 10 or 2.5%")
}

impl Options {
    fn reports(&self) -> Result<[Report; 2]> {
        let open = |trace| self.part.open(std::slice::from_ref(trace));
        let mut runs = [open(&self.before)?, open(&self.after)?];
        if runs[0].has_callers() != runs[1].has_callers() {
            warn(&["only one run was recorded with --callers, so rows are compared without them".to_owned()]);
            runs.iter_mut().for_each(|run| run.show_callers(0, |_| false));
        }
        let [before, after] = runs.each_mut().map(|run| with_progress(run, Report::of));
        Ok([before?, after?])
    }

    pub(crate) fn execute(&self) -> Result<ExitCode> {
        let mut criteria = Criteria::default();
        criteria.measure = match self.by {
            By::Time => Measure::Time,
            By::Bytes => Measure::Bytes,
            By::Calls => Measure::Calls,
        };
        ensure!(self.min_time.is_none() || criteria.measure == Measure::Time, "--min-time is only for --by time");
        (criteria.percent, criteria.min_time) = (self.threshold.unwrap_or(criteria.percent), self.min_time);
        let [before, after] = self.reports()?;
        let mut diff = Diff::of(&before, &after, criteria);
        if !self.only.is_empty() {
            diff = diff.only(&Vec::from_iter(self.only.iter().map(Rows::list)));
        }
        print(&if self.json { diff.json() } else { diff.text(if self.all { usize::MAX } else { ROWS }) })?;
        warn(diff.warnings());
        match (self.threshold, diff.doubt(), diff.regressions()) {
            (None, ..) | (_, None, 0) => Ok(ExitCode::SUCCESS),
            (_, Some(doubt), _) => bail!("the threshold cannot be judged, since {doubt}"),
            (_, None, count) => {
                let rows = if count == 1 { "1 row has".to_owned() } else { format!("{count} rows have") };
                message(&format!("{rows} grown by {}", diff.criteria()));
                Ok(ExitCode::FAILURE)
            }
        }
    }
}
