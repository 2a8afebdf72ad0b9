//! Parses what follows a directive's sentinel, once continuations and comments are gone.
//!
//! A word that is not listed here may be a macro for clauses, so it fails the whole directive.

use super::item;
use super::text::{bracketed, compact, outermost, split, word};
use super::types::{Clause, Directive, Language, Model};
use std::ops::RangeInclusive;

/// Each has words with spaces between them.
struct Vocabulary {
    first_in_name: &'static str,
    later_in_name: &'static str,
    with_variables: &'static str,
    other_clauses: &'static str,
}

const OPENACC: Vocabulary = Vocabulary {
    first_in_name: "parallel kernels serial data enter exit update host_data declare",
    later_in_name: "loop data",
    with_variables: "copy copyin copyout create no_create present deviceptr attach detach delete device_resident link \
        host device use_device private firstprivate reduction",
    other_clauses: "async wait num_gangs num_workers vector_length if if_present self finalize default collapse gang \
        worker vector seq auto independent tile device_type dtype",
};

const OPENMP: Vocabulary = Vocabulary {
    first_in_name: "target",
    later_in_name: "data enter exit update teams distribute workdistribute parallel for do loop simd",
    with_variables: "map to from is_device_ptr has_device_addr use_device_ptr use_device_addr private firstprivate \
        lastprivate shared reduction in_reduction",
    other_clauses: "if device device_type nowait depend defaultmap thread_limit num_teams num_threads default collapse \
        schedule dist_schedule proc_bind order ordered safelen simdlen linear aligned nontemporal allocate bind copyin \
        uses_allocators dyn_groupprivate message severity",
};

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(super) fn parse(text: &str, model: Model, language: Language, lines: RangeInclusive<u32>) -> Option<Directive> {
    // A bracket or a comment's mark between quotes would be misread.
    if text.contains(['"', '\'']) {
        return None;
    }
    let vocabulary = if model == Model::OpenAcc { &OPENACC } else { &OPENMP };
    let keyword = |text| {
        let (word, rest) = word(text)?;
        Some((if language == Language::Fortran { word.to_ascii_lowercase() } else { word.to_owned() }, rest))
    };
    let (mut name, mut rest) = keyword(text).filter(|(first, _)| has(vocabulary.first_in_name, first))?;
    while let Some((next, after)) = keyword(rest).filter(|(next, _)| has(vocabulary.later_in_name, next)) {
        name.extend([" ", &next]);
        rest = after;
    }
    let mut clauses = Vec::new();
    while !rest.trim_start().is_empty() {
        let (written, after) = keyword(rest.trim_start().strip_prefix(',').unwrap_or(rest))?;
        let (argument, after) = bracketed(after.trim_start(), ['(', ')']).unwrap_or(("", after));
        let mut clause = Clause { name: current_name(&written).to_owned(), modifiers: Vec::new(), items: Vec::new() };
        // On other directives, `self` has a condition.
        if has(vocabulary.with_variables, &clause.name) || (clause.name == "self" && name == "update") {
            parse_list(&compact(argument), language, &mut clause)?;
        } else if !has(vocabulary.other_clauses, &clause.name) {
            return None;
        }
        clauses.push(clause);
        rest = after;
    }
    Some(Directive { model, language, name, clauses, lines })
}

fn current_name(clause: &str) -> &str {
    let short = clause.strip_prefix("present_or_").or_else(|| clause.strip_prefix('p'));
    short.filter(|short| has("copy copyin copyout create", short)).unwrap_or(clause)
}

fn parse_list(text: &str, language: Language, clause: &mut Clause) -> Option<()> {
    let is_single = |offset: usize| !text[..offset].ends_with(':') && !text[offset + 1..].starts_with(':');
    let colon = outermost(text).find(|&(offset, character)| character == ':' && is_single(offset));
    let (modifiers, items) = colon.map_or(("", text), |(offset, _)| (&text[..offset], &text[offset + 1..]));
    // The commas between a map's modifiers are optional.
    for modifier in split(modifiers, &[',', ' ']).into_iter().filter(|modifier| !modifier.is_empty()) {
        clause.modifiers.push(if language == Language::C {
            modifier.to_owned()
        } else {
            modifier.to_ascii_lowercase()
        });
    }
    clause.items = split(items, &[',']).into_iter().map(|text| item::parse(text, language)).collect::<Option<_>>()?;
    Some(())
}
