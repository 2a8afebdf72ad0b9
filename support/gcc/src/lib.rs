//! How gcc encodes offloading. It uses one encoding for OpenACC and OpenMP, and this crate decodes it without applying
//! either language's rules.
//!
//! Each module uses only those above it in this list:
//!
//! | Module | Job |
//! |---|---|
//! | [`map`] | The arrays that hold a directive's list items, and their map kinds |
//! | [`fortran`] | gfortran's array descriptors and `class` containers |
//! | [`frame`] | The argument of an outlined function, on the host or on a GPU |
//! | [`source`] | Source lines, which gcc does not pass |
//! | [`directive`] | The directive on such a line, with its list items |
//! | [`kernel_types`] | What debug information says of an outlined function's argument |
//! | [`names`] | The names of list items, which gcc does not pass either |
//! | [`variables`] | The table of declared variables |
//! | [`declared`] | A CPU device's copies of them |
//! | [`images`] | Which device images the program has, and what they require |
//! | [`ptx`] | Registering a program's PTX, and loading it once for each device |
//! | [`program`] | Whether the program has OpenMP constructs, and PTX for them |

pub mod declared;
pub mod directive;
pub mod fortran;
pub mod frame;
pub mod images;
pub mod kernel_types;
pub mod map;
pub mod names;
pub mod program;
pub mod ptx;
pub mod source;
pub mod variables;
