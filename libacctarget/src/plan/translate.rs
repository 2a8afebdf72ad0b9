//! OpenACC's data rules, as a translation from clauses to the core's items.

use super::arrays::{self, Extent};
use super::members::{ONE_MEMBER, SEVERAL_MEMBERS, holds_members};
use super::{Argument, Phase, Plan, structs};
use crate::call::{Call, Target};
use crate::clause::{Clause, Kind, Motion, Need};
use crate::declared::Declared;
use crate::downloads::Download;
use crate::error::{Error, Result};
use liboffload::HostRange;
use liboffload::mapping::{Attach, Attachment, Counter, IfAbsent, IfPartial, Item, Release, Source, Transfer};

/// As with CUDA, an async upload of at most this much is taken at once. gcc relies on that for its temporaries.
const STAGED_BYTES: usize = 64 << 10;

impl Plan {
    #[inline]
    pub(super) fn fill(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        phase: Phase,
        clauses: &[Clause],
        attempt: Attempt,
    ) -> Result<()> {
        self.batch.clear();
        self.arguments.clear();
        self.detachments.clear();
        let declared = call.declared;
        let mut planner = Planner {
            plan: self,
            call,
            target,
            phase,
            clauses,
            attempt,
            declared,
            has_pointers: false,
            group_end: 0,
            pointers_end: 0,
        };
        let is_plain = phase == Phase::Compute
            && attempt == Attempt::AsGiven
            && declared.is_empty()
            && !call.is_async()
            && !call.session.unattached.is_used();
        planner.plan.has_only_arrays = true;
        for (index, clause) in clauses.iter().enumerate() {
            let is_plain = is_plain && !clauses.get(index + 1).is_some_and(|next| arrays::may_differ(clause, next));
            let argument = match is_plain.then(|| planner.add_array(clause)).flatten() {
                Some(item) => Argument::Mapped(item),
                None => {
                    if std::mem::take(&mut planner.plan.has_only_arrays) {
                        planner.has_pointers = clauses.iter().any(Clause::is_pointer);
                    }
                    planner.add(index)?
                }
            };
            planner.plan.arguments.push(argument);
        }
        Ok(())
    }
}

/// How to read clauses whose data is only partly present.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    AsGiven,
    /// A Fortran array may stand for a part of itself.
    Slices,
    /// gcc copies a whole struct for a kernel that uses it, though only some members may be meant to be there.
    SlicesAndMembers,
}

impl Attempt {
    /// The table changes nothing when it refuses a directive, so the next way can be tried.
    #[inline(always)]
    pub(super) fn each(phase: Phase, mut carry_out: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let mut attempt = Self::AsGiven;
        loop {
            let Err(error) = carry_out(attempt) else { return Ok(()) };
            attempt = attempt.after(phase, &error).ok_or(error)?;
        }
    }

    #[cold]
    fn after(self, phase: Phase, error: &Error) -> Option<Self> {
        let Error::Core(error) = error else { return None };
        let liboffload::Error::PartlyPresent(overlap) = &**error else { return None };
        let extends_members = phase == Phase::Compute && holds_members(overlap.mapped_label);
        match self {
            Self::AsGiven | Self::Slices if extends_members => Some(Self::SlicesAndMembers),
            Self::AsGiven => Some(Self::Slices),
            _ => None,
        }
    }
}

pub(super) struct Planner<'a> {
    pub(super) plan: &'a mut Plan,
    pub(super) call: &'a Call<'a>,
    pub(super) target: Target<'a>,
    pub(super) phase: Phase,
    pub(super) clauses: &'a [Clause],
    pub(super) attempt: Attempt,
    declared: &'a Declared,
    pub(super) has_pointers: bool,
    /// The index after the members of the last struct.
    group_end: usize,
    /// The same for the last struct that has only pointers for attaching, which are not mapped by themselves.
    pointers_end: usize,
}

