//! What the host's side, and the order of queues, make of copies, fills and releases.

use super::start::Watching;
use super::state::{Blocks, HostSide, SCALAR_BYTES};
use super::supervisor::current_call;
use crate::block::Block;
use crate::caller::{Caller, Origin};
use crate::checker::Checker;
use crate::finding::{Finding, Kind, Severity};
use crate::memory::{DeviceMemory, overlapping};
use crate::order::{Direction, Transfer};
use frontend::lock;
use liboffload::{Operation, Place};
use std::ptr::with_exposed_provenance;
use std::sync::Arc;

struct CopyOperation {
    to: Place,
    from: Place,
    bytes: usize,
    /// Only that of a queued copy is looked up.
    name: Option<String>,
}

fn block_at(blocks: &Blocks, address: usize) -> Option<&Block> {
    overlapping(blocks, address..address.saturating_add(1)).next()
}

impl HostSide {
    fn before_copy(&mut self, blocks: &Blocks, copy: &CopyOperation, origin: &Arc<Origin>) -> Vec<Finding> {
        let (now, mut findings) = (self.timeline.next(current_call().queue), Vec::new());
        let span = |place: Place| place.address()..place.address() + copy.bytes;
        let on_device = |place| match place {
            Place::Device(_, address) => block_at(blocks, address.0).map(|block| (block, block.offsets(span(place)))),
            Place::Host(_) => None,
        };
        let (target, source) = (on_device(copy.to), on_device(copy.from));
        if let Some((block, range)) = source.clone() {
            let problem = self.results.before_copy_from(block, range, &now, &self.timeline.host);
            findings.extend(problem.map(|problem| origin.finding(problem)));
        }
        if let Some((block, range)) = target.clone() {
            self.results.before_write(block, range.clone(), &now, &self.timeline.host, origin);
            match (copy.from, block.info.host) {
                (Place::Host(_), Some(host)) => self.mirrors.forget(&(host + range.start..host + range.end)),
                _ => self.before_new_data(block, range, origin),
            }
        }
        let (direction, host, (block, range)) = match (copy.to, copy.from, target, source) {
            (Place::Host(_), _, _, Some(source)) => (Direction::Download, span(copy.to), source),
            (_, Place::Host(_), Some(target), _) => (Direction::Upload, span(copy.from), target),
            _ => return findings,
        };
        if direction == Direction::Download {
            self.mirrors.forget(&host);
        } else if let Some(download) = self.transfers.running(Direction::Download, host.clone(), &now.clock) {
            let finding = download.finding(Kind::UnwaitedResult, Severity::Error, "the upload reads");
            findings.push(Finding { construct: origin.construct.into(), site: origin.site.clone(), ..finding });
        }
        let changes_host = || {
            // SAFETY: the copy is about to use these bytes of the host's.
            let old = unsafe { std::slice::from_raw_parts(with_exposed_provenance::<u8>(host.start), range.len()) };
            old != block.on_device(range.clone())
        };
        let call = current_call();
        let is_followed = || match direction {
            // The runtime also copies from buffers of its own, which it is free to use again.
            _ if !block.info.mirrors(host.start) && !call.has_programs_buffer => false,
            Direction::Upload => host.len() > SCALAR_BYTES && !call.may_upload_private_copies,
            Direction::Download => host.len() > SCALAR_BYTES || !call.returns_temporaries && changes_host(),
        };
        match now.ticket.filter(|_| is_followed()) {
            Some(ticket) => {
                let (name, mapped_at) =
                    (copy.name.clone().or_else(|| block.info.name.clone()), block.info.origin.site.clone());
                self.transfers.add(Transfer {
                    direction,
                    ticket,
                    origin: Arc::clone(origin),
                    bytes: host.clone(),
                    name,
                    mapped_at,
                });
                if Watching::wants(Kind::UnwaitedTransfer) {
                    self.to_watch.insert(host);
                }
            }
            _ => self.unwatch_unless_followed(host),
        }
        findings
    }
}

impl Checker {
    /// An operation is about to be done.
    pub(crate) fn begin_on_host(&self, caller: Caller<'_>, operation: &Operation<'_>) {
        let findings = match *operation {
            Operation::Copy { to, from, bytes, label, .. } if bytes > 0 => {
                let name = current_call().queue.and_then(|_| Some(label.variable()?.name));
                let copy = CopyOperation { to, from, bytes, name };
                let origin = caller.to_origin();
                let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
                host.before_copy(blocks, &copy, &origin)
            }
            Operation::Fill { to, bytes, .. } => {
                let origin = caller.to_origin();
                let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
                let Some(block) = block_at(blocks, to.0) else { return };
                let (now, range) = (host.timeline.next(current_call().queue), block.offsets(to.0..to.0 + bytes));
                host.results.before_write(block, range.clone(), &now, &host.timeline.host, &origin);
                return host.before_new_data(block, range, &origin);
            }
            Operation::Release { address, .. } => {
                let DeviceMemory { blocks, host, .. } = &mut *lock(&self.memory);
                return blocks.get(&address.0).into_iter().for_each(|block| host.release(block));
            }
            _ => return,
        };
        for finding in findings {
            self.report_called(finding, crate::callers::of_this_thread());
        }
    }
}
