//! The core's item for a range of data, and attachments.

use super::planner::{Attempt, Planner};
use super::{Detachment, Phase};
use crate::clause::{Clause, Kind, Motion, Need};
use crate::diagnostics::Warning;
use crate::session::Download;
use gcc_abi::declared::Pointer;
use liboffload::HostRange;
use liboffload::mapping::{
    Attach, Attachment, Counter, Coverage, IfAbsent, IfPartial, Item, Release, Source, Transfer,
};

/// As with CUDA, an async upload of at most this much is taken at once. gcc relies on that for its temporaries.
const STAGED_BYTES: usize = 64 << 10;

impl Planner<'_> {
    /// An item that moves the directive's counter if its range is present, and does nothing else.
    #[inline]
    pub(super) fn item(&self, range: HostRange) -> Item {
        let mut item = Item::new(range);
        item.if_partial = if self.attempt == Attempt::SlicesAndMembers { IfPartial::Clip } else { IfPartial::Fail };
        item.counter = match self.phase {
            _ if range.is_empty() => None,
            Phase::Enter(counter) | Phase::Exit(counter) => Some(counter),
            Phase::Compute | Phase::Region | Phase::Update => Some(Counter::Structured),
        };
        // gcc does not say where a section's array starts, and vector code relies on that array's alignment.
        item.alignment = 64;
        item
    }

    /// The item for `range`, which stands for the clause at `index`.
    #[inline]
    pub(super) fn data_item(&self, index: usize, range: HostRange, motion: Motion, if_absent: IfAbsent) -> Item {
        let clause = &self.clauses[index];
        let mut item = self.item(range);
        (item.upload, item.download, item.if_absent) = (motion.upload, motion.download, if_absent);
        match self.phase {
            Phase::Exit(_) => item.release = motion.release,
            Phase::Update => {
                item.if_absent = if motion.need == Need::Required { IfAbsent::Fail } else { IfAbsent::Skip };
                item.download = if motion.download == Transfer::Never { Transfer::Never } else { Transfer::Always };
            }
            // gcc emits no exit for a `declare present`.
            Phase::Enter(_) if clause.kind() == Kind::Present => item.counter = None,
            _ => {}
        }
        if item.range.is_empty() {
            item.if_absent = IfAbsent::Skip;
        } else if !self.call.declared.shares_nothing() && self.is_reached_directly(index, item.range) {
            item.if_absent = IfAbsent::Share;
        } else if item.counter == Some(Counter::Dynamic) {
            self.count_member(index, &mut item);
        }
        if item.upload != Transfer::Never && self.can_stage(item.range) {
            item.source = Source::Fleeting;
        }
        item
    }

    /// Whether an async upload may take the host's bytes now.
    #[inline]
    fn can_stage(&self, range: HostRange) -> bool {
        self.call.is_async()
            && self.call.recording.is_none()
            && range.len() <= STAGED_BYTES
            && !self.call.session.downloads.will_write(range, &[Download::Copy, Download::Scalar])
    }

    /// Kernels use the device's own copy of such a pointer or descriptor, so that is the one to bring up to date.
    pub(super) fn is_declared_on_device(&self, clause: &Clause) -> bool {
        self.call.declared.is_separate(clause.address())
            || self.call.session.code.as_ref().is_some_and(|code| code.symbols().is_in_variable(clause.address()))
    }

    /// Whether kernels get to the section by name, or through a declared global that holds its host address.
    fn is_reached_directly(&self, index: usize, range: HostRange) -> bool {
        let declared = self.call.declared;
        let leads_here = |next: &Clause| {
            next.is_pointer() && declared.is_shared(next.address()) && next.pointee().section == range.start()
        };
        self.target.lease.data().find(range).is_none()
            && (declared.is_shared(range.start())
                || self.clauses[index + 1..].iter().take(2).any(leads_here)
                || declared.points_at(range.start()))
    }

    /// Gives a member its own dynamic counter, unless its whole struct is mapped. A pointer that is only for attaching
    /// then leaves the struct's counter alone.
    #[inline]
    fn count_member(&self, index: usize, item: &mut Item) {
        let members = &self.call.session.members;
        let is_member = index < self.members_end;
        if !is_member && !self.has_pointers && !members.is_used() {
            return;
        }
        let found = self.target.lease.data().find(item.range);
        match (found.as_ref().filter(|found| found.coverage != Coverage::Object), self.phase) {
            (Some(shared), Phase::Exit(_)) => members.exit(item, shared),
            (Some(shared), _) => members.enter(item, Some(shared)),
            (None, Phase::Enter(_)) if is_member && found.is_none() => members.enter(item, None),
            (None, _) if found.is_some() && self.clauses[index].is_only_for_attaching(self.clauses) => {
                item.counter = None
            }
            (None, _) => {}
        }
    }

    /// A pointer in shared storage must keep its host address, so its section stays in place.
    #[cold]
    pub(super) fn share_pointees(&mut self) {
        let attached = self.clauses.iter().filter(|clause| clause.kind() == Kind::Attach && clause.address() != 0);
        let pointers = attached.map(|clause| Pointer { address: clause.address(), section: clause.pointee().section });
        if let Some(doubt) = self.call.declared.share_pointees(pointers, &mut self.plan.batch, self.target.lease) {
            self.warn(Warning::Declared(doubt));
        }
    }

    /// For an `Attach` or `Detach` clause.
    pub(super) fn attach(&mut self, clause: &Clause) {
        match (clause.kind(), self.phase) {
            _ if clause.address() == 0 => {}
            (Kind::Attach, Phase::Compute | Phase::Region | Phase::Enter(_)) => {
                self.plan.batch.attach(attachment(clause, Attach::Counted));
                self.plan.detachments.push(Detachment { pointer: *clause, release: Release::One });
            }
            (Kind::Detach(release), Phase::Exit(_)) => {
                self.plan.detachments.push(Detachment { pointer: *clause, release })
            }
            _ => {}
        }
    }
}

pub(super) fn attachment(pointer: &Clause, how: Attach) -> Attachment {
    let pointee = pointer.pointee();
    let mut attachment = Attachment::new(pointer.address(), pointee.value, how);
    attachment.target = pointee.section;
    attachment
}

/// Only the pointer's own bytes. A lookup would order its queue with all work on the range that has them.
pub(super) fn pointer_itself(address: usize) -> Item {
    let mut item = lookup(address);
    item.range = HostRange::new(address, size_of::<usize>()).unwrap_or(item.range);
    item.if_partial = IfPartial::Skip;
    item
}

/// An item that only finds the range that `address` points into.
pub(super) fn lookup(address: usize) -> Item {
    let mut item = Item::new(HostRange::at(address));
    item.counter = None;
    item
}
