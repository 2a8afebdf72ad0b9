//! The program's own ranges, and pauses. `tests/consistency` pauses random programs.

mod pauses;
mod ranges;
