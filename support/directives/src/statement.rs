//! The words of the statement or directive that a line belongs to. It errs towards taking in too many lines.

use super::types::Language;
use std::collections::BTreeSet;

/// Fortran's words are in lower case. `line` counts from 1.
pub(super) fn words(lines: &[String], line: u32, language: Language) -> Option<BTreeSet<String>> {
    let own = (line as usize).checked_sub(1).filter(|&own| own < lines.len())?;
    let continues = |index: usize| {
        let (text, next) = (lines[index].trim(), lines.get(index + 1).map_or("", String::as_str));
        match language {
            Language::C if text.starts_with('#') || index > 0 && lines[index - 1].ends_with('\\') => {
                text.ends_with('\\')
            }
            Language::C => !text.is_empty() && !text.contains([';', '{', '}']),
            Language::Fortran => text.contains('&') || is_fixed_form_continuation(next),
        }
    };
    let before = (0..own).rev().take_while(|&index| continues(index)).count();
    let after = (own..lines.len() - 1).take_while(|&index| continues(index)).count();
    let text = lines[own - before..=own + after].join(" ");
    let text = if language == Language::Fortran { text.to_lowercase() } else { text };
    Some(text.split(|letter: char| !letter.is_alphanumeric() && !"_$".contains(letter)).map(str::to_owned).collect())
}

fn is_fixed_form_continuation(line: &str) -> bool {
    let has_mark = line.as_bytes().get(5).is_some_and(|mark| !b" 0".contains(mark));
    has_mark && (line.starts_with("     ") || line.as_bytes()[1] == b'$')
}

#[cfg(test)]
mod tests {
    use super::{Language, words};

    fn found(text: &str, line: u32, language: Language) -> String {
        let lines = Vec::from_iter(text.lines().map(str::to_owned));
        String::from_iter(words(&lines, line, language).unwrap().into_iter().filter(|word| word.len() == 1))
    }

    #[test]
    fn a_statement_has_its_continuations_and_not_its_neighbours() {
        assert_eq!(found("free(a);\nupload(b,\n  c->d);\nfree(e);", 2, Language::C), "bcd");
        assert_eq!(found("free(a);\n#pragma acc copy(b) \\\n  copy(c)\n{ free(d); }", 2, Language::C), "bc");
        assert_eq!(found("a = 10\ncall up(B, &\n c)\nd = 10", 3, Language::Fortran), "bc");
        assert_eq!(found("      a = 10\n      call up(b,\n     +  c)\n      d = 10", 3, Language::Fortran), "bc");
    }
}
