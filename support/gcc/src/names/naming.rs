//! The names that one call's entries have got so far.

use super::fit::{Fit, Form, Found};
use super::frame::Frame;
use super::name;
use super::pairing::only;
use super::places::{Place, Places, Shape};
use super::scope::Language;
use super::subjects::{self, Class, Subject};
use super::text::Item;
use crate::map::MapEntry;
use liboffload::Label;
use std::collections::BTreeSet;

pub(super) struct Naming<'a, 'd> {
    pub(super) places: &'a Places<'a, 'd>,
    frame: &'a Frame,
    pub(super) language: Language,
    pub(super) subjects: Vec<Subject>,
    /// One for each entry.
    pub(super) labels: Vec<Label>,
}

impl<'a, 'd> Naming<'a, 'd> {
    pub(super) fn new(entries: &[MapEntry], places: &'a Places<'a, 'd>, frame: &'a Frame, language: Language) -> Self {
        let subjects = subjects::find(entries, language, frame);
        Self { places, frame, language, subjects, labels: vec![Label::NONE; entries.len()] }
    }

    /// For each subject, its best fit with any of the places.
    pub(super) fn fits(&self, places: &[Place], form: Form) -> Vec<Fit> {
        let found = Vec::from_iter(places.iter().map(|place| Found::new(place, self.frame)));
        let best = |subject| found.iter().map(|found| found.fit(form, subject, self.language)).max();
        self.subjects.iter().map(|subject| best(subject).unwrap_or(Fit::No)).collect()
    }

    pub(super) fn fits_of_item(&self, item: &Item, places: &[Place]) -> Vec<Fit> {
        // An item that debug information lacks still takes up an entry.
        let mut fits =
            if places.is_empty() { vec![Fit::Maybe; self.subjects.len()] } else { self.fits(places, item.form) };
        for (fit, _) in fits.iter_mut().zip(&self.subjects).filter(|(_, subject)| !item.may_have(subject.class)) {
            *fit = Fit::No;
        }
        fits
    }

    pub(super) fn give(&mut self, subject: usize, text: &str, places: &[Place]) {
        let declarations = BTreeSet::from_iter(places.iter().map(|place| place.declared_at.as_deref()));
        let (declared_at, entries) = (only(declarations).flatten(), self.subjects[subject].entries.clone());
        // A descriptor or pointer is the variable's, whatever the section.
        self.labels[entries.clone()].fill(name::label(places.first().map_or(text, |place| &place.name), declared_at));
        self.labels[entries.start] = name::label(text, declared_at);
    }

    /// An item without a variable gets no name, since the text may not be what was compiled.
    pub(super) fn give_text(&mut self, subject: Option<usize>, item: &Item, places: &[Place]) {
        if let Some(subject) = subject.filter(|_| !places.is_empty()) {
            self.give(subject, &item.text, places);
        }
    }

    /// The entry that stands before a struct's members gets the struct's name.
    pub(super) fn name_structs(&mut self, items: &[Item]) {
        let paths =
            BTreeSet::from_iter(items.iter().flat_map(|item| (1..item.path.len()).map(|end| &item.path[..end])));
        let outer = Vec::from_iter(paths.into_iter().flat_map(|path| self.places.named(path)));
        for index in 0..self.subjects.len() {
            let Subject { class, item, .. } = self.subjects[index];
            let is_it = |place: &&Place| {
                let found = Found::new(place, self.frame);
                (if found.shape == Shape::Pointer { found.target } else { found.storage }) == Some(item.address)
            };
            if let Some(place) = only(outer.iter().filter(|_| class == Class::Struct).filter(is_it)) {
                self.give(index, &place.name, std::slice::from_ref(place));
            }
        }
    }
}
