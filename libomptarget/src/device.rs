//! A device as OpenMP sees it: this front end's lease, and the libraries that are loaded on it.

use crate::call::Call;
use crate::catalogue::{Catalogue, Libraries};
use crate::device_code::{LoadedKernel, LoadedLibrary};
use crate::error::{Error, Result};
use crate::gate::{Gate, IfStuck};
use crate::invocation::Invocation;
use crate::registry::{self, LIBRARIES, Library};
use crate::site::Site;
use crate::{exit_watch, gpu, loader, lock, ompt, report};
use arc_swap::{ArcSwap, Guard};
use frontend::sync::Mutex;
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::{DeviceId, DeviceInfo, Lease};
use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

pub(crate) struct Device {
    core: &'static liboffload::Device,
    number: c_int,
    uid: CString,
    gpu: Option<gpu::Settings>,
    pool_threshold: Option<usize>,
    /// Never given back, since other threads may offload until the process is gone.
    lease: OnceLock<Lease>,
    gate: Gate,
    /// The registry's generation up to which libraries are loaded; 0 until tools have heard of the device.
    generation: AtomicU64,
    libraries: Mutex<Libraries>,
    catalogue: ArcSwap<Catalogue>,
    /// Differs for every catalogue of every device.
    edition: AtomicU64,
    is_usable: AtomicBool,
}

/// A region, in one edition of one device's catalogue.
#[derive(Clone, Copy, PartialEq, Eq)]
struct KernelKey {
    edition: u64,
    region: usize,
}

impl CacheKey for KernelKey {
    /// clang's region ids are adjacent one-byte symbols, so they spread well as they are.
    #[inline]
    fn slot(self) -> usize {
        self.region
    }
}

thread_local! {
    /// Kernels that this thread has launched. Finding one here takes no atomic write, as the catalogue does.
    static RECENT: DirectMapped<KernelKey, *const LoadedKernel, 32> =
        const { DirectMapped::filled_with(KernelKey { edition: u64::MAX, region: 0 }, std::ptr::null()) };
}

/// A device that tools have heard of, with every registered library loaded.
#[derive(Clone, Copy)]
pub(crate) struct ReadyDevice {
    pub(crate) device: &'static Device,
    pub(crate) lease: &'static Lease,
}

impl Device {
    pub(crate) fn new(
        core: &'static liboffload::Device,
        number: c_int,
        pool_threshold: Option<usize>,
        gpu: Option<gpu::Settings>,
    ) -> Self {
        let (lease, gate, generation, libraries, catalogue) = Default::default();
        let uid = CString::new(core.info().uid.as_str()).unwrap_or_default();
        Self {
            core,
            number,
            uid,
            gpu,
            pool_threshold,
            lease,
            gate,
            generation,
            libraries,
            catalogue,
            edition: 0.into(),
            is_usable: true.into(),
        }
    }

    #[inline]
    pub(crate) fn id(&self) -> DeviceId {
        self.core.id()
    }

    #[inline]
    pub(crate) fn number(&self) -> c_int {
        self.number
    }

    #[inline]
    pub(crate) fn is_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    pub(crate) fn gpu_settings(&self) -> &gpu::Settings {
        self.gpu.as_ref().expect("only a GPU is asked for its settings")
    }

    /// Whether kernels use the host's data where it is.
    #[inline]
    pub(crate) fn shares_memory(&self) -> bool {
        registry::requires_shared_memory() && self.info().reaches_host_memory
    }

