//! What programs built by clang 19 to 23 call, and how they encode its arguments. No other module knows either.

mod clauses;
mod constructs;
mod cpu_kernel;
mod descriptor;
mod device_clause;
mod error;
mod flang;
mod image_section;
mod interop;
mod kernel_arguments;
mod map_bits;
mod mapper;
mod producer;
mod region;
mod registration;
mod source;
mod strided;
