//! Words and brackets.

pub(super) fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// The name that `text` starts with after any spaces, and the rest.
pub(super) fn word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find(|character| !is_in_word(character)).unwrap_or(text.len()));
    word.starts_with(|first: char| !first.is_numeric()).then_some((word, rest))
}

/// The characters that are in no brackets, with their offsets. The outermost brackets are among them.
pub(super) fn outermost(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_isize;
    text.char_indices().filter(move |(_, character)| {
        let before = depth;
        depth += isize::from(matches!(character, '(' | '[' | '{')) - isize::from(matches!(character, ')' | ']' | '}'));
        before.min(depth) == 0
    })
}

/// What is between the brackets that `text` starts with, and what follows them.
pub(super) fn bracketed(text: &str, [open, close]: [char; 2]) -> Option<(&str, &str)> {
    let (end, _) = text.starts_with(open).then(|| outermost(text).nth(1))?.filter(|&(_, last)| last == close)?;
    Some((&text[1..end], &text[end + 1..]))
}

/// Splits at the `separators` that are in no brackets. They must be ASCII.
pub(super) fn split<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    let ends = outermost(text).filter(|(_, character)| separators.contains(character)).map(|(offset, _)| offset);
    let mut start = 0;
    ends.chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// Keeps a space only between two words.
pub(super) fn compact(text: &str) -> String {
    let mut compact = String::new();
    for part in text.split_whitespace() {
        if compact.ends_with(is_in_word) && part.starts_with(is_in_word) {
            compact.push(' ');
        }
        compact.push_str(part);
    }
    compact
}
