//! Data clauses, with the meanings that OpenACC gives them.

use crate::diagnostics::{Error, Result};
use frontend::abi::read_pointer;
use gcc_abi::fortran::Descriptor;
use gcc_abi::map::ListItem;
use gcc_abi::names::Operands;
use liboffload::HostRange;
use liboffload::mapping::{Release, Transfer};

/// Whether it is an error for the data to be absent. It is not with `if_present`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Required,
    Optional,
}

/// What a data clause copies.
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

    /// With gcc's "force" flag. That means `finalize` on an exit, and no `if_present` on an update.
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
    /// `firstprivate`.
    Private,
    /// The address is a value.
    Literal,
    /// `use_device`: the device address is handed back in place of the address.
    UseDevice(Need),
    /// Nothing is to be done.
    Ignored,
}

/// The largest scalar is a complex number of 16-byte reals.
pub(crate) const MAX_SCALAR_BYTES: usize = 32;

/// One list item of a running directive. Only unsafe code can make one, so its methods may read what it points at.
#[derive(Clone, Copy)]
pub(crate) struct Clause {
    kind: Kind,
    item: ListItem,
}

/// The clauses of a running directive or routine, with what their names come from.
#[derive(Clone, Copy)]
pub(crate) struct ClauseList<'a> {
    pub(crate) clauses: &'a [Clause],
    /// It has an entry for each clause.
    pub(crate) operands: &'a Operands<'a>,
}

impl<'a> ClauseList<'a> {
    /// For clauses that the runtime has made up.
    pub(crate) fn unnamed(clauses: &'a [Clause]) -> Self {
        Self { clauses, operands: &Operands::Unnamed }
    }
}

/// Where a clause's pointer leads.
#[derive(Clone, Copy)]
pub(crate) struct Pointee {
    /// The pointer's value.
    pub(crate) value: usize,
    /// The start of its mapped section.
    pub(crate) section: usize,
}

impl Clause {
    /// # Safety
    /// `item` must be what `kind` says, and stay valid while the clause is used and until the work that is submitted
    /// for it has finished, as OpenACC requires of a program. The host must be able to read its bytes, unless they are
    /// data that lies on the device.
    #[inline]
    pub(crate) unsafe fn new(kind: Kind, item: ListItem) -> Self {
        Self { kind, item }
    }

    /// For an item whose alignment is not known, such as a routine's argument.
    ///
    /// # Safety
    /// As for [`Self::new`].
    #[inline]
    pub(crate) unsafe fn at(kind: Kind, address: usize, size: usize) -> Self {
        Self { kind, item: ListItem { address, size, alignment: 1 } }
    }

    /// A `delete` of the same item. It touches no host memory, so it may outlast the item.
    pub(crate) fn to_delete(self) -> Self {
        Self { kind: Kind::Delete(Release::One), ..self }
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    #[inline]
    pub(crate) fn item(&self) -> ListItem {
        self.item
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.item.address
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.item.size
    }

    /// An absent optional argument and an unallocated array are null, and have no bytes whatever their size says.
    #[inline]
    pub(crate) fn range(&self) -> Result<HostRange> {
        host_range(self.item.address, if self.item.address == 0 { 0 } else { self.item.size })
    }

    #[inline]
    pub(crate) fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Pointer | Kind::Attach | Kind::Detach(_))
    }

    /// gcc maps a member pointer whenever it maps that pointer's section, though the program has not asked for it.
    pub(crate) fn is_only_for_attaching(&self, clauses: &[Self]) -> bool {
        let attaches_it =
            |other: &Self| matches!(other.kind, Kind::Attach | Kind::Detach(_)) && other.address() == self.address();
        matches!(self.kind, Kind::Data(Motion::NONE) | Kind::Delete(_) | Kind::Descriptor)
            && clauses.iter().any(attaches_it)
    }

    /// For an entry point that serves both entries and exits.
    pub(crate) fn is_for_exit(&self) -> bool {
        match self.kind {
            Kind::Data(motion) => motion.download != Transfer::Never,
            kind => matches!(kind, Kind::Delete(_) | Kind::Detach(_)),
        }
    }

    /// Panics unless the clause [is a pointer](Self::is_pointer).
    #[inline]
    pub(crate) fn pointee(&self) -> Pointee {
        assert!(self.is_pointer());
        // SAFETY: a clause of such a kind is made only for a readable pointer, or for null.
        let value = if self.item.address == 0 { 0 } else { unsafe { read_pointer(self.item.address) } };
        Pointee { value, section: value.wrapping_add(self.item.size) }
    }

    /// The Fortran descriptor that comes with the data clause at `index`, if that has data.
    #[inline]
    pub(crate) fn descriptor_of(clauses: &[Self], index: usize) -> Option<Descriptor<'_>> {
        let descriptor = match &clauses[index..] {
            [data, ..] if data.address() == 0 => return None,
            [_, next, ..] if next.kind == Kind::Descriptor => next,
            // After gfortran 12, an exit releases the descriptor like any other data.
            [_, next, pointer, ..]
                if matches!((next.kind, pointer.kind), (Kind::Delete(_), Kind::Pointer))
                    && pointer.address() == next.address() =>
            {
                next
            }
            _ => return None,
        };
        // SAFETY: a descriptor, like anything that starts with a pointer of the host's, is in the host's memory.
        unsafe { Descriptor::within(descriptor.item, 0) }?.describing(clauses[index].item)
    }

    /// Whether it has a pointer's size and alignment.
    #[inline]
    pub(crate) fn is_word(&self) -> bool {
        self.item.size == size_of::<usize>() && self.item.alignment == align_of::<usize>() && self.item.address != 0
    }

    /// gcc passes a `firstprivate` scalar as if it were `copyin`.
    #[inline]
    pub(crate) fn is_passed_by_value(&self) -> bool {
        matches!(self.kind, Kind::Data(Motion { upload: Transfer::OnChange, download: Transfer::Never, .. }))
            && self.is_scalar()
    }

    /// gcc passes a scalar and a tiny array alike. A complex number is twice its alignment.
    #[inline]
    pub(crate) fn is_scalar(&self) -> bool {
        let ListItem { address, size, alignment } = self.item;
        address != 0 && (size == alignment || size == 2 * alignment) && size <= MAX_SCALAR_BYTES
    }
}

#[inline]
pub(crate) fn host_range(address: usize, size: usize) -> Result<HostRange> {
    HostRange::new(address, size).ok_or(Error::BadSection { address, size: size as isize })
}
