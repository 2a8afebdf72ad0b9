//! Names a compute construct's entries. gcc adds items for the variables that the kernel uses, and may drop others.

use super::fit::{Fit, Form};
use super::kernel::Kernel;
use super::naming::Naming;
use super::pairing::{Fits, Subjects, only};
use super::places::{Place, Shape};
use super::scope::Language;
use super::subjects::{Class, Subject};
use super::text::Item;
use crate::map::{MapEntry, MapKind};
use std::collections::BTreeSet;

impl<'a> Naming<'a, '_> {
    /// `items` are those in the text, if it is known.
    pub(super) fn name_for_kernel(&mut self, kernel: &'a Kernel, entries: &[MapEntry], items: &[Item]) {
        let variables = self.variables(kernel, entries, items);
        for (subject, name) in variables.iter().enumerate().filter_map(|(subject, name)| Some((subject, (*name)?))) {
            self.give(subject, name, &self.places.named(&[name.to_owned()]));
        }
        let places = Vec::from_iter(items.iter().map(|item| self.places.named(&item.path)));
        let rows =
            items.iter().zip(&places).filter_map(|pair| Some((pair, self.row(pair.0, pair.1, kernel, &variables)?)));
        let (paired, rows): (Vec<_>, _) = rows.unzip();
        let Some(pairs) = Fits(rows).solve(Subjects::SomeImplicit) else { return };
        for ((item, places), subject) in paired.into_iter().zip(pairs) {
            self.give_text(subject, item, places);
        }
        self.name_structs(items);
    }

    /// For each subject, the variable that the kernel has it as.
    fn variables(&self, kernel: &'a Kernel, entries: &[MapEntry], items: &[Item]) -> Vec<Option<&'a str>> {
        let by_slot = |subject: &Subject| {
            only(BTreeSet::from_iter(subject.entries.clone().filter_map(|index| kernel.slot(index))))
        };
        let known = |subject| by_slot(subject).or_else(|| self.module_variable(subject, entries));
        let mut variables = Vec::from_iter(self.subjects.iter().map(known));
        let others = Vec::from_iter(kernel.variables.iter().filter(|name| !variables.contains(&Some(name))));
        let fits_of = |&name: &&String| self.fits(&self.places.named(std::slice::from_ref(name)), Form::Implicit);
        let fits = Vec::from_iter(others.iter().map(fits_of));
        let is_listed = |name: &str| items.iter().any(|item| item.path == [name]);
        for (name, own) in others.iter().zip(&fits).filter(|(name, _)| !is_listed(name)) {
            let subject = only((0..own.len()).filter(|&subject| own[subject] == Fit::Yes));
            let is_alone = |&subject: &usize| fits.iter().filter(|other| other[subject] == Fit::Yes).count() == 1;
            if let Some(subject) = subject.filter(is_alone) {
                variables[subject].get_or_insert(name);
            }
        }
        variables
    }

    /// A kernel's debug information lacks the variables of other files' modules. A dummy argument that stands for one
    /// would have an entry for its own pointer.
    fn module_variable(&self, subject: &Subject, entries: &[MapEntry]) -> Option<&'a str> {
        let own = match entries[subject.entries.clone()] {
            _ if self.language != Language::Fortran || subject.class == Class::Struct => return None,
            [variable] => variable,
            [_, descriptor, _] if MapKind::decode(descriptor.code) == Some(MapKind::Descriptor) => descriptor,
            _ => return None,
        };
        self.places.of_module_at(own.item.address, own.item.size)
    }

    /// The item's fit with each subject. `None` if it is not sure to have one.
    fn row(&self, item: &Item, places: &[Place], kernel: &Kernel, variables: &[Option<&str>]) -> Option<Vec<Fit>> {
        let mut row = self.fits_of_item(item, places);
        let is_own = |variable: &Option<&str>| variable.is_some_and(|name| item.path == [name]);
        // gcc passes copies of scalars and pointers, and changes their kinds. Only a slot or an address tells them apart.
        let may_be_copy = places.iter().any(|place| {
            matches!(place.shape, Shape::Scalar(_)) || place.shape == Shape::Pointer && item.form == Form::Whole
        });
        let has_slot = variables.iter().any(is_own);
        let may_be_dropped = !item.is_always_passed && !has_slot && !kernel.variables.contains(&item.path[0]);
        let needs_address = may_be_copy || may_be_dropped || places.is_empty();
        for (fit, variable) in row.iter_mut().zip(variables) {
            if !is_own(variable) && (has_slot || variable.is_some() || needs_address && *fit == Fit::Maybe) {
                *fit = Fit::No;
            }
        }
        (!needs_address || row.contains(&Fit::Yes)).then_some(row)
    }
}
