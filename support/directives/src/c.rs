//! Finds the preprocessor's lines, and C's directives among them.

use super::clauses;
use super::item::looks_like_macro;
use super::text::{bracketed, word};
use super::types::{Directive, Language, Model};
use std::ops::RangeInclusive;

/// A line with its continuations, and without comments.
pub(super) struct Line {
    /// What follows the `#`. A `_Pragma` that is alone on its line is turned into `pragma`.
    pub(super) text: String,
    pub(super) numbers: RangeInclusive<u32>,
}

/// It may include lines that are commented out, which no call comes from.
pub(super) fn preprocessor_lines(source: &str) -> impl Iterator<Item = Line> {
    let mut lines = (1..).zip(source.lines());
    std::iter::from_fn(move || {
        loop {
            let (first, line) = lines.next()?;
            if !line.trim_start().starts_with('#') && !line.trim_start().starts_with("_Pragma") {
                continue;
            }
            let (text, last) = join((first, line), &mut lines)?;
            if let Some(text) = text.trim().strip_prefix('#').map(str::to_owned).or_else(|| pragma_operator(&text)) {
                return Some(Line { text, numbers: first..=last });
            }
        }
    })
}

/// Takes more lines after a backslash, and within a comment. Gives the number of the last.
fn join<'a>(first: (u32, &'a str), more: &mut impl Iterator<Item = (u32, &'a str)>) -> Option<(String, u32)> {
    let (mut lines, mut text, mut is_in_comment) = (std::iter::once(first).chain(more), String::new(), false);
    loop {
        let mut spliced = String::new();
        let last = loop {
            let (number, line) = lines.next()?;
            // gcc allows spaces after the backslash.
            let continued = line.trim_end().strip_suffix('\\');
            spliced.push_str(continued.unwrap_or(line));
            if continued.is_none() {
                break number;
            }
        };
        let (mut characters, mut is_in_string) = (spliced.chars().peekable(), false);
        while let Some(character) = characters.next() {
            match character {
                _ if is_in_comment => is_in_comment = character != '*' || characters.next_if_eq(&'/').is_none(),
                '/' if !is_in_string && characters.peek() == Some(&'/') => break,
                '/' if !is_in_string && characters.next_if_eq(&'*').is_some() => {
                    is_in_comment = true;
                    text.push(' ');
                }
                '\\' => text.extend([character].into_iter().chain(characters.next())),
                _ => {
                    is_in_string ^= character == '"';
                    text.push(character);
                }
            }
        }
        if !is_in_comment {
            return Some((text, last));
        }
    }
}

fn pragma_operator(text: &str) -> Option<String> {
    let (argument, rest) = bracketed(text.trim().strip_prefix("_Pragma")?.trim_start(), ['(', ')'])?;
    let pragma = argument.trim().strip_prefix('"')?.strip_suffix('"')?;
    rest.is_empty().then(|| format!("pragma {pragma}"))
}

/// `text` follows the word `pragma`.
pub(super) fn directive(text: &str, lines: RangeInclusive<u32>) -> Option<Directive> {
    let (sentinel, text) = word(text)?;
    let directive = clauses::parse(text, Model::from_sentinel(sentinel)?, Language::C, lines)?;
    let is_certain = !directive.items().any(|(_, item)| looks_like_macro(item));
    is_certain.then_some(directive)
}
