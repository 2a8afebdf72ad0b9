//! Carries a plan out in the core's table.

use super::planner::Attempt;
use super::{Detachment, Phase, Plan, arrays, names, structs};
use crate::call::{Call, Target};
use crate::clause::{Clause, ClauseList, Kind};
use crate::diagnostics::Result;
use crate::session::Download;
use liboffload::HostRange;
use liboffload::mapping::{Counter, Item, Transfer};

impl Plan {
    #[inline]
    pub(crate) fn enter(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        phase: Phase,
        list @ ClauseList { clauses, .. }: ClauseList<'_>,
    ) -> Result<()> {
        Attempt::in_turn(call, phase, |attempt| {
            self.fill(call, target, phase, clauses, attempt)?;
            self.name_items(call, list);
            let (data, batch) = (target.lease.data(), &mut self.batch);
            // SAFETY: the items are those of clauses, whose memory is valid until the work is done.
            Ok(unsafe {
                match phase {
                    Phase::Compute => data.enter_briefly(batch, target.queue, target.listener),
                    _ => data.enter(batch, target.queue, target.listener),
                }
            }?)
        })
        .map_err(|error| names::name_in(error, call, list))?;
        self.has_unattached =
            phase != Phase::Compute && !self.detachments.is_empty() && note_unattached(call, target, clauses);
        self.note_mappings(call, target);
        if let Some(code) = &call.session.code {
            code.set_link_pointers(&self.batch, target.queue)?;
        }
        Ok(())
    }

    /// Ends what [`Self::enter`] began for a construct.
    #[inline]
    pub(crate) fn leave(&mut self, call: &Call<'_>, target: Target<'_>) -> Result<()> {
        let data = target.lease.data();
        for &Detachment { pointer, release } in &self.detachments {
            data.detach(pointer.address(), pointer.pointee().value, release, target.queue, target.listener)?;
            if self.has_unattached {
                call.session.unattached.remove(pointer.address(), release);
            }
        }
        // SAFETY: as in `enter`.
        unsafe { data.exit(&mut self.batch, target.queue, target.listener) }?;
        self.note_async_work(call, target);
        Ok(())
    }

    pub(crate) fn exit(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        counter: Counter,
        list @ ClauseList { clauses, .. }: ClauseList<'_>,
    ) -> Result<()> {
        let follows_array = |clause: &Clause| clause.is_pointer() || arrays::may_release_descriptor(clause);
        // An exit detaches pointers before the table can refuse it, so it cannot be tried twice.
        let attempt = if clauses.iter().any(follows_array) { Attempt::Slices } else { Attempt::AsGiven };
        self.fill(call, target, Phase::Exit(counter), clauses, attempt)?;
        self.name_items(call, list);
        self.has_unattached = call.session.unattached.is_used();
        self.leave(call, target).map_err(|error| names::name_in(error, call, list))
    }

    pub(crate) fn update(&mut self, call: &Call<'_>, target: Target<'_>, list: ClauseList<'_>) -> Result<()> {
        Attempt::in_turn(call, Phase::Update, |attempt| {
            self.fill(call, target, Phase::Update, list.clauses, attempt)?;
            self.name_items(call, list);
            // SAFETY: as in `enter`.
            Ok(unsafe { target.lease.data().update(&mut self.batch, target.queue, target.listener) }?)
        })
        .map_err(|error| names::name_in(error, call, list))?;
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

/// Remembers the pointers that an entry could not attach, since their struct is absent. Returns whether there are any.
fn note_unattached(call: &Call<'_>, target: Target<'_>, clauses: &[Clause]) -> bool {
    let mut has_any = false;
    for clause in clauses.iter().filter(|clause| clause.kind() == Kind::Attach && clause.address() != 0) {
        if target.lease.data().find(HostRange::at(clause.address())).is_none() {
            let mut prefixes = (0..clauses.len()).filter_map(|index| structs::prefix_of_pointers(clauses, index));
            let prefix = prefixes.find(|prefix| (prefix.start()..prefix.end()).contains(&clause.address()));
            call.session.unattached.add(clause, prefix);
            has_any = true;
        }
    }
    has_any
}
