//! `--delay`, `--duration` and `--paused`.

use crate::times;
use offload_trace::family;
use std::process::Command;
use std::time::{Duration, SystemTime};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Window {
    /// Start recording this long after the program starts, such as 2, 500ms or 1.5m
    #[arg(long, value_name = "TIME", value_parser = times::parse, allow_hyphen_values = true)]
    delay: Option<Duration>,
    /// Stop recording this long after it has started; the program runs on
    #[arg(long, value_name = "TIME", value_parser = parse_duration, allow_hyphen_values = true)]
    duration: Option<Duration>,
    /// Record nothing until the program calls omp_control_tool or roctxProfilerResume
    #[arg(long)]
    paused: bool,
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    Some(times::parse(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "nothing would be recorded".to_owned())
}

fn nanoseconds(time: Duration) -> String {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX).to_string()
}

impl Window {
    /// To be called just before the program starts.
    pub(super) fn apply(&self, command: &mut Command) {
        if self.delay.or(self.duration).is_some() {
            // By the calendar, since a launcher may start processes on other machines.
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            command.env(family::FROM_VARIABLE, nanoseconds(now.saturating_add(self.delay.unwrap_or_default())));
        }
        command.envs(self.duration.map(|duration| (family::DURATION_VARIABLE, nanoseconds(duration))));
        command.envs(self.paused.then_some((family::PAUSED_VARIABLE, "1")));
    }

    /// Why a run that lasted for `elapsed`, and had a pause, has no kernel or copy.
    pub(super) fn why_nothing_recorded(&self, elapsed: Duration, was_resumed: bool) -> String {
        let time = |time: Duration| offload_words::time(time.as_nanos().try_into().unwrap_or(u64::MAX));
        match (self.delay, self.duration) {
            (Some(delay), _) if elapsed < delay => {
                format!("the program ended after {}, before the --delay of {} was over", time(elapsed), time(delay))
            }
            _ if self.paused && !was_resumed => {
                "the recording was paused throughout; with --paused, the program must call omp_control_tool or \
                 roctxProfilerResume to start it"
                    .to_owned()
            }
            (None, None) => "the recording was paused, and none began outside the pauses".to_owned(),
            _ => "none began in the time that --delay and --duration chose, unless the program had paused".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        let cases = [("2", 2000), ("0.25", 250), (" 2s", 2000), ("2 sec", 2000), ("500ms", 500), ("500MS", 500)];
        let more = [("1.5m", 90_000), ("1M", 60_000), ("1m30s", 90_000), (".5s", 500), ("1h", 3_600_000), ("0", 0)];
        for (text, milliseconds) in cases.into_iter().chain(more) {
            assert_eq!(times::parse(text), Ok(Duration::from_millis(milliseconds)), "{text}");
        }
        for text in ["", "-1", "-1s", "soon", "nan", "inf", "2 parsecs"] {
            assert!(times::parse(text).is_err(), "{text}");
        }
    }
}
