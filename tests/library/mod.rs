//! The shared library as a whole, whichever language calls it.

mod exports;
mod footprint;
mod settings;