impl Planner<'_> {
    pub(super) fn is_entering(&self) -> bool {
        matches!(self.phase, Phase::Compute | Phase::Region | Phase::Enter(_))
    }

    /// Takes the usual clause of a blocking compute construct, to which none of the special rules below applies.
    #[inline(always)]
    fn add_array(&mut self, clause: &Clause) -> Option<usize> {
        let mut item = self.item(HostRange::new(clause.address, clause.size).filter(|_| clause.address != 0)?);
        match clause.kind {
            Kind::Data(Motion { upload, download, .. })
                if clause.size > crate::scalars::MAX_BYTES && self.object_of_class(clause).is_none() =>
            {
                (item.upload, item.download, item.if_absent) = (upload, download, IfAbsent::Create);
                Some(self.plan.batch.push(item))
            }
            Kind::Present if clause.size > 2 * size_of::<usize>() => {
                item.if_absent = IfAbsent::Fail;
                Some(self.plan.batch.push(item))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn add(&mut self, index: usize) -> Result<Argument> {
        let clause = self.clauses[index];
        if let Some(argument) = self.add_value(index)? {
            return Ok(argument);
        }
        let item = match clause.kind {
            Kind::Data(motion) if index < self.pointers_end => self.data(index, motion, IfAbsent::Skip)?,
            Kind::Data(motion) => self.data(index, motion, IfAbsent::Create)?,
            Kind::Delete(release) => self.data(index, Motion { release, ..Motion::NONE }, IfAbsent::Skip)?,
            Kind::Present => self.data(index, Motion::NONE, IfAbsent::Fail)?,
            Kind::NoCreate => {
                let (Extent::Exact(range) | Extent::WithGaps(range)) = self.extent(index)?;
                let mut item = self.item(range);
                item.if_partial = IfPartial::Clip;
                item
            }
            // Compute constructs inside the region name the data in a `copy` clause, which must find it where it is.
            Kind::DeviceData if self.phase == Phase::Region => self.device_data(&clause),
            // Compute constructs inside the region name the pointer in a `copy` clause, which must find it present.
            Kind::DevicePointer if self.phase == Phase::Region => self.data(index, Motion::IN, IfAbsent::Create)?,
            Kind::DevicePointer | Kind::Private => return Ok(Argument::Copied),
            Kind::Empty => return Ok(Argument::Mapped(self.add_section_pointer(index))),
            Kind::UseDevice(Need::Optional) => lookup(clause.address),
            Kind::UseDevice(Need::Required) => {
                let mut item = lookup(clause.address);
                item.if_absent = if clause.address == 0 { IfAbsent::Skip } else { IfAbsent::Fail };
                item
            }
            Kind::Struct if self.is_entering() => match structs::prefix_of_pointers(self.clauses, index) {
                Some(prefix) => {
                    self.pointers_end = index + 1 + clause.size;
                    let is_compute = self.phase == Phase::Compute;
                    match is_compute.then(|| self.infer_struct(index, clause.address, Some(prefix))).flatten() {
                        Some(item) => return Ok(Argument::Mapped(item)),
                        None if is_compute => self.members(index)?,
                        None => return Ok(Argument::Unchanged),
                    }
                }
                None => self.members(index)?,
            },
            Kind::Descriptor => return self.descriptor(index),
            Kind::Pointer if self.is_entering() && self.is_declared_on_gpu(&clause) => {
                let (value, section) = clause.pointee();
                let mut attachment = Attachment::new(clause.address, value, Attach::Always);
                attachment.target = section;
                self.plan.batch.attach(attachment);
                lookup(clause.address)
            }
            Kind::Pointer if self.phase == Phase::Compute => {
                return Ok(Argument::Pointer(self.item_of_pointee(index)));
            }
            // The descriptor is a private copy unless it is mapped, and no attachment reaches that.
            Kind::Attach
                if self.phase == Phase::Compute && index > 0 && self.clauses[index - 1].kind == Kind::Descriptor =>
            {
                self.attach(&clause);
                return Ok(Argument::MappedOrPointer(
                    self.plan.batch.push(pointer_itself(clause.address)),
                    self.item_of_pointee(index),
                ));
            }
            Kind::Attach | Kind::Detach(_) => {
                self.attach(&clause);
                pointer_itself(clause.address)
            }
            Kind::Struct | Kind::Pointer | Kind::DeviceData | Kind::Literal | Kind::Ignored => {
                return Ok(Argument::Unchanged);
            }
        };
        Ok(Argument::Mapped(self.plan.batch.push(item)))
    }

    #[inline(always)]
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

    /// That of the pointer's array if it has one, since the pointer's value may lie outside the part that is mapped.
    fn item_of_pointee(&mut self, index: usize) -> usize {
        let section = self.clauses[index].pointee().1;
        let own = |earlier: usize| match (self.clauses[earlier], self.plan.arguments[earlier]) {
            (array, Argument::Mapped(item)) if array.address == section && section != 0 && !array.is_pointer() => {
                Some(item)
            }
            _ => None,
        };
        (index.saturating_sub(2)..index).find_map(own).unwrap_or_else(|| self.plan.batch.push(lookup(section)))
    }

    #[inline]
    fn data(&self, index: usize, mut motion: Motion, if_absent: IfAbsent) -> Result<Item> {
        let range = match self.extent(index)? {
            Extent::WithGaps(range)
                if self.is_entering() && if_absent == IfAbsent::Create && motion.upload == Transfer::Never =>
            {
                motion.upload = Transfer::OnChange;
                range
            }
            Extent::Exact(range) | Extent::WithGaps(range) => range,
        };
        Ok(self.data_in(index, range, motion, if_absent))
    }

    #[inline]
    pub(super) fn data_in(&self, index: usize, range: HostRange, motion: Motion, if_absent: IfAbsent) -> Item {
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
            Phase::Enter(_) if clause.kind == Kind::Present => item.counter = None,
            _ => {}
        }
        if item.range.is_empty() {
            item.if_absent = IfAbsent::Skip;
        } else if !self.declared.is_empty() && self.is_reached_directly(index, item.range) {
            item.if_absent = IfAbsent::Share;
        } else if item.counter == Some(Counter::Dynamic) {
            self.count_member(index, &mut item);
        }
        if item.upload != Transfer::Never && self.can_stage(item.range) {
            item.source = Source::Fleeting;
        }
        item
    }

    #[inline]
    fn can_stage(&self, range: HostRange) -> bool {
        self.call.is_async()
            && self.call.recording.is_none()
            && range.len() <= STAGED_BYTES
            && !self.call.session.downloads.will_write(range, &[Download::Copy, Download::Scalar])
    }

    /// A GPU's kernels use the image's copy of such a pointer or descriptor, so that is the one to bring up to date.
    fn is_declared_on_gpu(&self, clause: &Clause) -> bool {
        self.call.session.code.as_ref().is_some_and(|code| code.declares(clause.address))
    }

    /// Whether kernels get to the section through a declared global, which holds its host address.
    fn is_reached_directly(&self, index: usize, range: HostRange) -> bool {
        let leads_here = |next: &Clause| {
            next.is_pointer() && self.declared.contains(next.address) && next.pointee().1 == range.start()
        };
        self.target.lease.data().find(range).is_none()
            && (self.clauses[index + 1..].iter().take(2).any(leads_here) || self.declared.points_at(range.start()))
    }

    /// Gives a member its own dynamic counter, unless its whole struct is mapped. A pointer that is only for attaching
    /// then leaves the struct's counter alone.
    #[inline]
    fn count_member(&self, index: usize, item: &mut Item) {
        let members = &self.call.session.members;
        let is_grouped = index < self.group_end;
        if !is_grouped && !self.has_pointers && !members.is_used() {
            return;
        }
        let found = self.target.lease.data().find(item.range);
        match (found.as_ref().filter(|found| holds_members(found.label)), self.phase) {
            (Some(shared), Phase::Exit(_)) => members.exit(item, shared),
            (Some(shared), _) => members.enter(item, Some(shared)),
            (None, Phase::Enter(_)) if is_grouped && found.is_none() => members.enter(item, None),
            (None, _) if found.is_some() && self.clauses[index].is_only_for_attaching(self.clauses) => {
                item.counter = None
            }
            (None, _) => {}
        }
    }

    /// The item that spans the members which follow.
    fn members(&mut self, index: usize) -> Result<Item> {
        let count = self.clauses[index].size;
        let members = self.clauses[index + 1..]
            .get(..count)
            .filter(|members| !members.is_empty())
            .ok_or(Error::BadStruct(count))?;
        let (mut start, mut end) = (usize::MAX, 0);
        for member in members {
            let range = member.range()?;
            (start, end) = (start.min(range.start()), end.max(range.end()));
        }
        let mut item = self.item(Clause::new(Kind::Struct, start, end - start).range()?);
        item.label = if count == 1 { ONE_MEMBER } else { SEVERAL_MEMBERS };
        let creates = members.iter().any(|member| matches!(member.kind, Kind::Data(_)));
        item.if_absent = if creates { IfAbsent::Create } else { IfAbsent::Skip };
        self.group_end = index + 1 + count;
        // The members move the counter of a range that is there already.
        if item.counter == Some(Counter::Dynamic) && self.target.lease.data().find(item.range).is_some() {
            item.counter = None;
        }
        Ok(item)
    }

    /// A variable's descriptor is never mapped: each kernel gets a fresh copy. A member's is part of its struct.
    fn descriptor(&mut self, index: usize) -> Result<Argument> {
        let is_member = self.clauses[index].is_only_for_attaching(self.clauses);
        if !self.is_entering() || !is_member && !self.is_declared_on_gpu(&self.clauses[index]) {
            return Ok(Argument::Copied);
        }
        let mut item = self.item(self.clauses[index].range()?);
        (item.counter, item.upload, item.source) = (None, Transfer::Always, Source::Fleeting);
        Ok(Argument::MappedOrCopied(self.plan.batch.push(item)))
    }

    pub(super) fn attach(&mut self, clause: &Clause) {
        match (clause.kind, self.phase) {
            _ if clause.address == 0 => {}
            (Kind::Attach, Phase::Compute | Phase::Region | Phase::Enter(_)) => {
                let (value, section) = clause.pointee();
                let mut attachment = Attachment::new(clause.address, value, Attach::Counted);
                attachment.target = section;
                self.plan.batch.attach(attachment);
                self.plan.detachments.push((clause.address, Release::One));
            }
            (Kind::Detach(release), Phase::Exit(_)) => self.plan.detachments.push((clause.address, release)),
            _ => {}
        }
    }
}

/// Only the pointer's own bytes. A lookup would order its queue with all work on the range that has them.
fn pointer_itself(address: usize) -> Item {
    let mut item = lookup(address);
    (item.range, item.if_partial) =
        (HostRange::new(address, size_of::<usize>()).unwrap_or(item.range), IfPartial::Skip);
    item
}

pub(super) fn lookup(address: usize) -> Item {
    let mut item = Item::new(HostRange::at(address));
    item.counter = None;
    item
}
