//! A directive's items, and how they enter, exit and are updated.

mod arrays;
mod members;
mod structs;
mod translate;
mod unattached;
mod values;

pub(crate) use members::Members;
pub(crate) use unattached::Unattached;

use crate::call::{Call, Target};
use crate::clause::{Clause, Kind};
use crate::downloads::Download;
use crate::error::Result;
use crate::gpu;
use frontend::abi::read_pointer;
use liboffload::HostRange;
use liboffload::mapping::{Batch, Counter, Item, Release, Transfer};
use std::cell::RefCell;
use translate::Attempt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Entry to a compute construct.
    Compute,
    /// Entry to a data construct.
    Region,
    Enter(Counter),
    Exit(Counter),
    Update,
}

/// What a kernel gets for a clause.
#[derive(Clone, Copy)]
pub(crate) enum Argument {
    /// The clause's own address.
    Unchanged,
    /// That address on the device, going by this item.
    Mapped(usize),
    /// The same if the item is present, and otherwise the address of a private copy.
    MappedOrCopied(usize),
    Copied,
    /// The address of a private copy of a pointer, whose value is translated by this item.
    Pointer(usize),
    /// As `Mapped` if the first item is present. Otherwise a private copy, whose pointer is translated by the second.
    MappedOrPointer(usize, usize),
}

/// A directive's items.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) batch: Batch,
    /// One for each clause.
    pub(crate) arguments: Vec<Argument>,
    /// Whether each clause is a plain array, and has the item of its own index.
    pub(crate) has_only_arrays: bool,
    /// The pointers to detach on exit.
    detachments: Vec<(usize, Release)>,
    /// Whether some of them may be [`Unattached`].
    has_unattached: bool,
}

thread_local! {
    #[expect(clippy::vec_box, reason = "plans move in and out at each directive, and are large")]
    static SPARE: RefCell<Vec<Box<Plan>>> = const { RefCell::new(Vec::new()) };
}

impl Plan {
    /// A plan that has memory from one of this thread's earlier ones.
    #[inline]
    pub(crate) fn take() -> Box<Self> {
        SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn recycle(self: Box<Self>) {
        _ = SPARE.try_with(|spare| spare.borrow_mut().push(self));
    }

    // The host ranges below are the program's list items, which OpenACC has it keep until the work is done.

    #[inline]
    pub(crate) fn enter(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        phase: Phase,
        clauses: &[Clause],
    ) -> Result<()> {
        Attempt::each(phase, |attempt| {
            self.fill(call, target, phase, clauses, attempt)?;
            // SAFETY: see above.
            Ok(unsafe {
                let (data, batch) = (target.lease.data(), &mut self.batch);
                match phase {
                    Phase::Compute => data.enter_briefly(batch, target.queue, target.listener),
                    _ => data.enter(batch, target.queue, target.listener),
                }
            }?)
        })?;
        self.has_unattached =
            phase != Phase::Compute && !self.detachments.is_empty() && note_unattached(call, target, clauses);
        self.note_mappings(call, target);
        call.session.code.as_ref().map_or(Ok(()), |code| gpu::point_links(code, target, &self.batch))
    }

    /// Ends what [`Self::enter`] began for a construct.
    #[inline(always)]
    pub(crate) fn leave(&mut self, call: &Call<'_>, target: Target<'_>) -> Result<()> {
        let data = target.lease.data();
        for &(pointer, release) in &self.detachments {
            // SAFETY: see above.
            data.detach(pointer, unsafe { read_pointer(pointer) }, release, target.queue, target.listener)?;
            if self.has_unattached {
                call.session.unattached.remove(pointer, release);
            }
        }
        // SAFETY: see above.
        unsafe { data.exit(&mut self.batch, target.queue, target.listener) }?;
        self.note_async_work(call, target);
        Ok(())
    }

    pub(crate) fn exit(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        counter: Counter,
        clauses: &[Clause],
    ) -> Result<()> {
        let follows_array = |clause: &Clause| clause.is_pointer() || arrays::may_release_descriptor(clause);
        // An exit detaches pointers before the table can refuse it, so it cannot be tried twice.
        let attempt = if clauses.iter().any(follows_array) { Attempt::Slices } else { Attempt::AsGiven };
        self.fill(call, target, Phase::Exit(counter), clauses, attempt)?;
        self.has_unattached = call.session.unattached.is_used();
        self.leave(call, target)
    }

    pub(crate) fn update(&mut self, call: &Call<'_>, target: Target<'_>, clauses: &[Clause]) -> Result<()> {
        Attempt::each(Phase::Update, |attempt| {
            self.fill(call, target, Phase::Update, clauses, attempt)?;
            // SAFETY: see above.
            Ok(unsafe { target.lease.data().update(&mut self.batch, target.queue, target.listener) }?)
        })?;
        self.note_async_work(call, target);
        Ok(())
    }

    #[inline]
    fn note_async_work(&self, call: &Call<'_>, target: Target<'_>) {
        if call.is_async() {
            // A range that stays mapped after an exit was not downloaded.
            let was_downloaded = |item: &&Item| match item.download {
                Transfer::Never => false,
                Transfer::OnChange => target.lease.data().find(item.range).is_none(),
                Transfer::Always => true,
            };
            call.add_downloads(Download::Copy, self.batch.items().iter().filter(was_downloaded).map(|item| item.range));
            self.note_mappings(call, target);
        }
    }

    #[inline]
    fn note_mappings(&self, call: &Call<'_>, target: Target<'_>) {
        if let Some(recording) = &call.recording {
            recording.add_items(target.lease, self.batch.items());
        }
    }
}

/// Follows an entry, and gives whether it has left any pointer unattached.
fn note_unattached(call: &Call<'_>, target: Target<'_>, clauses: &[Clause]) -> bool {
    let mut has_any = false;
    for clause in clauses.iter().filter(|clause| clause.kind == Kind::Attach && clause.address != 0) {
        if target.lease.data().find(HostRange::at(clause.address)).is_none() {
            let mut prefixes = (0..clauses.len()).filter_map(|index| structs::prefix_of_pointers(clauses, index));
            let prefix = prefixes.find(|prefix| (prefix.start()..prefix.end()).contains(&clause.address));
            call.session.unattached.add(clause, prefix);
            has_any = true;
        }
    }
    has_any
}
