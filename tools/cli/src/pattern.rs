//! A text, in which `*` stands for any text. Shell globs will not do, since sections have brackets.

/// The parts between the wildcards, without white space. There is at least one.
#[derive(Clone)]
pub(crate) struct Pattern(Vec<String>);

#[derive(Clone, Copy)]
pub(crate) enum Case {
    Matters,
    Ignored,
}

/// What a backslash takes the meaning from.
const SPECIAL: [char; 5] = ['*', '#', '"', '\'', '\\'];

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        let (mut parts, mut part) = (Vec::new(), String::new());
        let mut letters = text.chars().filter(|letter| !letter.is_whitespace()).peekable();
        while let Some(letter) = letters.next() {
            match letter {
                '*' => parts.push(std::mem::take(&mut part)),
                // Any other backslash is from a path that was typed on Windows.
                '\\' => part.push(letters.next_if(|next| SPECIAL.contains(next)).unwrap_or('/')),
                _ => part.push(letter),
            }
        }
        parts.push(part);
        Self(parts)
    }

    /// `text` must be [`without_spaces`].
    pub(crate) fn matches(&self, text: &str, case: Case) -> bool {
        match case {
            Case::Matters => matches(&self.0, text),
            Case::Ignored => matches(
                &Vec::from_iter(self.0.iter().map(|part| part.to_ascii_lowercase())),
                &text.to_ascii_lowercase(),
            ),
        }
    }
}

fn matches(parts: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = parts else { return parts == [text] };
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.iter().try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// Compilers space an expression in their own ways.
pub(crate) fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The pattern that matches only `text`.
pub(crate) fn escape(text: &str) -> String {
    text.chars().flat_map(|letter| SPECIAL.contains(&letter).then_some('\\').into_iter().chain([letter])).collect()
}
