//! Pairs a data directive's entries with the list items in its text.

use super::fit::Fit;
use super::naming::Naming;
use super::pairing::{Fits, Subjects};
use super::scope::{Language, Scope};
use super::subjects::Class;
use super::text::Item;
use std::collections::BTreeSet;

impl Naming<'_, '_> {
    /// Each item has an entry. `None` if the entries contradict the text.
    pub(super) fn pair_in_order(&mut self, items: &[Item], scope: &Scope<'_>) -> Option<()> {
        let places = Vec::from_iter(items.iter().map(|item| self.places.named(&item.path)));
        let mut fits = Fits(items.iter().zip(&places).map(|(item, places)| self.fits_of_item(item, places)).collect());
        // gcc sorts members, and what shares a variable. Other items of one kind keep their order, or in C reverse it.
        let bases = BTreeSet::from_iter(items.iter().map(|item| &item.path[0]));
        let is_plain = |index: usize| {
            items[index].path.len() == 1 && places[index].iter().all(|place| place.name == items[index].path[0])
        };
        let has_known_order = bases.len() == items.len()
            && is_known_compiler(scope)
            && self.subjects.iter().all(|subject| subject.class != Class::Empty);
        let mut groups = Vec::<(Class, Vec<usize>)>::new();
        for (index, item) in items.iter().enumerate().filter(|_| has_known_order) {
            match groups.iter_mut().find(|(class, _)| *class == item.class) {
                Some((_, group)) => group.push(index),
                None => groups.push((item.class, vec![index])),
            }
        }
        for (class, mut group) in groups {
            let subjects =
                Vec::from_iter((0..self.subjects.len()).filter(|&index| self.subjects[index].class == class));
            let is_uniform = group.iter().all(|&index| is_plain(index) && items[index].kind == items[group[0]].kind);
            if self.language == Language::C {
                group.reverse();
            }
            for (&item, &subject) in group.iter().zip(&subjects).filter(|_| is_uniform && group.len() == subjects.len())
            {
                (fits.0[item][subject] != Fit::No).then(|| fits.settle(item, subject))?;
            }
        }
        let listed = self.subjects.iter().filter(|subject| subject.class != Class::Struct).count();
        let pairs = fits.solve(if listed == items.len() { Subjects::AllListed } else { Subjects::SomeImplicit })?;
        for ((item, places), subject) in items.iter().zip(&places).zip(pairs) {
            self.give_text(subject, item, places);
        }
        self.name_structs(items);
        Some(())
    }
}

/// Whether the order of its entries has been tested.
fn is_known_compiler(scope: &Scope<'_>) -> bool {
    let major = |producer: &str| producer.strip_prefix("GNU ")?.split(' ').nth(1)?.split('.').next()?.parse().ok();
    scope.producers().all(|producer| matches!(major(producer), Some(12..=16_u32)))
}
