//! End-to-end tests of real GPU executables, on the doubles of the drivers.
