//! The isolated device, and `offload check`.

mod isolated;
