//! OpenACC's data rules, as a translation from clauses to the core's items.

use super::{Argument, Phase, Plan};
use crate::call::{Call, Target};
use crate::clause::{Clause, Kind, Motion, Need};
use crate::declared::Declared;
use crate::downloads::Download;
use crate::error::{Error, Result};
use crate::runtime::Runtime;
use liboffload::mapping::{Attach, Attachment, Counter, IfAbsent, IfPartial, Item, Release, Source, Transfer};
use liboffload::{HostRange, Label};

/// As with CUDA, an async upload of at most this much is taken at once. gcc relies on that for its temporaries.
const STAGED_BYTES: usize = 64 << 10;

/// Marks a range that holds some members of a struct.
const MEMBERS: Label = Label::new(1, |_| None);

impl Plan {
    #[inline]
    pub(super) fn fill(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        phase: Phase,
        clauses: &[Clause],
        if_partial: IfPartial,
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
            if_partial,
            declared,
            has_pointers: false,
            group_end: 0,
        };
        let is_plain = phase == Phase::Compute && declared.is_empty() && !call.is_async();
        planner.plan.has_only_arrays = true;
        for (index, clause) in clauses.iter().enumerate() {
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

pub(super) fn extends_members(error: &liboffload::Error) -> bool {
    matches!(error, liboffload::Error::PartlyPresent(overlap) if overlap.mapped_label.word() == MEMBERS.word())
}

struct Planner<'a> {
    plan: &'a mut Plan,
    call: &'a Call<'a>,
    target: Target<'a>,
    phase: Phase,
    clauses: &'a [Clause],
    if_partial: IfPartial,
    declared: &'a Declared,
    has_pointers: bool,
    /// The index after the members of the last struct.
    group_end: usize,
}

impl Planner<'_> {
    fn is_entering(&self) -> bool {
        matches!(self.phase, Phase::Compute | Phase::Region | Phase::Enter(_))
    }

