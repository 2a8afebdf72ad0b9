//! Tells a program's own code from that of the system, the compiler and MPI, whose frames tell a user nothing.

use crate::loader::Object;

// Parts of libraries' names.
const SYSTEM_LIBRARIES: [&str; 4] = ["/libc.so", "/ld-linux", "/libgfortran", "/libstdc++"];
const OPENMP_LIBRARIES: [&str; 2] = ["/libomp.so", "/libgomp"];
const MPI_LIBRARIES: [&str; 8] =
    ["/libmpi", "/libevent_", "/libpmix", "/libopen-", "/mca_", "/libuc", "/libfabric", "/libmca_"];

/// Whether it is the library that asks, or one that comes with the system, a compiler or MPI.
pub fn is_system_library(object: &Object) -> bool {
    is_this_library(object) || has_name(object, &SYSTEM_LIBRARIES) || is_host_openmp(object) || is_mpi(object)
}

/// Whether it is the library that asks.
pub fn is_this_library(object: &Object) -> bool {
    object.holds(is_this_library as *const () as usize)
}

/// Whether it runs OpenMP's threads and tasks.
pub fn is_host_openmp(object: &Object) -> bool {
    has_name(object, &OPENMP_LIBRARIES)
}

/// Whether it is part of an MPI implementation.
pub fn is_mpi(object: &Object) -> bool {
    has_name(object, &MPI_LIBRARIES)
}

/// Whether its name has any of these parts.
pub fn has_name(object: &Object, parts: &[&str]) -> bool {
    let name = object.name().to_string_lossy();
    parts.iter().any(|part| name.contains(part))
}

/// Whether a function has no code of the user's.
pub fn is_generated(function: &str) -> bool {
    function == "_start" || function.starts_with(".omp_task_entry.")
}
