//! How clang passes a construct's data clauses and launch parameters.

use crate::error::{Error, Result};
use crate::invocation::Mode;
use crate::source;
use liboffload::{Geometry, Label};
use std::cell::Cell;
use std::ffi::c_void;

bitflags::bitflags! {
    /// A clause's map type and modifiers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub(crate) struct MapType: u64 {
        const TO = 0x1;
        const FROM = 0x2;
        const ALWAYS = 0x4;
        const DELETE = 0x8;
        /// The base is the address of a pointer, which is to be attached to the section.
        const POINTER_AND_OBJECT = 0x10;
        const KERNEL_PARAMETER = 0x20;
        /// `use_device_ptr` and `use_device_addr`: the device address is written over the base.
        const RETURNED = 0x40;
        const PRIVATE = 0x80;
        /// The base is a value, not an address.
        const LITERAL = 0x100;
        const IMPLICIT = 0x200;
        const CLOSE = 0x400;
        const PRESENT = 0x1000;
        const HOLD = 0x2000;
        /// Only attaches the pointer at the base. From clang 22.
        const ATTACH = 0x4000;
        /// The section is described by an array of [`Dimension`].
        const STRIDED = 1 << 44;

        const MOTION = Self::TO.bits() | Self::FROM.bits();
        const LAMBDA_CAPTURE = Self::POINTER_AND_OBJECT.bits() | Self::LITERAL.bits() | Self::IMPLICIT.bits();
    }
}

impl MapType {
    /// The position of the clause for the struct that this is a member of.
    #[inline]
    pub(crate) fn parent(self) -> Option<usize> {
        (self.bits() as usize >> 48).checked_sub(1)
    }
}

/// A user-defined mapper. It calls `__tgt_push_mapper_component` with `handle` for each part of the section.
pub(crate) type Mapper =
    unsafe extern "C" fn(handle: *mut c_void, base: usize, begin: usize, size: i64, kind: MapType, name: usize);

/// One list item. Its addresses are those of a running program, so they are valid as its map type says.
#[derive(Clone, Copy)]
pub(crate) struct Clause {
    pub(crate) base: usize,
    pub(crate) begin: usize,
    pub(crate) size: i64,
    pub(crate) kind: MapType,
    pub(crate) name: usize,
    pub(crate) mapper: Option<Mapper>,
}

impl Clause {
    /// As a log shows it.
    pub(crate) fn describe(&self) -> String {
        let has = |flags| self.kind.contains(flags);
        let kinds = [
            (MapType::LITERAL, "literal"),
            (MapType::PRIVATE, "firstprivate"),
            (MapType::ATTACH, "attach"),
            (MapType::MOTION, "tofrom"),
            (MapType::TO, "to"),
            (MapType::FROM, "from"),
            (MapType::DELETE, "delete"),
            (MapType::RETURNED, "use_device"),
        ];
        let kind = kinds.into_iter().find(|&(flags, _)| has(flags)).map_or("alloc", |(_, word)| word);
        let name = self.label().variable().map_or_else(|| "?".to_owned(), |variable| variable.name);
        let size = if has(MapType::STRIDED) { "strided".to_owned() } else { format!("{} bytes", self.size) };
        format!("{kind}({name}), {size}{}", if has(MapType::IMPLICIT) { ", implicit" } else { "" })
    }

    #[inline]
    pub(crate) fn label(&self) -> Label {
        source::label(self.name)
    }

    /// The host value of the pointer at the base.
    #[inline]
    fn pointer_value(&self) -> usize {
        // SAFETY: callers have checked that the map type makes the base a pointer's address.
        unsafe { frontend::abi::read_pointer(self.base) }
    }

    /// The address from which the section is indexed. Not for the end of a `target data`, which may have new bases.
    #[inline]
    pub(crate) fn object(&self) -> usize {
        let is_indirect = self.kind.intersects(MapType::POINTER_AND_OBJECT | MapType::ATTACH) && self.base != 0;
        if is_indirect { self.pointer_value() } else { self.base }
    }
}

/// One dimension of a strided section, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Dimension {
    /// The first index.
    pub(crate) offset: usize,
    pub(crate) count: usize,
    /// In bytes.
    pub(crate) stride: usize,
}

/// The parallel arrays, as they arrive.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Arrays {
    pub(super) bases: *const Cell<usize>,
    pub(super) begins: *const usize,
    pub(super) sizes: *const i64,
    pub(super) kinds: *const MapType,
    pub(super) names: *const usize,
    pub(super) mappers: *const Option<Mapper>,
}

/// What is wrong with a call's arguments. It is small, since it shares a result with them on the steady path.
#[derive(Clone, Copy)]
pub(crate) enum Malformed {
    Version(u32),
    List(i32),
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Self {
        match malformed {
            Malformed::Version(version) => Self::UnknownArgumentVersion(version),
            Malformed::List(count) => Self::BadClauseList(count),
        }
    }
}

