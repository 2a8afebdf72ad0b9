//! Whether an entry can be the one for a list item, going by where the item's variable is.

use super::frame::Frame;
use super::places::{Place, Shape};
use super::scope::Language;
use super::subjects::{Class, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    /// Nothing speaks against it.
    Maybe,
    /// It has the item's address. So has the entry of an alias.
    Yes,
}

/// How much of its variable a list item is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Whole,
    /// A section that starts at the first element, such as `a[:n]`.
    Start,
    /// Any other section.
    Section,
    /// It has several subscripts in C, and so may be reached through a pointer in its array, as `rows[i][:n]` may.
    Rows,
    /// It is reached through an element, as `cells[i].mass` is.
    Indirect,
    /// The variable of an implicit item, of which gcc may pass the whole or only a pointer's value.
    Implicit,
}

/// Where a place is in one call.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub(super) shape: Shape,
    pub(super) storage: Option<usize>,
    pub(super) target: Option<usize>,
}

impl Found {
    pub(super) fn new(place: &Place, frame: &Frame) -> Self {
        let [storage, target] = [&place.storage, &place.target].map(|recipe| frame.follow(recipe.as_ref()?));
        Self { shape: place.shape, storage, target }
    }

    pub(super) fn fit(self, form: Form, subject: &Subject, language: Language) -> Fit {
        if form == Form::Indirect || form == Form::Rows && !matches!(self.shape, Shape::Block(Some(_))) {
            return Fit::Maybe;
        }
        // An absent argument, or an array that is not allocated.
        if subject.item.address == 0 {
            return if self.target.or(self.storage).is_none_or(|data| data == 0) { Fit::Maybe } else { Fit::No };
        }
        let own = |bytes| fit_at(self.storage, bytes, form, subject);
        let target = || fit_at(self.target, None, form, subject);
        let size = subject.item.size;
        match self.shape {
            Shape::Scalar(bytes) if bytes.is_some_and(|bytes| bytes != size) && size != 0 => Fit::No,
            Shape::Scalar(bytes) => own(bytes).max(Fit::Maybe),
            Shape::Block(bytes) => own(bytes),
            Shape::Described => target(),
            Shape::Symbol(bytes) if self.target.is_none() => own(Some(bytes)),
            Shape::Symbol(bytes) => own(Some(bytes)).max(target()),
            Shape::Pointer if language == Language::Fortran || subject.class == Class::UseDevice => target(),
            // The pointer itself is the item, and gcc may pass a copy of it.
            Shape::Pointer if form == Form::Whole => match self.storage {
                _ if size != size_of::<usize>() => Fit::No,
                Some(storage) if storage == subject.item.address => Fit::Yes,
                _ => Fit::Maybe,
            },
            Shape::Pointer if form == Form::Implicit && self.storage == Some(subject.item.address) => Fit::Yes,
            Shape::Pointer => target(),
        }
    }
}

/// For data that starts at `start`, and has `bytes` if that is known.
fn fit_at(start: Option<usize>, bytes: Option<usize>, form: Form, subject: &Subject) -> Fit {
    let (address, size) = (subject.item.address, subject.item.size);
    let is_whole = matches!(form, Form::Whole | Form::Implicit);
    // Some kinds of entry have no size, and a struct's is its number of members.
    let has_size = size != 0 && !matches!(subject.class, Class::Struct | Class::DevicePointer | Class::UseDevice);
    if is_whole && has_size && bytes.is_some_and(|bytes| bytes != size) {
        return Fit::No;
    }
    let Some(start) = start else { return Fit::Maybe };
    if is_whole || form == Form::Start {
        return if address == start { Fit::Yes } else { Fit::No };
    }
    match (address.checked_sub(start), bytes) {
        _ if subject.base == Some(start) => Fit::Yes,
        (Some(offset), Some(bytes)) if offset < bytes => Fit::Yes,
        (Some(_), None) => Fit::Maybe,
        // An empty section may start anywhere.
        _ if size == 0 || form == Form::Rows => Fit::Maybe,
        _ => Fit::No,
    }
}
