//! The executables and shared libraries that have PTX. Registering one loads nothing.

use frontend::lock;
use frontend::sync::Mutex;
use liboffload::HostRange;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Each with the generation that its registration began.
static LIBRARIES: Mutex<Vec<(u64, Arc<Library>)>> = Mutex::new(Vec::new());
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// It is `'static` only until it is unregistered.
pub(crate) struct Library {
    pub(crate) address: usize,
    /// Whether the host's and the device's tables are equally long.
    pub(crate) is_consistent: bool,
    pub(crate) parts: Vec<&'static [u8]>,
    pub(crate) kernels: Vec<KernelEntry>,
    pub(crate) variables: Vec<VariableEntry>,
}

pub(crate) struct KernelEntry {
    /// The function that gcc outlined for the host.
    pub(crate) host: usize,
    pub(crate) name: Cow<'static, str>,
    /// The gangs, workers and vector length that it was compiled for; 0 for any.
    pub(crate) dimensions: [u16; 3],
}

pub(crate) struct VariableEntry {
    pub(crate) range: HostRange,
    pub(crate) name: Cow<'static, str>,
    /// Whether the device has only a pointer to it.
    pub(crate) is_link: bool,
}

pub(crate) fn register(library: Library) {
    let mut libraries = lock(&LIBRARIES);
    libraries.push((GENERATION.fetch_add(1, Ordering::AcqRel) + 1, Arc::new(library)));
}

pub(crate) fn unregister(address: usize) {
    lock(&LIBRARIES).retain(|(_, library)| library.address != address);
}

#[inline]
pub(super) fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

pub(crate) fn has_code() -> bool {
    generation() > 0
}

pub(super) fn after(generation: u64) -> Vec<(u64, Arc<Library>)> {
    lock(&LIBRARIES).iter().filter(|(own, _)| *own > generation).cloned().collect()
}

/// Fails if some of the code is for a later GPU than `device`.
pub(crate) fn check_fit(device: &liboffload::Device) -> liboffload::Result<()> {
    lock(&LIBRARIES).iter().flat_map(|(_, library)| &library.parts).try_for_each(|part| device.check_image(part))
}
