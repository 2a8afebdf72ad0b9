//! Routines that test and wait for queues. `device` is `None` for the current one.

use super::request;
use crate::async_value::{Async, Waits};
use crate::diagnostics::Result;
use crate::prof::{EventPair, Reason};
use gcc_abi::source::Site;
use liboffload::Event;
use std::ffi::c_int;
use std::time::Duration;

/// How often `acc_wait_any` polls the queues.
const POLL_INTERVAL: Duration = Duration::from_micros(20);

pub(crate) fn is_idle(waits: Waits<'_>, device: Option<c_int>) -> Result<bool> {
    let device = super::device(device)?;
    let Some(session) = device.session() else { return Ok(true) };
    // Under a supervisor the answer is always yes.
    device.tell_wait(waits, Async::SYNC);
    session.get().queues.are_idle(waits)
}

/// `queue` is the one that waits, or `SYNC` for the host.
pub(crate) fn wait(site: Site, waits: Waits<'_>, queue: Async, device: Option<c_int>) -> Result<()> {
    request(site, device, queue)?.run(|call| call.wait(waits))
}

/// Returns the index of a queue that has finished its work, or -1 if every entry is `SYNC`.
pub(crate) fn wait_for_any(site: Site, numbers: &[Async], device: Option<c_int>) -> Result<c_int> {
    request(site, device, Async::SYNC)?.run(|call| {
        call.session.graphs.warn_of_waits(Waits::These(numbers), Async::SYNC);
        // Under a supervisor all are complete, so the first is chosen.
        let first = numbers.iter().find(|&&number| number != Async::SYNC);
        call.device.tell_wait(Waits::These(first.copied().as_slice()), Async::SYNC);
        let mut candidates = Vec::new();
        for (index, &number) in numbers.iter().enumerate().filter(|&(_, &number)| number != Async::SYNC) {
            let event = call.session.queues.record(Waits::These(&[number]))?.pop().unwrap_or_default();
            candidates.push((index as c_int, event));
        }
        call.context.around(EventPair::Wait, Reason::Explicit, || first_to_complete(&candidates))
    })
}

/// A kernel or callback cannot wait for the work behind it, so this fails if all the events are of such work.
fn first_to_complete(candidates: &[(c_int, Event)]) -> Result<c_int> {
    if candidates.is_empty() {
        return Ok(-1);
    }
    loop {
        let mut refusals = 0;
        for (index, event) in candidates {
            match event.poll() {
                Ok(true) => return Ok(event.outcome().map(|()| *index)?),
                Ok(false) => {}
                Err(error) if refusals + 1 == candidates.len() => return Err(error.into()),
                Err(_) => refusals += 1,
            }
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
