//! Holds the table of GPU driver functions against `cust` and `hip-runtime-sys`, which are made from the vendors' headers.
#![cfg(all(test, feature = "sdk"))]

#[path = "../../../liboffload/src/backend/gpu/table.rs"]
mod table;

mod constants;
mod signatures;
mod structs;
