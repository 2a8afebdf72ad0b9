//! Data clauses, as any compiler might pass them.

use crate::error::{Error, Result};
use frontend::abi::read_pointer;
use liboffload::HostRange;
use liboffload::mapping::{Release, Transfer};

/// Whether a directive has `if_present`, or does not need its data to be present anyway.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Required,
    Optional,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Motion {
    pub(crate) upload: Transfer,
    pub(crate) download: Transfer,
    /// On exit, for `finalize`.
    pub(crate) release: Release,
    /// In an update.
    pub(crate) need: Need,
}

impl Motion {
    pub(crate) const NONE: Self =
        Self { upload: Transfer::Never, download: Transfer::Never, release: Release::One, need: Need::Optional };
    pub(crate) const IN: Self = Self { upload: Transfer::OnChange, ..Self::NONE };
    pub(crate) const OUT: Self = Self { download: Transfer::OnChange, ..Self::NONE };
    pub(crate) const BOTH: Self = Self { download: Transfer::OnChange, ..Self::IN };

    /// What one flag of gcc's stands for, depending on the directive.
    pub(crate) const fn forced(self) -> Self {
        Self { release: Release::All, need: Need::Required, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `copy`, `copyin`, `copyout` and `create`, or the clauses of `update`.
    Data(Motion),
    /// `delete`.
    Delete(Release),
    Present,
    NoCreate,
    /// An empty section, which only translates its address.
    Empty,
    /// The address is that of a pointer which holds a device address.
    DevicePointer,
    /// The address is a device address.
    DeviceData,
    /// The address is that of a pointer, and the size is how far its value lies before its mapped section.
    Pointer,
    /// The same, for `attach` and for a member's section.
    Attach,
    Detach(Release),
    /// A Fortran array descriptor or `class` container. The clause for its data pointer follows.
    Descriptor,
    /// The size is how many members follow, which share one device copy.
    Struct,
    Private,
    /// The address is a value.
    Literal,
    /// `use_device`: the device address is handed back in place of the address.
    UseDevice(Need),
    /// Nothing is to be done.
    Ignored,
}

/// One list item. Its address is that of a running program, so it is valid as its kind says.
#[derive(Clone, Copy)]
pub(crate) struct Clause {
    pub(crate) kind: Kind,
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) alignment: usize,
}

impl Clause {
    /// For a routine's argument.
    pub(crate) fn new(kind: Kind, address: usize, size: usize) -> Self {
        Self { kind, address, size, alignment: 1 }
    }

    /// An absent optional argument and an unallocated array are null, and have no bytes whatever their size says.
    #[inline]
    pub(crate) fn range(&self) -> Result<HostRange> {
        let size = if self.address == 0 { 0 } else { self.size };
        HostRange::new(self.address, size).ok_or(Error::BadSection { address: self.address, size: size as isize })
    }

    #[inline]
    pub(crate) fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Pointer | Kind::Attach | Kind::Detach(_))
    }

    /// gcc maps a member pointer whenever it maps that pointer's section, though the program has not asked for it.
    pub(crate) fn is_only_for_attaching(&self, clauses: &[Self]) -> bool {
        let is_attached =
            |other: &Self| matches!(other.kind, Kind::Attach | Kind::Detach(_)) && other.address == self.address;
        matches!(self.kind, Kind::Data(Motion::NONE) | Kind::Delete(_) | Kind::Descriptor)
            && clauses.iter().any(is_attached)
    }

    /// For a call that may be an entry or an exit.
    pub(crate) fn is_for_exit(&self) -> bool {
        match self.kind {
            Kind::Data(motion) => motion.download != Transfer::Never,
            kind => matches!(kind, Kind::Delete(_) | Kind::Detach(_)),
        }
    }

    /// The value of the pointer at its address, and the start of that pointer's mapped section.
    #[inline]
    pub(crate) fn pointee(&self) -> (usize, usize) {
        // SAFETY: callers have checked that the address is a pointer's.
        let value = if self.address == 0 { 0 } else { unsafe { read_pointer(self.address) } };
        (value, value.wrapping_add(self.size))
    }

    /// The value of what could be a pointer, going by its size.
    #[inline]
    pub(crate) fn word(&self) -> Option<usize> {
        let is_word = (self.size, self.alignment) == (size_of::<usize>(), align_of::<usize>());
        (is_word && self.address != 0).then(|| self.pointee().0)
    }

    /// gcc passes a `firstprivate` scalar as if it were `copyin`.
    #[inline]
    pub(crate) fn is_passed_by_value(&self) -> bool {
        let is_only_in = |motion: Motion| (motion.upload, motion.download) == (Transfer::OnChange, Transfer::Never);
        matches!(self.kind, Kind::Data(motion) if is_only_in(motion)) && self.is_scalar()
    }

    /// gcc passes a scalar and a tiny array alike. A complex number is twice its alignment.
    #[inline]
    pub(crate) fn is_scalar(&self) -> bool {
        self.address != 0
            && (self.size == self.alignment || self.size == 2 * self.alignment)
            && self.size <= crate::scalars::MAX_BYTES
    }
}
