//! Stands in front of `malloc` under `offload check`, and keeps the size that the program asked for with each block.
//!
//! Only glibc's blocks are recorded, since another allocator has ways to free them that do not come here. Nothing here
//! takes a lock, allocates from the heap or touches a block, so it is safe over `fork` and in a fault's handler.

mod blocks;
#[cfg(not(test))]
mod entry_points;
#[cfg(not(test))]
mod next;
