//! Times on the command line.

use std::time::Duration;

/// A bare number is seconds.
pub(crate) fn parse(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    // To the library, `M` is months.
    let mut complete = text.to_lowercase();
    if complete.starts_with('.') {
        complete.insert(0, '0');
    }
    let time = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&complete).ok(),
    };
    time.ok_or_else(|| "give a time that is not negative, such as 2, 2s, 500ms or 1.5m".to_owned())
}
