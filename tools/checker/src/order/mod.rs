//! The order that the program has asked for. All work is done at once, so a missing wait changes no result, and is found
//! by what the work used.

mod atomics;
mod results;
mod task_waits;
mod timeline;
mod transfers;

pub(crate) use atomics::is_atomic_update;
pub(crate) use results::{Results, ResultsWatch};
pub(crate) use task_waits::{are_tasks_followed, hear_task_waits};
pub(crate) use timeline::{Moment, QueueName, Timeline};
pub(crate) use transfers::{Direction, Transfer, Transfers};
