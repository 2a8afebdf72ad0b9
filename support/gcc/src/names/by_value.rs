//! Names for a routine's data, and for a directive's if its text is of no use: the one variable that leads to the data.
//!
//! What the call really names may be an expression, which leads elsewhere the next time. So each call is looked at.

use super::fit::Found;
use super::frame::Frame;
use super::name;
use super::pairing::only;
use super::places::{Place, Shape};
use super::recipe::{Recipe, Root, Step};
use super::scope::{Language, Role};
use super::subjects::{self, Class, Subject};
use crate::map::MapEntry;
use crate::source::Site;
use liboffload::Label;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};

/// After this many calls in a row without a name, a site is left alone.
const PATIENCE: u32 = 16;

pub(super) struct Search {
    places: Vec<Place>,
    language: Language,
    /// Those of the call in the source, if that can be read.
    words: Option<BTreeSet<String>>,
    failures: AtomicU32,
}

impl Search {
    pub(super) fn new(places: Vec<Place>, language: Language, words: Option<BTreeSet<String>>) -> Self {
        Self { places, language, words, failures: AtomicU32::new(0) }
    }

    /// A pointer that is dead, or not yet set, may lead to the data by chance. A static array is its data in any case.
    fn is_in_call(&self, place: &Place) -> bool {
        let is_static =
            |storage: &Recipe| matches!(storage.root, Root::Address(_)) && !storage.steps.contains(&Step::Load);
        if place.target.is_none() && place.storage.as_ref().is_some_and(is_static) {
            return true;
        }
        let variable = place.name.strip_prefix("this->").unwrap_or(&place.name).split(['.', '-', '%']).next();
        self.words.as_ref().zip(variable).is_none_or(|(words, variable)| words.contains(variable))
    }

    pub(super) fn is_worthwhile(&self) -> bool {
        self.failures.load(Ordering::Relaxed) < PATIENCE
    }

    pub(super) fn labels(&self, site: Site, entries: &[MapEntry]) -> Vec<Label> {
        let frame = Frame::of(site);
        let found = Vec::from_iter(self.places.iter().map(|place| (place, Found::new(place, &frame))));
        let (mut labels, mut has_any) = (vec![Label::NONE; entries.len()], false);
        for subject in subjects::find(entries, self.language, &frame) {
            if let Some(place) = place_of(&subject, &found, self.language).filter(|place| self.is_in_call(place)) {
                // A container of libstdc++ is known by its own name, and not by that of its private pointer.
                let name =
                    ["._M_", "->_M_"].iter().fold(&*place.name, |name, mark| name.split(mark).next().unwrap_or(name));
                labels[subject.entries].fill(name::label(name, place.declared_at.as_deref()));
                has_any = true;
            }
        }
        let failures = if has_any { 0 } else { self.failures.load(Ordering::Relaxed) + 1 };
        self.failures.store(failures, Ordering::Relaxed);
        labels
    }
}

fn place_of<'a>(subject: &Subject, all: &[(&'a Place, Found)], language: Language) -> Option<&'a Place> {
    let matches =
        Vec::from_iter(all.iter().filter(|(_, found)| leads_to(*found, subject, language)).map(|&(place, _)| place));
    // A struct and its first member are not aliases, and nor are a declaration and its definition.
    let is_repeated = |&(index, place): &(usize, &&Place)| {
        let is_inside = |outer: &&Place| {
            let member = place.name.strip_prefix(&outer.name).filter(|_| outer.storage == place.storage);
            member.is_some_and(|member| member.is_empty() || member.starts_with(['.', '%']) && place.target.is_none())
        };
        matches[..index].iter().any(is_inside)
    };
    let (_, &place) = only(matches.iter().enumerate().filter(|found| !is_repeated(found)))?;
    // The call may name an alias that the optimiser has not kept. An array is still the data's owner, unless it is passed on.
    let is_owner = place.shape != Shape::Pointer && place.role != Role::Parameter;
    let may_be_alias = |&(other, _): &(&Place, Found)| {
        let is_lost = match other.shape {
            Shape::Pointer | Shape::Described => other.target.is_none(),
            Shape::Block(_) => other.role == Role::Parameter && other.storage.is_none(),
            Shape::Scalar(_) | Shape::Symbol(_) => false,
        };
        is_lost && (!is_owner || place.role == Role::Outer && other.role == Role::Parameter)
    };
    (!all.iter().any(may_be_alias)).then_some(place)
}

fn leads_to(found: Found, subject: &Subject, language: Language) -> bool {
    let (address, size) = (subject.item.address, subject.item.size);
    let is_part = |bytes: usize| {
        found
            .storage
            .and_then(|start| address.checked_sub(start))
            .is_some_and(|offset| offset < bytes && size <= bytes - offset)
    };
    // In C, gcc also gives `rows` as the base of `rows[i][:n]`.
    let base = subject.base.filter(|_| language == Language::Fortran);
    let is_target = found.target.is_some_and(|target| target == address || Some(target) == base);
    let is_own = found.storage == Some(address);
    address != 0
        && subject.class != Class::Struct
        && match found.shape {
            Shape::Scalar(bytes) => is_own && bytes == Some(size),
            Shape::Block(Some(bytes)) => is_part(bytes),
            Shape::Block(None) => is_own,
            Shape::Pointer => is_target || is_own && size == size_of::<usize>(),
            Shape::Described => is_target,
            Shape::Symbol(bytes) => is_target || is_part(bytes),
        }
}
