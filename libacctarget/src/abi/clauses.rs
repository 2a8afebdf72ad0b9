//! What each of gcc's map kinds means in OpenACC.

use super::gfortran;
use crate::clause::{Clause, Kind, Motion, Need};
use crate::diagnostics::{Error, Result};
use gcc_abi::map::{Direction, MapArrays, MapKind, Modifier};
use liboffload::mapping::{Release, Transfer};
use smallvec::SmallVec;

pub(super) type Clauses = SmallVec<[Clause; 16]>;

/// Fills `clauses`, which is the caller's so that it need not be moved.
///
/// # Safety
/// The arrays must be those of a running OpenACC directive.
#[inline]
pub(super) unsafe fn decode<'a>(arrays: MapArrays<'_>, clauses: &'a mut Clauses) -> Result<&'a [Clause]> {
    let entries = arrays.entries();
    clauses.reserve(entries.len());
    // SAFETY: the caller vouches for the items, and those that gfortran gets wrong are corrected below.
    clauses.extend(entries.map(|entry| unsafe { Clause::new(KINDS[usize::from(entry.code)], entry.item) }));
    if !arrays.codes().all(|code| IS_FINAL[usize::from(code)]) {
        if let Some(code) = arrays.codes().find(|&code| kind_of(code).is_none()) {
            return Err(Error::UnknownMapKind(code));
        }
        // SAFETY: they are a whole directive's clauses.
        unsafe { gfortran::correct(clauses) };
    }
    Ok(clauses)
}

// Two tables, since loading an `Option<Kind>` compiles to a load for each byte.
static KINDS: [Kind; 256] = TABLES.0;
/// Whether a code is known, and never needs correcting.
static IS_FINAL: [bool; 256] = TABLES.1;

const TABLES: ([Kind; 256], [bool; 256]) = {
    let (mut kinds, mut is_final) = ([Kind::Ignored; 256], [false; 256]);
    let mut code = 0;
    while code < kinds.len() {
        if let Some(kind) = kind_of(code as u8) {
            kinds[code] = kind;
            is_final[code] = !matches!(kind, Kind::DevicePointer | Kind::Descriptor | Kind::Struct);
        }
        code += 1;
    }
    (kinds, is_final)
};

/// Returns `None` for a code that is unknown, or only OpenMP's.
const fn kind_of(code: u8) -> Option<Kind> {
    let Some(map_kind) = MapKind::decode(code) else { return None };
    Some(match map_kind {
        MapKind::Data(direction, Modifier::None) => Kind::Data(motion(direction, Transfer::OnChange)),
        MapKind::Data(direction, Modifier::Force) => Kind::Data(motion(direction, Transfer::OnChange).forced()),
        MapKind::Data(direction, Modifier::Always) => Kind::Data(motion(direction, Transfer::Always)),
        MapKind::DeviceResident => Kind::Data(Motion::NONE),
        MapKind::Present => Kind::Present,
        MapKind::IfPresent => Kind::NoCreate,
        MapKind::Release => Kind::Delete(Release::One),
        MapKind::Delete => Kind::Delete(Release::All),
        MapKind::EmptySection => Kind::Empty,
        MapKind::Link | MapKind::DeleteEmptySection => Kind::Ignored,
        MapKind::Pointer | MapKind::AlwaysPointer => Kind::Pointer,
        MapKind::Attach => Kind::Attach,
        MapKind::Detach => Kind::Detach(Release::One),
        MapKind::DetachAll => Kind::Detach(Release::All),
        MapKind::Descriptor => Kind::Descriptor,
        MapKind::Struct | MapKind::UnorderedStruct => Kind::Struct,
        MapKind::Firstprivate => Kind::Private,
        MapKind::FirstprivateValue => Kind::Literal,
        MapKind::DevicePointer => Kind::DevicePointer,
        MapKind::UseDevicePointer => Kind::UseDevice(Need::Required),
        MapKind::UseDevicePointerIfPresent => Kind::UseDevice(Need::Optional),
        MapKind::Data(_, Modifier::Implicit | Modifier::AlwaysPresent)
        | MapKind::PointerToEmptySection
        | MapKind::AttachEmptySection => return None,
    })
}

const fn motion(direction: Direction, transfer: Transfer) -> Motion {
    match direction {
        Direction::None => Motion::NONE,
        Direction::To => Motion { upload: transfer, ..Motion::NONE },
        Direction::From => Motion { download: transfer, ..Motion::NONE },
        Direction::Both => Motion { upload: transfer, download: transfer, ..Motion::NONE },
    }
}
