//! Parses one list item.

use super::text::{bracketed, word};
use super::types::{Item, Language};

/// `text` is compact. A Fortran common block, which stands for several items, is not understood.
pub(super) fn parse(text: &str, language: Language) -> Option<Item> {
    let (subscript, selectors): (_, &[&str]) = match language {
        Language::C => (['[', ']'], &[".", "->"]),
        Language::Fortran => (['(', ')'], &["%"]),
    };
    // As in `(*p)[0:n]`.
    let mut rest = if language == Language::C { text.trim_start_matches(['*', '(']) } else { text };
    let mut unclosed = text[..text.len() - rest.len()].matches('(').count();
    let mut path = String::new();
    let base_end = loop {
        let (name, after) = word(rest)?;
        path.push_str(name);
        rest = after;
        let mut base_end = text.len() - rest.len();
        loop {
            if let Some((_, after)) = bracketed(rest, subscript) {
                rest = after;
            } else if let Some(after) = rest.strip_prefix(')').filter(|_| unclosed > 0) {
                (rest, unclosed, base_end) = (after, unclosed - 1, text.len() - after.len());
            } else {
                break;
            }
        }
        if rest.is_empty() {
            break base_end;
        } else if let Some(after) = rest.strip_prefix("::").filter(|_| language == Language::C) {
            path.push_str("::");
            rest = after;
        } else {
            path.push('.');
            rest = selectors.iter().find_map(|selector| rest.strip_prefix(selector))?;
        }
    };
    if language == Language::Fortran {
        path.make_ascii_lowercase();
    }
    (unclosed == 0).then(|| Item { text: text.to_owned(), base: text[..base_end].to_owned(), path })
}

/// A name of two or more capitals and nothing else, such as `FIELDS`, may be a macro for any number of items.
pub(super) fn looks_like_macro(item: &Item) -> bool {
    let is_bare = item.text.chars().all(super::text::is_in_word);
    is_bare && !item.text.contains(char::is_lowercase) && item.text.matches(char::is_uppercase).count() > 1
}
