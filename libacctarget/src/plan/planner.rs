//! The state of one translation from clauses to items.

use super::{Phase, Plan};
use crate::call::{Call, Target};
use crate::clause::{Clause, Kind};
use crate::diagnostics::{Error, Result, Warning};
use frontend::abi::read_pointer;
use gcc_abi::declared::Doubt;
use gcc_abi::kernel_types::KernelTypes;
use liboffload::HostRange;
use liboffload::mapping::{Coverage, Mapping};
use std::sync::atomic::{AtomicBool, Ordering};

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
    /// Tries each that applies until one succeeds. The table changes nothing when it refuses a directive.
    #[inline]
    pub(super) fn in_turn(call: &Call<'_>, phase: Phase, mut carry_out: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let mut attempt = Self::AsGiven;
        loop {
            let Err(error) = carry_out(attempt) else { return Ok(()) };
            if !is_now_declared(call, &error) {
                attempt = attempt.after(phase, &error).ok_or(error)?;
            }
        }
    }

    #[cold]
    fn after(self, phase: Phase, error: &Error) -> Option<Self> {
        let Error::Core(error) = error else { return None };
        let liboffload::Error::PartlyPresent(overlap) = &**error else { return None };
        let extends_members = phase == Phase::Compute && overlap.mapped_coverage != Coverage::Object;
        match self {
            Self::AsGiven | Self::Slices if extends_members => Some(Self::SlicesAndMembers),
            Self::AsGiven => Some(Self::Slices),
            _ => None,
        }
    }
}

/// Whether the error is about absent data that may be a declared variable, which has then been made present.
#[cold]
fn is_now_declared(call: &Call<'_>, error: &Error) -> bool {
    let (Error::Core(error), Some(lease)) = (error, &call.session.lease) else { return false };
    let &liboffload::Error::NotPresent { range, .. } = &**error else { return false };
    let is_assumed = call.session.code.is_none() && call.session.declared.assume_declared(range, lease);
    if is_assumed {
        Warning::Declared(Doubt::AssumedDeclared(range)).once_for(call.context.site);
    }
    is_assumed
}

pub(super) struct Planner<'a> {
    pub(super) plan: &'a mut Plan,
    pub(super) call: &'a Call<'a>,
    pub(super) target: Target<'a>,
    pub(super) phase: Phase,
    pub(super) clauses: &'a [Clause],
    pub(super) attempt: Attempt,
    /// Whether any clause is a pointer. It is worked out at the first clause that is not a plain array.
    pub(super) has_pointers: bool,
    /// The index after the members of the last struct.
    pub(super) members_end: usize,
    /// The same for the last struct that has only pointers for attaching, which are not mapped by themselves.
    pub(super) pointers_end: usize,
}

/// Whether the table has ever had device memory in place of host memory. It saves other programs a look-up.
static HAS_DEVICE_DATA: AtomicBool = AtomicBool::new(false);

impl<'a> Planner<'a> {
    /// Empties `plan`.
    #[inline]
    pub(super) fn new(
        plan: &'a mut Plan,
        call: &'a Call<'a>,
        target: Target<'a>,
        phase: Phase,
        clauses: &'a [Clause],
        attempt: Attempt,
    ) -> Self {
        plan.batch.clear();
        plan.arguments.clear();
        plan.detachments.clear();
        Self { plan, call, target, phase, clauses, attempt, has_pointers: false, members_end: 0, pointers_end: 0 }
    }

    pub(super) fn is_entering(&self) -> bool {
        matches!(self.phase, Phase::Compute | Phase::Region | Phase::Enter(_))
    }

    /// The mapped range that has the byte at `address`.
    pub(super) fn mapped_around(&self, address: usize) -> Option<HostRange> {
        self.target.lease.data().find(HostRange::at(address)).map(|found| found.range)
    }

    pub(super) fn is_absent(&self, address: usize) -> bool {
        self.mapped_around(address).is_none()
    }

    /// Call it before mapping device memory to itself, as Fortran's `deviceptr` does.
    pub(super) fn expect_device_data(&self) {
        HAS_DEVICE_DATA.store(true, Ordering::Relaxed);
    }

    /// The host may be unable to read such data.
    #[inline]
    pub(super) fn may_be_device_data(&self, clause: &Clause) -> bool {
        let is_in_place = |found: Mapping| found.address.0 == found.range.start();
        HAS_DEVICE_DATA.load(Ordering::Relaxed)
            && self.target.lease.data().find(HostRange::at(clause.address())).is_some_and(is_in_place)
    }

    /// The value of a clause that has a pointer's size, and is in the host's memory.
    #[inline]
    pub(super) fn word(&self, clause: &Clause) -> Option<usize> {
        let has_bytes = matches!(clause.kind(), Kind::Data(_) | Kind::Present | Kind::Private);
        // SAFETY: the host can read the bytes of such a clause, unless they are on the device.
        (has_bytes && clause.is_word() && !self.may_be_device_data(clause))
            .then(|| unsafe { read_pointer(clause.address()) })
    }

    /// Reads the kernel's debug information at the first call.
    pub(super) fn kernel_types(&self) -> &'static KernelTypes {
        KernelTypes::of(self.call.context.kernel)
    }

    pub(super) fn warn(&self, warning: Warning) {
        warning.once_for(self.call.context.site);
    }
}