    pub(crate) fn info(&self) -> &'static DeviceInfo {
        self.core.info()
    }

    pub(crate) fn uid(&self) -> &CStr {
        &self.uid
    }

    /// `None` if OpenMP has not used the device.
    pub(crate) fn lease(&self) -> Option<&Lease> {
        self.lease.get()
    }

    #[inline]
    pub(crate) fn catalogue(&self) -> Guard<Arc<Catalogue>> {
        self.catalogue.load()
    }

    /// # Safety
    /// The region's library must stay loaded for as long as the result is used.
    #[inline(always)]
    pub(crate) unsafe fn kernel(&self, region: usize) -> Result<&LoadedKernel> {
        let key = KernelKey { edition: self.edition.load(Ordering::Acquire), region };
        match RECENT.with(|recent| recent.get(key)) {
            // SAFETY: the library owns the kernel, and no library has been unloaded since it was found.
            Some(kernel) => Ok(unsafe { &*kernel }),
            // SAFETY: the caller's promise is the one needed.
            None => unsafe { self.find_kernel(region) },
        }
    }

    #[inline(never)]
    unsafe fn find_kernel(&self, region: usize) -> Result<&LoadedKernel> {
        let edition = self.edition.load(Ordering::Acquire);
        let kernel: *const LoadedKernel = self.catalogue().kernel(region)?;
        RECENT.with(|recent| recent.insert(KernelKey { edition, region }, kernel));
        // SAFETY: the library owns the kernel, and the caller keeps that loaded.
        Ok(unsafe { &*kernel })
    }

    /// Fails if every region will be left to the host.
    #[inline]
    pub(crate) fn check_usable(&self) -> Result<()> {
        if self.is_usable.load(Ordering::Acquire) { Ok(()) } else { self.catalogue().check_usable() }
    }

    #[inline]
    pub(crate) fn ready(&'static self, site: Site) -> Result<ReadyDevice> {
        if self.generation.load(Ordering::Acquire) != LIBRARIES.generation() {
            self.prepare(site)?;
        }
        Ok(ReadyDevice { device: self, lease: self.lease.get().expect("a prepared device has its lease") })
    }

    /// A callback or constructor that comes back here goes on with what is loaded so far.
    #[cold]
    fn prepare(&'static self, site: Site) -> Result<()> {
        ompt::start();
        exit_watch::renew();
        self.gate.pass(IfStuck::Overtake, || self.catch_up(site)).unwrap_or(Ok(()))
    }

    fn catch_up(&'static self, site: Site) -> Result<()> {
        if self.lease.get().is_none() {
            let lease = self.core.lease()?;
            self.pool_threshold.inspect(|&bytes| lease.set_pool_threshold(bytes));
            if self.gpu.is_some() {
                gpu::prepare_device(self, &lease)?;
            }
            if registry::requires_shared_memory() && !self.shares_memory() {
                report::line(format_args!("warning: {}", Error::NoSharedMemory(self.id())));
            }
            _ = self.lease.set(lease);
            ompt::open_device(self);
        }
        let ready = ReadyDevice { device: self, lease: self.lease.get().expect("the lease was just taken") };
        let (mut done, current) = (self.generation.load(Ordering::Acquire), LIBRARIES.generation());
        for (library, _hold) in LIBRARIES.after(done) {
            // A constructor's thread may overtake this one and load it.
            if self.lacks(&library) {
                Call::run(&Invocation::routine(site, ready), |call| self.load(call, &library));
            }
            done = library.generation;
        }
        self.generation.fetch_max(done.max(current), Ordering::AcqRel);
        Ok(())
    }

    fn lacks(&self, library: &Library) -> bool {
        LIBRARIES.contains(library) && !lock(&self.libraries).has(library.generation)
    }

    fn load(&self, call: &Call, library: &Library) {
        let loaded = LoadedLibrary::load(call, self.core, library);
        if self.lacks(library) {
            self.change_libraries(|libraries| libraries.add(library.generation, loaded))
        } else {
            loaded.unload(call)
        }
    }

    /// Runs under the dynamic loader's lock, so it must not wait at the gate, whose occupant may need that lock.
    pub(crate) fn unload(&'static self, library: &Library) {
        let Some(lease) = self.lease.get() else { return };
        if let Some(loaded) = self.change_libraries(|libraries| libraries.remove(library.generation)) {
            let site = Site::UNKNOWN;
            Call::run(&Invocation::routine(site, ReadyDevice { device: self, lease }), |call| loaded.unload(call));
        }
        if let Some(object) = loader::object_at(library.address) {
            lease.data().forget_labels(object.extent());
        }
    }

    /// Runs the destructors of GPU images, which stay loaded. There is nobody left to hear of a failure.
    pub(crate) fn run_destructors(&self) {
        let due: Vec<_> = lock(&self.libraries).last_first().filter_map(LoadedLibrary::take_destructors).collect();
        for (destructors, lease) in due.into_iter().zip(self.lease().into_iter().cycle()) {
            _ = destructors.run(lease);
        }
    }

    fn change_libraries<T>(&self, change: impl FnOnce(&mut Libraries) -> T) -> T {
        static LAST_EDITION: AtomicU64 = AtomicU64::new(0);
        // A thread's first look at the catalogue calls the loader, which must not happen under the lock.
        drop(self.catalogue());
        let mut libraries = lock(&self.libraries);
        let result = change(&mut libraries);
        // Dropped after the lock, as it may be the last to hold an image.
        let _previous = self.catalogue.swap(Arc::new(libraries.catalogue()));
        self.is_usable.store(self.catalogue().check_usable().is_ok(), Ordering::Release);
        self.edition.store(LAST_EDITION.fetch_add(1, Ordering::Relaxed) + 1, Ordering::Release);
        drop(libraries);
        result
    }
}
