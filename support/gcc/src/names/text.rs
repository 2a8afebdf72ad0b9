//! The list items that a directive's text has, as far as each gets an entry in gcc's arrays.

use super::fit::Form;
use super::subjects::Class;
use crate::directive::{self, Clause, Directive, Language, Model};
use crate::map::Direction;
use frontend::debug_info;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

/// The sorts of directive that have list items, in either language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// `parallel`, `kernels`, `serial` or `target`.
    Compute,
    /// `data`, `host_data` or `target data`.
    Region,
    /// `enter data` or `exit data`.
    EnterOrExit,
    /// `update`.
    Update,
    /// `declare`.
    Declare,
}

#[derive(Clone)]
pub(super) struct Text {
    pub(super) sort: Sort,
    pub(super) items: Vec<Item>,
    directive: Arc<Directive>,
}

#[derive(Clone)]
pub(super) struct Item {
    pub(super) text: String,
    /// Its variable, and then each member.
    pub(super) path: Vec<String>,
    pub(super) form: Form,
    pub(super) class: Class,
    /// Its clause's name and modifiers. gcc may sort by those.
    pub(super) kind: Vec<String>,
    /// Whether a compute construct has an entry for it even if the kernel does not use it.
    pub(super) is_always_passed: bool,
}

impl Text {
    pub(super) fn of_call(return_address: usize) -> Option<Self> {
        directive::of_call(return_address).map(Self::new)
    }

    /// Those on some lines of a source of the object that has `address`.
    pub(super) fn all_in(address: usize, file: &str, lines: RangeInclusive<u32>) -> Vec<Self> {
        let Some(built) = debug_info::file_at(address).map(|file| file.modified()) else { return Vec::new() };
        let mut all = Vec::from_iter(lines.filter_map(|line| directive::at(Path::new(file), line, built)));
        all.dedup_by(|one, other| Arc::ptr_eq(one, other));
        all.into_iter().map(Self::new).collect()
    }

    fn new(directive: Arc<Directive>) -> Self {
        let has = |wanted| directive.name.split(' ').any(|word| word == wanted);
        let sort = match () {
            () if has("enter") || has("exit") => Sort::EnterOrExit,
            () if has("data") || has("host_data") => Sort::Region,
            () if has("update") => Sort::Update,
            () if has("declare") => Sort::Declare,
            () => Sort::Compute,
        };
        let items = directive.items().filter_map(|(clause, item)| Item::new(&directive, clause, item)).collect();
        Self { sort, items, directive }
    }

    /// Tells its directive from all others, since each is read only once.
    pub(super) fn id(&self) -> usize {
        Arc::as_ptr(&self.directive).addr()
    }

    /// Whether it calls the same entry point as `other`, and would give that call other names.
    pub(super) fn differs_only_in_items(&self, other: &Self) -> bool {
        let entry_point = |Self { sort, directive, .. }: &Self| {
            (directive.model, *sort, directive.model == Model::OpenAcc && directive.name == "exit data")
        };
        let [own, others] = [self, other].map(|text| text.items.iter().map(|item| (&item.text, item.class)));
        entry_point(self) == entry_point(other) && own.ne(others)
    }
}

impl Item {
    /// `None` for one that has no entry with data, or none that can be recognised.
    fn new(directive: &Directive, clause: &Clause, item: &directive::Item) -> Option<Self> {
        let has = |wanted: &str| clause.modifiers.iter().any(|modifier| modifier == wanted);
        if clause.modifiers.iter().any(|modifier| modifier.starts_with("iterator") || modifier.starts_with("mapper")) {
            return None;
        }
        let class = match &*clause.name {
            "map" if has("release") || has("delete") => Class::Removal,
            "map" if has("present") && !has("always") => Class::Present,
            "map" if has("alloc") => Class::Data(Direction::None),
            "map" if has("to") => Class::Data(Direction::To),
            "map" if has("from") => Class::Data(Direction::From),
            "map" if directive.name.contains("enter") => Class::Data(Direction::To),
            "map" if directive.name.contains("exit") => Class::Data(Direction::From),
            "map" | "copy" => Class::Data(Direction::Both),
            "to" | "copyin" | "device" => Class::Data(Direction::To),
            "from" | "copyout" | "host" | "self" => Class::Data(Direction::From),
            "create" | "device_resident" => Class::Data(Direction::None),
            "present" => Class::Present,
            "no_create" => Class::NoCreate,
            "delete" => Class::Removal,
            "use_device" | "use_device_ptr" | "use_device_addr" => Class::UseDevice,
            _ => return None,
        };
        let path = item.path.split('.').map(|name| name.rsplit("::").next().unwrap_or(name).to_owned()).collect();
        let kind = [&clause.name].into_iter().chain(&clause.modifiers).cloned().collect();
        let is_always_passed = has("always") || item.has_subscripts();
        Some(Self {
            text: item.text.clone(),
            path,
            form: form_of(item, directive.language),
            class,
            kind,
            is_always_passed,
        })
    }

    pub(super) fn may_have(&self, class: Class) -> bool {
        class == self.class || class == Class::Empty && self.form != Form::Whole
    }
}

fn form_of(item: &directive::Item, language: Language) -> Form {
    let subscripts = &item.text[item.base.len()..];
    match language {
        _ if item.base.contains(['[', '(', '*']) => Form::Indirect,
        _ if subscripts.is_empty() => Form::Whole,
        Language::Fortran => Form::Section,
        Language::C if subscripts.contains("][") => Form::Rows,
        Language::C if subscripts.starts_with("[:") || subscripts.starts_with("[0:") => Form::Start,
        Language::C => Form::Section,
    }
}
