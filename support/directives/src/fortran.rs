//! Finds Fortran's directives, in free and in fixed form.
//!
//! Flags decide the form and the length of a line, and are not known here. So both forms' continuations are followed, and
//! a directive with text beyond column 72 counts only if there is just one way to read it.

use super::clauses;
use super::item::looks_like_macro;
use super::types::{Directive, Language, Model};

/// What a file's name says of its form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Free,
    PerhapsFixed,
}

/// Whether a file can have macros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Preprocessed {
    No,
    Perhaps,
}

const SENTINEL_COLUMNS: usize = "!$acc".len();
const FIXED_COLUMNS: usize = 72;

/// The lines of one directive.
struct Group {
    model: Model,
    first: u32,
    last: u32,
    whole: String,
    /// As it is in fixed form with the default length of a line.
    cut: String,
    /// Whether `cut` lacks no more than the numbers of punched cards.
    has_only_numbers_cut: bool,
    ends_in_ampersand: bool,
    is_certain: bool,
}

pub(super) fn directives(source: &str, form: Form, preprocessed: Preprocessed) -> impl Iterator<Item = Directive> {
    let (mut groups, mut last_preprocessor_line) = (Vec::<Group>::new(), 0);
    // The index of each model's last group.
    let mut latest = [None; 2];
    for (number, line) in (1..).zip(source.lines()) {
        if line.trim_start().starts_with('#') {
            last_preprocessor_line = number;
        }
        let Some((model, text)) = after_sentinel(line) else { continue };
        let is_expected = groups.last().is_some_and(|group| group.ends_in_ampersand);
        let has_mark = text.starts_with(|sixth: char| !sixth.is_whitespace() && sixth != '0');
        if !is_expected && !has_mark {
            latest[model as usize] = Some(groups.len());
            groups.push(Group::new(model, number));
        }
        // With both models' lines mixed, flags decide which of them are comments.
        let is_mixed = groups.last().is_some_and(|group| group.model != model);
        if let Some(own) = latest[model as usize].filter(|_| is_mixed) {
            groups[own].is_certain = false;
        }
        let Some(group) = groups.last_mut() else { continue };
        // Fixed form's mark must be in column 6.
        let may_be_fixed = form == Form::PerhapsFixed && line.len() - text.len() == SENTINEL_COLUMNS;
        group.is_certain &= !is_mixed && group.last > last_preprocessor_line;
        group.is_certain &= is_expected || !has_mark || may_be_fixed;
        group.add(number, text, if may_be_fixed { Form::PerhapsFixed } else { Form::Free });
    }
    groups.into_iter().filter_map(move |group| group.parse(preprocessed))
}

fn after_sentinel(line: &str) -> Option<(Model, &str)> {
    let rest = line.strip_prefix(['c', 'C', '*']).or_else(|| line.trim_start().strip_prefix('!'))?;
    let (word, text) = rest.strip_prefix('$')?.split_at_checked(3)?;
    Some((Model::from_sentinel(&word.to_ascii_lowercase())?, text))
}

impl Group {
    fn new(model: Model, first: u32) -> Self {
        let (whole, cut) = Default::default();
        Self {
            model,
            first,
            last: first,
            whole,
            cut,
            has_only_numbers_cut: true,
            ends_in_ampersand: false,
            is_certain: true,
        }
    }

    /// `text` follows the sentinel.
    fn add(&mut self, number: u32, text: &str, form: Form) {
        let resumed = text.trim_start().strip_prefix('&').filter(|_| self.ends_in_ampersand);
        let after_mark = text.get(1..).filter(|_| form == Form::PerhapsFixed);
        let rest = resumed.or(after_mark).unwrap_or(text);
        let room = (FIXED_COLUMNS - SENTINEL_COLUMNS).saturating_sub(text.len() - rest.len());
        let code = rest.split_once('!').map_or(rest, |(code, _)| code).trim_end();
        let continued = code.strip_suffix('&');
        let code = continued.unwrap_or(code);
        let (kept, beyond) = code.split_at_checked(room).filter(|_| form == Form::PerhapsFixed).unwrap_or((code, ""));
        // An ampersand on both sides may split a word.
        let gap = if resumed.is_some() { "" } else { " " };
        self.whole.extend([gap, code]);
        self.cut.extend([gap, kept]);
        self.has_only_numbers_cut &= beyond.trim().bytes().all(|byte| byte.is_ascii_digit());
        (self.last, self.ends_in_ampersand) = (number, continued.is_some());
    }

    fn parse(self, preprocessed: Preprocessed) -> Option<Directive> {
        if !self.is_certain || self.ends_in_ampersand {
            return None;
        }
        let parse = |text| clauses::parse(text, self.model, Language::Fortran, self.first..=self.last);
        let directive = match (parse(&self.whole), parse(&self.cut)) {
            (Some(whole), Some(cut)) => (whole == cut).then_some(whole)?,
            (Some(whole), None) => whole,
            (None, cut) => cut.filter(|_| self.has_only_numbers_cut)?,
        };
        // Where everything is in capitals, they are no sign of a macro.
        let may_have_macro = preprocessed == Preprocessed::Perhaps
            && self.whole.trim_start().starts_with(char::is_lowercase)
            && directive.items().any(|(_, item)| looks_like_macro(item));
        (!may_have_macro).then_some(directive)
    }
}
