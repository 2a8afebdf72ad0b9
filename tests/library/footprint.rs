//! What the runtime takes from the host's heap. Nothing here is timed.

use crate::support::{Binary, run};

#[test]
fn a_repeated_openmp_construct_allocates_nothing_and_an_object_takes_under_200_bytes() {
    run(&mut Binary::program("openmp/footprint.c").on_offload()).passed();
}

#[test]
fn a_repeated_openacc_construct_allocates_nothing() {
    run(&mut Binary::for_libgomp("openacc/footprint.c", &[]).on_offload()).passed();
}
