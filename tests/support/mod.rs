//! What the end-to-end tests share. There are no tests in here.

mod binary;
mod command;
mod compilers;
mod loggers;
mod mpi;
mod processor;

pub(crate) mod advice;
pub(crate) mod browser;
pub(crate) mod c_interface;
pub(crate) mod generated;
pub(crate) mod launches;
pub(crate) mod paths;
pub(crate) mod programs;
pub(crate) mod recording;

pub(crate) use binary::{Binary, VALGRIND};
#[allow(unused_imports, reason = "not every test program uses it")]
pub(crate) use command::run_into;
pub(crate) use command::{LIBDIR, Output, flags, isolated, isolated_for, offload, run};
#[allow(unused_imports, reason = "not every test program uses all of them")]
pub(crate) use compilers::{Clang, flang, gcc_version, gnu};
pub(crate) use loggers::{acc_logger, assert_same, heard, ompt_logger};
#[allow(unused_imports, reason = "not every test program uses them")]
pub(crate) use mpi::{MPI_FLAGS, MPICH_FLAGS, MPIRUN};
pub(crate) use paths::{LLVM_LIBRARIES, OFFLOAD, place, repository, scratch, source};
#[allow(unused_imports, reason = "not every test program uses all of them")]
pub(crate) use processor::{cpu_target, is_aarch64, libgomp};
