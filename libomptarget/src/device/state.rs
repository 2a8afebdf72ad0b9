//! A device as OpenMP sees it: this front end's lease, and the libraries that are loaded on it.

use super::code_table::{CodeTable, Libraries};
use super::function_pointers::FunctionPointers;
use super::lanes::Lanes;
use super::loaded::{LoadedKernel, LoadedLibrary};
use crate::error::Result;
use crate::gpu::{Destructors, Gpu};
use crate::library::{self, LIBRARIES, Library};
use arc_swap::ArcSwap;
use frontend::gate::Gate;
use frontend::plugin::host;
use frontend::sync::{Mutex, lock};
use gcc_abi::declared::DeclaredVariables;
use gcc_abi::ptx::DeviceCode;
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::mapping::Batch;
use liboffload::{DeviceId, DeviceInfo, Lease, Queue};
use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

pub(crate) struct Device {
    core: &'static liboffload::Device,
    number: c_int,
    uid: CString,
    gpu: Option<Gpu>,
    /// Never given back, since other threads may offload until the process is gone.
    lease: OnceLock<Lease>,
    queue_with_thread: OnceLock<Queue>,
    pub(crate) lanes: Lanes,
    /// Set on an NVIDIA GPU, once gcc's code has PTX for it.
    ptx: OnceLock<DeviceCode>,
    /// Lets one thread at a time initialise the device and load libraries on it.
    pub(crate) gate: Gate,
    pub(crate) plugins: host::Device,
    /// The registry's generation up to which libraries are loaded; 0 until the device is initialised.
    generation: AtomicU64,
    libraries: Mutex<Libraries>,
    /// Those of gcc's code, on a CPU device.
    pub(crate) declared: DeclaredVariables,
    code: ArcSwap<CodeTable>,
    /// No two code tables of any devices have the same one.
    code_id: AtomicU64,
    /// Whether the code table's `check_usable` passes.
    is_usable: AtomicBool,
    /// Whether the code table has any, which spares other programs from reading it.
    has_function_pointers: AtomicBool,
}

/// A device that is initialised, and has every registered library loaded.
#[derive(Clone, Copy)]
pub(crate) struct ReadyDevice {
    pub(crate) device: &'static Device,
    pub(crate) lease: &'static Lease,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct KernelKey {
    code_id: u64,
    construct_id: usize,
}

impl CacheKey for KernelKey {
    /// clang's ids are the addresses of adjacent one-byte symbols, so they spread well as they are.
    #[inline]
    fn slot(self) -> usize {
        self.construct_id
    }
}

thread_local! {
    /// Kernels that this thread has launched. Finding one here takes no atomic write, as reading the code table does.
    static RECENT: DirectMapped<KernelKey, *const LoadedKernel, 32> =
        const { DirectMapped::filled_with(KernelKey { code_id: u64::MAX, construct_id: 0 }, std::ptr::null()) };
}

impl Device {
    pub(crate) fn new(core: &'static liboffload::Device, number: c_int, gpu: Option<Gpu>) -> Self {
        Self {
            core,
            number,
            uid: CString::new(core.info().uid.as_str()).unwrap_or_default(),
            gpu,
            lease: OnceLock::new(),
            queue_with_thread: OnceLock::new(),
            lanes: Lanes::default(),
            ptx: OnceLock::new(),
            gate: Gate::new(),
            plugins: host::Device::new(host::Language::OpenMp, number, Some(core)),
            generation: AtomicU64::new(0),
            libraries: Mutex::default(),
            declared: DeclaredVariables::default(),
            code: ArcSwap::default(),
            code_id: AtomicU64::new(0),
            is_usable: AtomicBool::new(true),
            has_function_pointers: AtomicBool::new(false),
        }
    }

