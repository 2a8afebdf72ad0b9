//! What every back end must do, through the public interface.
//!
//! The tests use a CPU device, unless `CONFORMANCE_KIND` names another kind. Those in `back_ends` run this executable
//! again for each of the others.

mod associations;
mod back_ends;
mod brief_holds;
mod callbacks;
mod copies;
mod direct;
mod failures;
mod fast_paths;
mod gathering;
mod graphs;
mod images;
mod listeners;
mod mapping;
mod mapping_model;
mod ordering;
mod queues;
mod repeats;
mod support;
