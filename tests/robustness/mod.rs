//! Threads, faults and odd lifetimes. `cargo xtask soak` runs the long forms, by setting `OFFLOAD_TEST_LONG`.

mod faults;
mod first_use;
mod lifetimes;
mod many_libraries;
mod own_threads;
mod races;
mod shaking;
mod soak;
mod stopping;
mod threads;

use crate::support::{Binary, Clang, gnu, libgomp, source};

/// How often, or how long, to do something.
fn amount(quick: usize, long: usize) -> usize {
    if std::env::var_os("OFFLOAD_TEST_LONG").is_some() { long } else { quick }
}

/// A program or library that has both languages. libgomp comes last, since it has many names of libomp's.
fn with_both(name: &str, flags: &[&str]) -> Binary {
    let openacc =
        Binary::from(gnu(&source("mixed/openacc_part.c")).args(["-c", "-fPIC", "-fopenacc", "-foffload=disable"]));
    let rest = [openacc.name(), "-lomp", "-lomptarget", libgomp()];
    Binary::offloading(Clang::V22, &format!("robustness/{name}"), &[flags, &rest].concat())
}

/// A small OpenMP library.
fn plugin(flags: &[&str]) -> Binary {
    Binary::offloading(Clang::V22, "robustness/plugin.c", &[&["-shared", "-fPIC"], flags].concat())
}