    pub(crate) fn core(&self) -> &'static liboffload::Device {
        self.core
    }

    #[inline]
    pub(crate) fn id(&self) -> DeviceId {
        self.core.id()
    }

    #[inline]
    pub(crate) fn number(&self) -> c_int {
        self.number
    }

    pub(crate) fn info(&self) -> &'static DeviceInfo {
        self.core.info()
    }

    pub(crate) fn uid(&self) -> &CStr {
        &self.uid
    }

    #[inline]
    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }

    /// Whether kernels use the host's data where it is.
    #[inline]
    pub(crate) fn shares_memory(&self) -> bool {
        library::requires_shared_memory() && self.info().reaches_host_memory
    }

    /// `None` if OpenMP has not used the device.
    #[inline]
    pub(crate) fn lease(&self) -> Option<&Lease> {
        self.lease.get()
    }

    /// One queue for all kernels that must not run on the thread that launches them. `lease` is this device's.
    pub(crate) fn queue_with_thread(&self, lease: &Lease) -> liboffload::Result<&Queue> {
        match self.queue_with_thread.get() {
            Some(queue) => Ok(queue),
            None => lease.create_queue().map(|queue| self.queue_with_thread.get_or_init(|| queue)),
        }
    }

    /// Gives false, and drops `lease`, if the device has one already.
    pub(crate) fn set_lease(&self, lease: Lease) -> bool {
        self.lease.set(lease).is_ok()
    }

    #[inline]
    pub(crate) fn ptx(&self) -> Option<&DeviceCode> {
        self.ptx.get()
    }

    /// Drops `code` if the device has a handle already.
    pub(crate) fn set_ptx(&self, code: DeviceCode) -> &DeviceCode {
        self.ptx.get_or_init(|| code)
    }

    /// Tells gcc's kernels where the `link` variables are that `batch` has just mapped. clang passes list items for that.
    #[inline]
    pub(crate) fn set_link_pointers(&self, batch: &Batch, queue: &Queue) -> liboffload::Result<()> {
        self.ptx().map_or(Ok(()), |code| code.set_link_pointers(batch, queue))
    }

    /// `None` if it is not initialised, or a library has registered since it last loaded any.
    #[inline]
    pub(crate) fn if_ready(&'static self) -> Option<ReadyDevice> {
        if self.generation() != LIBRARIES.generation() {
            return None;
        }
        Some(ReadyDevice { device: self, lease: self.lease()? })
    }

    /// The registry's generation up to which libraries are loaded.
    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub(crate) fn advance_generation(&self, generation: u64) {
        self.generation.fetch_max(generation, Ordering::AcqRel);
    }

    /// Fails if every region will be left to the host.
    #[inline]
    pub(crate) fn check_usable(&self) -> Result<()> {
        if self.is_usable.load(Ordering::Acquire) || self.ptx().is_some() {
            Ok(())
        } else {
            self.code.load().check_usable()
        }
    }

    #[inline]
    pub(crate) fn has_function_pointers(&self) -> bool {
        self.has_function_pointers.load(Ordering::Acquire)
    }

    /// `None` if no library has an `indirect` function or a virtual table.
    pub(crate) fn function_pointers(&self) -> Option<Arc<FunctionPointers>> {
        self.has_function_pointers().then(|| self.code.load().function_pointers.clone())?
    }

    /// # Safety
    /// The construct's library must stay loaded for as long as the result is used.
    #[inline(always)]
    pub(crate) unsafe fn kernel(&self, construct_id: usize) -> Result<&LoadedKernel> {
        let key = KernelKey { code_id: self.code_id.load(Ordering::Acquire), construct_id };
        let kernel = match RECENT.with(|recent| recent.get(key)) {
            Some(kernel) => kernel,
            None => self.find_kernel(key)?,
        };
        // SAFETY: it is from the current code table. Its library owns it, and the caller keeps that loaded.
        Ok(unsafe { &*kernel })
    }

    #[inline(never)]
    fn find_kernel(&self, key: KernelKey) -> Result<*const LoadedKernel> {
        let kernel: *const LoadedKernel = self.code.load().kernel(key.construct_id)?;
        RECENT.with(|recent| recent.insert(key, kernel));
        Ok(kernel)
    }

    /// Whether `library` is still registered, and not loaded here.
    pub(crate) fn lacks(&self, library: &Library) -> bool {
        LIBRARIES.contains(library) && !lock(&self.libraries).has(library.generation)
    }

    pub(crate) fn add_library(&self, library: &Library, loaded: LoadedLibrary) {
        self.change_libraries(|libraries| libraries.add(library.generation, loaded));
    }

    pub(crate) fn remove_library(&self, library: &Library) -> Option<LoadedLibrary> {
        self.change_libraries(|libraries| libraries.remove(library.generation))
    }

    /// The destructors of its GPU images that have not run, last library first. The images stay loaded.
    pub(crate) fn take_destructors(&self) -> Vec<Destructors> {
        let take = |library: &mut LoadedLibrary| library.image.as_mut().ok()?.destructors.as_mut()?.take_kernel();
        lock(&self.libraries).last_first().filter_map(take).collect()
    }

    fn change_libraries<T>(&self, change: impl FnOnce(&mut Libraries) -> T) -> T {
        static LAST_CODE_ID: AtomicU64 = AtomicU64::new(0);
        // A thread's first use of an `ArcSwap` calls the loader, which must not happen under the lock.
        drop(self.code.load());
        let mut libraries = lock(&self.libraries);
        let result = change(&mut libraries);
        // Dropped after the lock, as it may be the last to hold an image.
        let _previous = self.code.swap(Arc::new(libraries.code_table()));
        self.is_usable.store(self.code.load().check_usable().is_ok(), Ordering::Release);
        self.has_function_pointers.store(self.code.load().function_pointers.is_some(), Ordering::Release);
        self.code_id.store(LAST_CODE_ID.fetch_add(1, Ordering::Relaxed) + 1, Ordering::Release);
        drop(libraries);
        result
    }
}