    /// Takes the usual clause of a blocking compute construct, to which none of the special rules below applies.
    #[inline(always)]
    fn add_array(&mut self, clause: &Clause) -> Option<usize> {
        let mut item = self.item(HostRange::new(clause.address, clause.size).filter(|_| clause.address != 0)?);
        match clause.kind {
            Kind::Data(Motion { upload, download, .. }) if clause.size > crate::scalars::MAX_BYTES => {
                (item.upload, item.download, item.if_absent) = (upload, download, IfAbsent::Create);
                Some(self.plan.batch.push(item))
            }
            Kind::Present if clause.size > 0 => {
                item.if_absent = IfAbsent::Fail;
                Some(self.plan.batch.push(item))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn add(&mut self, index: usize) -> Result<Argument> {
        let clause = self.clauses[index];
        let item = match clause.kind {
            Kind::Data(motion) if self.is_private_scalar(&clause, motion)? => {
                return Ok(Argument::MappedOrCopied(self.plan.batch.push(self.item(clause.range()?))));
            }
            Kind::Data(motion) => self.data(index, motion, IfAbsent::Create)?,
            Kind::Delete(release) => self.data(index, Motion { release, ..Motion::NONE }, IfAbsent::Skip)?,
            Kind::Present => self.data(index, Motion::NONE, IfAbsent::Fail)?,
            Kind::NoCreate => {
                let mut item = self.item(clause.range()?);
                item.if_partial = IfPartial::Clip;
                item
            }
            // Compute constructs inside the region name the pointer in a `copy` clause, which must find it present.
            Kind::DevicePointer if self.phase == Phase::Region => self.data(index, Motion::IN, IfAbsent::Create)?,
            Kind::DevicePointer | Kind::Private => return Ok(Argument::Copied),
            Kind::Empty | Kind::UseDevice(Need::Optional) => lookup(clause.address),
            Kind::UseDevice(Need::Required) => {
                let mut item = lookup(clause.address);
                item.if_absent = if clause.address == 0 { IfAbsent::Skip } else { IfAbsent::Fail };
                item
            }
            Kind::Struct if self.is_entering() => self.members(index)?,
            Kind::Descriptor => return self.descriptor(index),
            Kind::Pointer if self.is_entering() && self.is_declared_on_gpu(&clause) => {
                let (value, section) = clause.pointee();
                let mut attachment = Attachment::new(clause.address, value, Attach::Always);
                attachment.target = section;
                self.plan.batch.attach(attachment);
                lookup(clause.address)
            }
            Kind::Pointer if self.phase == Phase::Compute => {
                return Ok(Argument::Pointer(self.plan.batch.push(lookup(clause.pointee().1))));
            }
            Kind::Attach | Kind::Detach(_) => {
                self.attach(&clause);
                lookup(clause.address)
            }
            Kind::Struct | Kind::Pointer | Kind::Literal | Kind::Ignored => return Ok(Argument::Unchanged),
        };
        Ok(Argument::Mapped(self.plan.batch.push(item)))
    }

    #[inline(always)]
    fn item(&self, range: HostRange) -> Item {
        let mut item = Item::new(range);
        item.if_partial = self.if_partial;
        item.counter = match self.phase {
            _ if range.is_empty() => None,
            Phase::Enter(counter) | Phase::Exit(counter) => Some(counter),
            Phase::Compute | Phase::Region | Phase::Update => Some(Counter::Structured),
        };
        // gcc does not say where a section's array starts, and vector code relies on that array's alignment.
        item.alignment = 64;
        item
    }

    #[inline]
    fn data(&self, index: usize, motion: Motion, if_absent: IfAbsent) -> Result<Item> {
        let clause = &self.clauses[index];
        let mut item = self.item(clause.range()?);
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
        Ok(item)
    }

    #[inline]
    fn can_stage(&self, range: HostRange) -> bool {
        self.call.is_async()
            && self.call.recording.is_none()
            && range.len() <= STAGED_BYTES
            && !self.call.session.downloads.will_write(range, &[Download::Copy, Download::Scalar])
    }

    /// gcc passes `firstprivate` scalars as if they were `copyin`, and a pointer without a clause as `copy`. See
    /// `scalars` for the other ones that an async kernel gets privately.
    #[inline]
    fn is_private_scalar(&self, clause: &Clause, motion: Motion) -> Result<bool> {
        if self.phase != Phase::Compute || !clause.is_scalar() || motion.upload != Transfer::OnChange {
            return Ok(false);
        }
        let range = clause.range()?;
        let is_involved = |other: &Clause| {
            other.is_pointer() && (range.contains(HostRange::at(other.address)) || other.pointee().1 == range.start())
        };
        if self.has_pointers && self.clauses.iter().any(is_involved)
            || self.call.is_async() && self.call.session.downloads.will_write(range, &[Download::Copy])
        {
            return Ok(false);
        }
        Ok(motion.download == Transfer::Never
            || motion == Motion::BOTH && self.call.is_queued_on_cpu()
            || translated_pointer(self.target, clause)?.is_some())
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

    /// gcc maps a member pointer whenever it maps that pointer's section, though the program has not asked for it.
    fn is_only_for_attaching(&self, clause: &Clause) -> bool {
        let is_attached =
            |other: &Clause| matches!(other.kind, Kind::Attach | Kind::Detach(_)) && other.address == clause.address;
        matches!(clause.kind, Kind::Data(Motion::NONE) | Kind::Delete(_)) && self.clauses.iter().any(is_attached)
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
        match (found.as_ref().filter(|found| found.label.word() == MEMBERS.word()), self.phase) {
            (Some(shared), Phase::Exit(_)) => members.exit(item, shared),
            (Some(shared), _) => members.enter(item, Some(shared)),
            (None, Phase::Enter(_)) if is_grouped && found.is_none() => members.enter(item, None),
            (None, _) if found.is_some() && self.is_only_for_attaching(&self.clauses[index]) => item.counter = None,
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
        item.label = MEMBERS;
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
        let is_member = self.clauses.get(index + 1).is_some_and(|next| next.kind == Kind::Attach);
        if !self.is_entering() || !is_member && !self.is_declared_on_gpu(&self.clauses[index]) {
            return Ok(Argument::Copied);
        }
        let mut item = self.item(self.clauses[index].range()?);
        (item.counter, item.upload, item.source) = (None, Transfer::Always, Source::Fleeting);
        Ok(Argument::MappedOrCopied(self.plan.batch.push(item)))
    }

    fn attach(&mut self, clause: &Clause) {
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

fn lookup(address: usize) -> Item {
    let mut item = Item::new(HostRange::at(address));
    item.counter = None;
    item
}

/// The device address for a scalar that may be a pointer, if it points into mapped data.
///
/// A pointer without a data clause arrives as eight bytes like any others, so this is a guess, which can be turned off.
#[inline]
pub(crate) fn translated_pointer(target: Target<'_>, clause: &Clause) -> Result<Option<usize>> {
    /// Linux maps nothing below the first, and user space ends at the second; most numbers are outside.
    const ADDRESSES: std::ops::Range<usize> = 1 << 16..1 << 56;
    if (clause.size, clause.alignment) != (size_of::<usize>(), align_of::<usize>()) {
        return Ok(None);
    }
    let (value, _) = clause.pointee();
    let is_candidate = ADDRESSES.contains(&value) && Runtime::get()?.translates_pointers;
    Ok(is_candidate
        .then(|| target.lease.data().find(HostRange::at(value)))
        .flatten()
        .map(|found| found.translate(value).0))
}
