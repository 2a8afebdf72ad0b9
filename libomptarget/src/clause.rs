//! A construct's data clauses, in no particular compiler's encoding.

use crate::error::{Error, Result};
use crate::runs::Runs;
use crate::site::Site;
use liboffload::{HostRange, Label};

bitflags::bitflags! {
    /// A list item's map type and modifiers, and what else is to be done with it.
    ///
    /// Nothing depends on the values. They equal clang's, so that decoding those compiles to one mask.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct MapType: u32 {
        const TO = 1 << 0;
        const FROM = 1 << 1;
        const ALWAYS = 1 << 2;
        const DELETE = 1 << 3;
        /// The base is the address of the section's base pointer, which is attached to the section.
        const BASE_POINTER = 1 << 4;
        /// The item gives the kernel's next parameter.
        const PARAMETER = 1 << 5;
        /// `use_device_ptr` and `use_device_addr`: the program gets the device address back.
        const USE_DEVICE = 1 << 6;
        /// The kernel gets a copy of its own, which is not entered in the table.
        const PRIVATE = 1 << 7;
        /// The base is a value, not an address.
        const BY_VALUE = 1 << 8;
        /// No clause names the item.
        const IMPLICIT = 1 << 9;
        const CLOSE = 1 << 10;
        const PRESENT = 1 << 12;
        /// `ompx_hold`.
        const HOLD = 1 << 13;
        /// The item maps nothing, and only attaches the pointer at the base.
        const ATTACH = 1 << 14;
        /// `fb_nullify`: with `USE_DEVICE`, the program gets null for what is not mapped.
        const NULL_IF_ABSENT = 1 << 15;

        /// The item only comes with a list item, as its descriptor does, and is left out if it is absent.
        const IF_PRESENT = 1 << 31;

        const MOTION = Self::TO.bits() | Self::FROM.bits();
    }
}

/// A pointer variable of the program.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PointerVariable(Source);

#[derive(Clone, Copy, Debug)]
enum Source {
    Address(usize),
    Value(usize),
}

impl PointerVariable {
    /// One that is read when its value is needed. `None` if `address` is null.
    ///
    /// # Safety
    /// Any other `address` must be that of a pointer, for as long as the result is used.
    #[inline]
    pub(crate) unsafe fn at(address: usize) -> Option<Self> {
        (address != 0).then_some(Self(Source::Address(address)))
    }

    /// One that has been read, and may be gone by the time that its construct runs.
    #[inline]
    pub(crate) fn with_value(value: usize) -> Self {
        Self(Source::Value(value))
    }

    #[inline]
    fn value(self) -> usize {
        match self.0 {
            // SAFETY: the caller of `at` vouched for it.
            Source::Address(address) => unsafe { frontend::abi::read_pointer(address) },
            Source::Value(value) => value,
        }
    }
}

/// One list item of a clause.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clause {
    /// The address of the variable that the section belongs to, unless the map type says otherwise.
    pub(crate) base: usize,
    /// The pointer at `base`, if the section is indexed from its value. Only entries and updates need it.
    pub(crate) base_pointer: Option<PointerVariable>,
    /// Where the section starts.
    pub(crate) begin: usize,
    /// In bytes. A mistake in the program can make it negative.
    pub(crate) size: i64,
    pub(crate) map_type: MapType,
    /// The index of the item for the struct that this is a member of.
    pub(crate) parent: Option<usize>,
    /// Whether [`ClauseList::run_mapper`] gives the parts to map.
    pub(crate) has_mapper: bool,
    /// Whether [`ClauseList::strided_runs`] gives the section, in place of `begin` and `size`.
    pub(crate) is_strided: bool,
    /// Whether the base is the address of a pointer in a lambda, which has captured the variable at `begin`.
    pub(crate) is_lambda_capture: bool,
    pub(crate) label: Label,
}

impl Clause {
    /// The address from which the section is indexed.
    #[inline]
    pub(crate) fn object(&self) -> usize {
        self.base_pointer.map_or(self.base, PointerVariable::value)
    }

    #[inline]
    pub(crate) fn checked_range(&self) -> Option<HostRange> {
        HostRange::new(self.begin, usize::try_from(self.size).ok()?)
    }

    #[inline]
    pub(crate) fn range(&self) -> Result<HostRange> {
        match self.checked_range() {
            Some(range) => Ok(range),
            None => Err(Error::BadSize { label: self.label, begin: self.begin, size: self.size }),
        }
    }

    /// As a log shows it.
    pub(crate) fn describe(&self) -> String {
        const WORDS: [(MapType, &str); 8] = [
            (MapType::BY_VALUE, "literal"),
            (MapType::PRIVATE, "firstprivate"),
            (MapType::ATTACH, "attach"),
            (MapType::MOTION, "tofrom"),
            (MapType::TO, "to"),
            (MapType::FROM, "from"),
            (MapType::DELETE, "delete"),
            (MapType::USE_DEVICE, "use_device"),
        ];
        let has = |flags| self.map_type.contains(flags);
        let kind = WORDS.into_iter().find(|&(flags, _)| has(flags)).map_or("alloc", |(_, word)| word);
        let name = self.label.variable().map_or_else(|| "?".to_owned(), |variable| variable.name);
        let size = if self.is_strided { "strided".to_owned() } else { format!("{} bytes", self.size) };
        format!("{kind}({name}), {size}{}", if has(MapType::IMPLICIT) { ", implicit" } else { "" })
    }
}

/// A construct's list items as one compiler passes them. Each is decoded when it is asked for.
///
/// # Safety
/// Every item that it gives must name host memory that is valid, as its map type says, until the construct ends.
pub(crate) unsafe trait ClauseList {
    /// Whether a CPU device runs the functions that the compiler made for the host, as with gcc.
    const RUNS_HOST_CODE: bool = false;

    fn len(&self) -> usize;

    /// Panics if there is no such item.
    fn get(&self, index: usize) -> Clause;

    fn iter(&self) -> impl Iterator<Item = Clause>;

    /// The items for the members of the struct at `index`.
    fn members(&self, index: usize) -> impl Iterator<Item = Clause> {
        self.iter().filter(move |clause| clause.parent == Some(index))
    }

    /// Hands the program the device address for an item with [`MapType::USE_DEVICE`].
    fn return_device_address(&self, index: usize, address: usize);

    /// For such an item, if the address that is wanted may be one that it holds and not its own.
    fn pointee(&self, _index: usize) -> Option<Pointee> {
        None
    }

    /// Adds the name of the item that `error` is about, if names are looked up only when they are needed.
    fn name_in(&self, _error: &mut Error, _site: Site) {}

    /// Runs the user-defined mapper of the item at `index`, which calls `visit` with each part to map.
    ///
    /// # Safety
    /// `section` must be that item or one of its strided runs, but for its modifiers.
    unsafe fn run_mapper(&self, index: usize, section: &Clause, visit: &mut dyn FnMut(&mut Clause));

    /// The contiguous pieces of a strided item. `warn` is told what had to be assumed.
    fn strided_runs(&self, index: usize, site: Site, warn: impl Fn(Error)) -> Result<Runs<1>>;
}

/// The host address that a list item holds.
#[derive(Clone, Copy)]
pub(crate) enum Pointee {
    Certain(usize),
    /// The compiler does not say whether the item is a pointer. It is taken to be one if it is not mapped itself.
    IfAbsent(usize),
}
