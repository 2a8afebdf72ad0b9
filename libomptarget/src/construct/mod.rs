//! OpenMP's rules for the device constructs, which are the same for every compiler.

mod close;
mod data;
mod deferred;
mod dispatch;
mod in_place;
mod mapper;
mod parameters;
mod plan;
mod planner;
mod region;
mod target;
mod unused_copies;

pub(crate) use dispatch::{DeviceClause, Outcome, choose_device, data, reject, target};
pub(crate) use region::TargetRegion;
