//! What programs built by gcc 12 to 16 call for OpenMP. The crate `gcc_abi` decodes what they share with OpenACC.

mod arguments;
mod code;
mod components;
mod constructs;
mod data_regions;
mod decoder;
mod directive;
mod encounter;
mod end_pointers;
mod error;
mod fortran;
mod fortran_arrays;
mod frame;
mod helper;
mod interop;
mod names;
mod nvptx;
mod objects;
mod queries;
mod region;
mod reverse;
mod temporaries;