/// A construct's list items.
#[derive(Clone, Copy)]
pub(crate) struct Clauses<'a> {
    /// Each has `len` items; only `names` and `mappers` may be null.
    arrays: &'a Arrays,
    len: usize,
}

impl<'a> Clauses<'a> {
    /// # Safety
    /// The arrays must be as clang makes them, with `count` items.
    #[inline(always)]
    pub(super) unsafe fn new(count: i32, arrays: &'a Arrays) -> Result<Self, Malformed> {
        let Arrays { bases, begins, sizes, kinds, .. } = arrays;
        let is_whole = || !(bases.is_null() || begins.is_null() || sizes.is_null() || kinds.is_null());
        let len = usize::try_from(count).ok().filter(|&len| len == 0 || is_whole()).ok_or(Malformed::List(count))?;
        Ok(Self { arrays, len })
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Clause {
        assert!(index < self.len);
        let Arrays { bases, begins, sizes, kinds, names, mappers } = *self.arrays;
        // SAFETY: the arrays that are there have this item.
        unsafe {
            Clause {
                base: (*bases.add(index)).get(),
                begin: *begins.add(index),
                size: *sizes.add(index),
                kind: *kinds.add(index),
                name: if names.is_null() { 0 } else { *names.add(index) },
                mapper: if mappers.is_null() { None } else { *mappers.add(index) },
            }
        }
    }

    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Clause> {
        let (arrays, len) = (*self.arrays, self.len);
        // A copy, which the compiler knows that nothing changes.
        (0..len).map(move |index| Clauses { arrays: &arrays, len }.get(index))
    }

    /// The clauses for the members of the struct at `index`.
    pub(crate) fn members(&self, index: usize) -> impl Iterator<Item = Clause> {
        self.iter().filter(move |clause| clause.kind.parent() == Some(index))
    }

    /// Hands a device address back to the program.
    pub(crate) fn set_result(&self, index: usize, address: usize) {
        assert!(index < self.len);
        // SAFETY: the array has this item.
        unsafe { &*self.arrays.bases.add(index) }.set(address);
    }
}

/// `__tgt_target_kernel`'s last argument. Version 1 ends after `trip_count`.
#[repr(C)]
pub(super) struct KernelArguments {
    version: u32,
    count: i32,
    arrays: Arrays,
    trip_count: u64,
    later: Later,
}

#[repr(C)]
struct Later {
    flags: u64,
    teams: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
}

impl Later {
    const NONE: Self = Self { flags: 0, teams: [0; 3], threads: [0; 3], shared_bytes: 0 };
}

/// What a `target` construct asks for.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub(crate) clauses: Clauses<'a>,
    /// -1 for a construct without teams.
    teams: i32,
    threads: i32,
    later: Option<&'a Later>,
    /// Of the loop that the teams share; 0 if there is none, or it is not known.
    pub(crate) iterations: u64,
    pub(crate) mode: Mode,
    /// Whether the kernel takes a pointer to a launch environment before its other parameters.
    pub(crate) takes_environment: bool,
}

impl<'a> Launch<'a> {
    /// For compilers from before the argument structure.
    #[inline(always)]
    pub(super) fn plain(clauses: Clauses<'a>, teams: i32, threads: i32, mode: Mode) -> Self {
        Self { clauses, teams, threads, later: None, iterations: 0, mode, takes_environment: false }
    }

    /// `least` is the mode that the entry point stands for.
    ///
    /// # Safety
    /// `arguments` must be null, or start with a version and be laid out as that version says.
    #[inline(always)]
    pub(super) unsafe fn decode(
        arguments: *const KernelArguments,
        teams: i32,
        threads: i32,
        least: Mode,
    ) -> Result<Self, Malformed> {
        const NOWAIT: u64 = 1;
        // SAFETY: only fields that the version has are read.
        unsafe {
            let version = if arguments.is_null() { 0 } else { (*arguments).version };
            if !(1..=3).contains(&version) {
                return Err(Malformed::Version(version));
            }
            let clauses = Clauses::new((*arguments).count, &(*arguments).arrays)?;
            let later = (version >= 2).then(|| &(*arguments).later);
            let mode = if later.is_some_and(|later| later.flags & NOWAIT != 0) { Mode::Deferred } else { least };
            Ok(Self {
                clauses,
                teams,
                threads,
                later,
                iterations: (*arguments).trip_count,
                mode,
                takes_environment: version >= 3,
            })
        }
    }

    /// Whether the construct starts no team of its own.
    #[inline(always)]
    pub(crate) fn is_serial(&self) -> bool {
        self.teams < 0
    }

    #[inline(always)]
    pub(crate) fn geometry(&self) -> Geometry {
        let (teams, threads) = (u32::try_from(self.teams).unwrap_or(1), u32::try_from(self.threads).unwrap_or(0));
        let Later { teams: [_, y, z], threads: [_, height, depth], shared_bytes, .. } =
            *self.later.unwrap_or(&Later::NONE);
        Geometry { groups: [teams, y, z], threads: [threads, height, depth], shared_bytes }
    }
}
