//! The types that matter for mapping: which slots are pointers, and where structs have theirs.

use std::collections::BTreeMap;

/// The type of the variable in one of a kernel's slots.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum SlotType {
    /// A pointer, or a struct that has only a pointer.
    Pointer,
    /// An integer, a real number or an enumeration.
    Number,
    /// The slot has no type, but the kernel is Fortran and none of its variables is a scalar pointer.
    ProbablyNumber,
    /// Anything else, or there is no debug information.
    #[default]
    Unknown,
}

pub(super) struct Struct {
    pub(super) bytes: usize,
    /// The offsets of its pointers and array descriptors.
    pub(super) pointers: Vec<usize>,
}

/// The types of one kernel.
#[derive(Default)]
pub struct KernelTypes {
    pub(super) slots: Vec<SlotType>,
    /// For the slots after those.
    pub(super) other_slots: SlotType,
    /// The structs that its variables are, or point at.
    pub(super) structs: Vec<Struct>,
}

/// The kernels of one compilation unit, by their address in the file.
pub(super) type Kernels = BTreeMap<u64, KernelTypes>;

pub(super) static UNKNOWN: KernelTypes =
    KernelTypes { slots: Vec::new(), other_slots: SlotType::Unknown, structs: Vec::new() };

impl KernelTypes {
    /// The type of the list item at `index`.
    #[inline]
    pub fn slot(&self, index: usize) -> SlotType {
        self.slots.get(index).copied().unwrap_or(self.other_slots)
    }

    /// The size of the kernel's struct that has a pointer at an offset that `is_pointer` accepts. Of several it is the
    /// smallest, so that it never reaches beyond the true one.
    pub fn struct_bytes(&self, is_pointer: impl Fn(usize) -> bool) -> Option<usize> {
        let has_pointer = |candidate: &&Struct| candidate.pointers.iter().any(|&offset| is_pointer(offset));
        self.structs.iter().filter(has_pointer).map(|candidate| candidate.bytes).min()
    }
}
