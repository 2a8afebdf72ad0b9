//! The state of a started isolated device, which its streams and images share.

use super::arena::Arena;
use super::link::Link;
use crate::sync::{Mutex, Rank};
use crate::{DeviceId, Error, Result};
use offload_isolated::protocol::dependencies::{self, Dependency};
use offload_isolated::protocol::{HelperFunction, Message, PAYLOAD_BYTES};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub(super) struct Isolated {
    pub(super) link: Link,
    pub(super) arena: Mutex<Arena>,
    pub(super) code: Mutex<Vec<Code>>,
    /// Pages are open or closed for all of the helper's threads, so one kernel is watched at a time.
    pub(super) watch_lock: Mutex<()>,
}

/// Where an image is in the helper, and the path by which it can be read.
#[derive(Clone)]
pub(super) struct Code {
    pub(super) extent: Range<usize>,
    pub(super) path: Arc<Path>,
}

impl Isolated {
    pub(super) fn start(id: DeviceId, memory_bytes: usize) -> Result<Self> {
        let link = Link::start(id)?;
        let arena = Mutex::new(Arena::new(link.region(), memory_bytes));
        Ok(Self { link, arena, code: Mutex::default(), watch_lock: Mutex::with_rank(Rank::WatchedKernel, ()) })
    }

    /// Has the helper load the library of `function`, and gives the address of its copy.
    pub(super) fn locate_in_helper(&self, function: usize) -> Result<usize> {
        let missing =
            Error::Unsupported { device: self.link.device, what: "call a function that is in no shared library" };
        let Some(dependency) = Dependency::on_function(function) else { return Err(missing) };
        let request = dependencies::encode(&[dependency]);
        self.link.with_slot(|helper| match helper.ask(Message::Locate { bytes: request.len() }, &request)? {
            Message::Located { function } => Ok(function),
            _ => Err(missing),
        })
    }

    /// Has the helper call its copy of `function`.
    pub(super) fn call(&self, function: HelperFunction, words: &[usize]) -> Result<usize> {
        let payload = Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
        if payload.len() > PAYLOAD_BYTES {
            return Err(Error::Unsupported { device: self.link.device, what: "give a function over 8192 words" });
        }
        let request = Message::Call { function: self.locate_in_helper(function as usize)?, bytes: payload.len() };
        self.link.with_slot(|helper| match helper.ask(request, &payload)? {
            Message::Returned(result) => Ok(result),
            _ => unreachable!("a call has no other answer"),
        })
    }
}
