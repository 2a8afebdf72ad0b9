//! Works out the names at one site.

use super::by_value::Search;
use super::frame::Frame;
use super::kernel::Kernel;
use super::naming::Naming;
use super::places::Places;
use super::scope::{Language, Scope};
use super::text::{Sort, Text};
use super::{Operands, merged};
use crate::directive;
use crate::source::Site;
use frontend::debug_info;
use liboffload::Label;
use std::borrow::Cow;
use std::collections::BTreeSet;

pub(super) enum Resolved {
    /// An entry stands for the same list item in every call.
    Fixed(Vec<Label>),
    ByValue(Search),
}

/// What the source says of a call.
enum Reading {
    Certain(Text),
    /// It is from one of these directives each time.
    OneOf(Vec<Text>),
    Unknown,
}

impl Reading {
    fn new(scope: &Scope<'_>, Site { return_address, .. }: Site, sort: Sort) -> Self {
        let Some(text) = Text::of_call(return_address).filter(|text| text.sort == sort) else { return Self::Unknown };
        match merged::rivals(scope, return_address, &text) {
            Some(rivals) if rivals.is_empty() => Self::Certain(text),
            Some(rivals) => Self::OneOf([vec![text], rivals].concat()),
            None => Self::Unknown,
        }
    }
}

impl Resolved {
    pub(super) const NOTHING: Self = Self::Fixed(Vec::new());

    #[cold]
    pub(super) fn new(site: Site, operands: Operands<'_>) -> Self {
        // Debug information is read on another stack.
        let (frame, position) = (Frame::of(site), site.position());
        let resolved = debug_info::with_unit_at(site.return_address - 1, |unit, pc, bias| {
            Scope::at(unit, pc, bias, position).map(|scope| Self::in_scope(&scope, &frame, site, operands))
        });
        resolved.flatten().unwrap_or(Self::NOTHING)
    }

    fn in_scope(scope: &Scope<'_>, frame: &Frame, site: Site, operands: Operands<'_>) -> Self {
        let (places, language, entries) =
            (Places::new(scope, site.return_address - 1), scope.language(), operands.entries());
        let new_naming = || Naming::new(&entries, &places, frame, language);
        let candidates = match operands {
            Operands::Compute(_, address) => {
                let items = match Reading::new(scope, site, Sort::Compute) {
                    Reading::Certain(text) => text.items,
                    Reading::OneOf(_) | Reading::Unknown => Vec::new(),
                };
                let kernel = Kernel::at(address).unwrap_or_default();
                let mut naming = new_naming();
                naming.name_for_kernel(&kernel, &entries, &items);
                return Self::Fixed(naming.labels);
            }
            Operands::Data(_, sort) => match Reading::new(scope, site, sort) {
                Reading::Certain(text) => {
                    let mut naming = new_naming();
                    if naming.pair_in_order(&text.items, scope).is_some() {
                        return Self::Fixed(naming.labels);
                    }
                    places.all()
                }
                Reading::OneOf(texts) => {
                    let paths = BTreeSet::from_iter(texts.iter().flat_map(|text| &text.items).map(|item| &item.path));
                    let listed = paths.into_iter().flat_map(|path| places.named(path)).collect();
                    return Self::ByValue(Search::new(listed, language, None));
                }
                Reading::Unknown => places.all(),
            },
            Operands::Routine { .. } | Operands::Unnamed => places.all(),
        };
        let syntax = if language == Language::C { directive::Language::C } else { directive::Language::Fortran };
        Self::ByValue(Search::new(candidates, language, directive::words_of_call(site.return_address, syntax)))
    }

    pub(super) fn labels(&'static self, site: Site, operands: Operands<'_>) -> Cow<'static, [Label]> {
        match self {
            Self::Fixed(labels) => Cow::Borrowed(labels),
            Self::ByValue(search) if search.is_worthwhile() => Cow::Owned(search.labels(site, &operands.entries())),
            Self::ByValue(_) => Cow::Borrowed(&[]),
        }
    }
}
