//! The C and Fortran entry points, which convert their arguments, make one call and convert its result.
//!
//! Each trusts that its arguments are as gcc or the OpenACC specification lays down. That is the "ABI" of the safety
//! comments here. The symbol versions are libgomp's, and `OACC_3.3` for what libgomp lacks.

mod clauses;
mod directives;
mod entry;
mod fortran;
mod gfortran;
mod options;
mod routines;
