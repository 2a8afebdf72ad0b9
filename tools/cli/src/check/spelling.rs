//! Reads names that people type, and says which one they may have meant.

use checker::{Kind, Severity};

pub(super) fn kind(text: &str) -> Result<Kind, String> {
    choose(text, "kind", &Vec::from_iter(Kind::all().map(|kind| (kind.name(), kind))))
}

/// Case does not matter, and an underscore or a space can stand for a hyphen.
pub(super) fn choose<T: Copy>(text: &str, noun: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let typed = Vec::from_iter(text.split_whitespace()).join("-").to_lowercase().replace('_', "-");
    let distances = choices.iter().map(|&(name, value)| (strsim::damerau_levenshtein(&typed, name), name, value));
    let advice = match distances.min_by_key(|&(distance, ..)| distance) {
        Some((0, _, value)) => return Ok(value),
        Some((distance, name, _)) if distance <= name.len() / 2 => format!("did you mean '{name}'?"),
        _ => format!("choose from {}", Vec::from_iter(choices.iter().map(|&(name, _)| name)).join(", ")),
    };
    Err(format!("'{}' is no {noun}; {advice}", text.trim()))
}

pub(super) fn severity(text: &str) -> Result<Severity, String> {
    choose(text, "severity", &[Severity::Error, Severity::Warning].map(|severity| (severity.name(), severity)))
}
