//! What debug information says of a kernel's arguments and variables.

mod dwarf;

use frontend::sync::Mutex;
use frontend::{debug_info, loader, lock};
use host_process::cache::{CacheKey, DirectMapped};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

/// The type of the variable in one of a kernel's clauses.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum SlotType {
    Pointer,
    Number,
    /// The slot has no type, but the kernel is Fortran and none of its variables is a scalar pointer.
    ProbablyNumber,
    #[default]
    Unknown,
}

struct Struct {
    bytes: usize,
    /// The offsets of its pointers and array descriptors.
    pointers: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct KernelTypes {
    slots: Vec<SlotType>,
    other_slots: SlotType,
    /// Those that its variables are, or point at.
    structs: Vec<Struct>,
}

/// The kernels of one loaded object, by their address in the file.
type Kernels = BTreeMap<u64, KernelTypes>;

static UNKNOWN: KernelTypes = KernelTypes { slots: Vec::new(), other_slots: SlotType::Unknown, structs: Vec::new() };

#[derive(Clone, Copy, PartialEq, Eq)]
struct KernelKey {
    address: usize,
    /// The loader's, since another library may be loaded at the same address.
    generation: u64,
}

impl CacheKey for KernelKey {
    #[inline]
    fn slot(self) -> usize {
        self.address ^ self.address >> 6
    }
}

impl KernelTypes {
    /// For the kernel at this address. A data construct, with 0 there, has none.
    #[inline]
    pub(crate) fn of(kernel: usize) -> &'static Self {
        thread_local! {
            static RECENT: DirectMapped<KernelKey, &'static KernelTypes, 64> =
                const { DirectMapped::filled_with(KernelKey { address: 0, generation: 0 }, &UNKNOWN) };
        }
        if kernel == 0 {
            return &UNKNOWN;
        }
        let key = KernelKey { address: kernel, generation: loader::generation(kernel) };
        RECENT.with(|recent| recent.get_or_insert_with(key, || look_up(kernel).unwrap_or(&UNKNOWN)))
    }

    pub(crate) fn slot(&self, index: usize) -> SlotType {
        self.slots.get(index).copied().unwrap_or(self.other_slots)
    }

    /// The size of the kernel's struct that has a pointer at an offset that `is_pointer` accepts. Of several it is the
    /// least, so that it never reaches beyond the true one.
    pub(crate) fn struct_bytes(&self, is_pointer: impl Fn(usize) -> bool) -> Option<usize> {
        self.structs
            .iter()
            .filter(|own| own.pointers.iter().any(|&offset| is_pointer(offset)))
            .map(|own| own.bytes)
            .min()
    }
}

#[cold]
fn look_up(kernel: usize) -> Option<&'static KernelTypes> {
    /// A library may be built again between two loads.
    type Identity = (PathBuf, Option<SystemTime>);
    static FILES: Mutex<BTreeMap<Identity, &'static Kernels>> = Mutex::new(BTreeMap::new());
    let object = loader::object_at(kernel)?;
    let path = object.path();
    let identity = (path.clone(), path.metadata().and_then(|file| file.modified()).ok());
    let known = lock(&FILES).get(&identity).copied();
    let kernels = known.unwrap_or_else(|| {
        let kernels = debug_info::read_dwarf(&path, dwarf::read).unwrap_or_default();
        lock(&FILES).entry(identity).or_insert_with(|| Box::leak(Box::new(kernels)))
    });
    kernels.get(&((kernel - object.bias()) as u64))
}
