//! Prepares a newly loaded image for its first kernel, and undoes that before it is unloaded.
//!
//! gcc links only the parts of its device runtime that a program uses, so each of the symbols here may be absent.

use super::error::LoadError;
use super::indirect;
use super::openmp::{DeviceSettings, OpenMpDevice, STACK_BYTES};
use super::registry::PtxLibrary;
use liboffload::{
    DeviceInfo, DevicePtr, Error, Geometry, Global, Image, Kernel, Label, Listener, MemoryKind, Place, Queue,
};

/// What is left to do for an image once it is set up.
#[derive(Default)]
pub(super) struct Prepared {
    pub(super) openmp: OpenMpVariables,
    pub(super) destructors: Option<Routine>,
    /// The memory of its table of `indirect` functions.
    pub(super) table: Option<DevicePtr>,
}

impl Prepared {
    /// Queues all that comes before the constructors.
    pub(super) fn fill_variables(
        &mut self,
        queue: &Queue,
        device: &DeviceInfo,
        library: &PtxLibrary,
        image: &Image,
    ) -> Result<(), LoadError> {
        self.openmp = OpenMpVariables::find(library, image)?;
        if let Some(variable) = optional(image.global("__nvptx_clocktick"))?
            && let Some(gpu) = device.gpu.as_ref().filter(|gpu| gpu.clock_khz > 0)
        {
            // `omp_get_wtime` multiplies the cycle count by it.
            set(queue, variable, &(1e-3 / f64::from(gpu.clock_khz)).to_ne_bytes())?;
        }
        self.add_indirect_functions(queue, &library.indirect_functions, image)
    }

    fn add_indirect_functions(&mut self, queue: &Queue, on_host: &[usize], image: &Image) -> Result<(), LoadError> {
        let (pointer, lay_out): (_, fn(&[_]) -> _) = match optional(image.global("__gomp_indirect_addr_hmap"))? {
            Some(pointer) => (Some(pointer), indirect::hash_table),
            None => (optional(image.global("__gomp_indirect_addr_map"))?, indirect::list),
        };
        // Without either, no kernel looks a function up.
        let Some(pointer) = pointer.filter(|_| !on_host.is_empty()) else { return Ok(()) };
        let listed = image.global("$offload_ind_func_table")?;
        if listed.bytes != size_of_val(on_host) {
            return Err(LoadError::MismatchedTables);
        }
        let mut on_device = vec![0_usize; on_host.len()];
        let to = Place::Host(on_device.as_mut_ptr().expose_provenance());
        // SAFETY: both have that many bytes, and the copy is waited for.
        unsafe {
            queue.copy(to, Place::Device(queue.device(), listed.address), listed.bytes, Label::NONE, Listener::NONE)
        }?;
        queue.synchronize(Listener::NONE)?;

        let pairs = Vec::from_iter(on_host.iter().zip(on_device).map(|(&host, device)| [host, device]));
        let bytes = Vec::from_iter(lay_out(&pairs).into_iter().flat_map(usize::to_ne_bytes));
        let address =
            *self.table.insert(queue.allocate(bytes.len(), MemoryKind::Device, Label::NONE, Listener::NONE)?);
        set(queue, Global { address, bytes: bytes.len() }, &bytes)?;
        Ok(set(queue, pointer, &address.0.to_ne_bytes())?)
    }

    /// Waits for the queue.
    pub(super) fn construct(&mut self, queue: &Queue, image: &Image) -> Result<(), Error> {
        let destructors = Routine::find(image, "__do_global_dtors__entry")?;
        if let Some(constructors) = Routine::find(image, "__do_global_ctors__entry")? {
            constructors.launch(queue)?;
        }
        queue.synchronize(Listener::NONE)?;
        self.destructors = destructors;
        Ok(())
    }
}

/// An image's variables whose values only OpenMP's front end knows.
#[derive(Clone, Default)]
pub(super) struct OpenMpVariables {
    /// All of the [`DeviceSettings`], or only the first.
    pub(super) settings: Option<Global>,
    /// The device's pointer to each `link` variable, and that variable's host address.
    links: Vec<(Global, usize)>,
}

impl OpenMpVariables {
    fn find(library: &PtxLibrary, image: &Image) -> Result<Self, LoadError> {
        let settings = match optional(image.global("__gomp_additional_icvs"))? {
            Some(Global { bytes, .. }) if bytes != size_of::<DeviceSettings>() => {
                return Err(LoadError::UnknownSettings { bytes });
            }
            Some(all) => Some(all),
            None => optional(image.global("__gomp_device_num"))?,
        };
        let links = library.variables.iter().filter(|variable| variable.host.is_link);
        let links = links.map(|variable| Ok((image.global(&variable.name)?, variable.host.range.start())));
        Ok(Self { settings, links: links.collect::<Result<_, Error>>()? })
    }

    pub(super) fn write(&self, queue: &Queue, device: &OpenMpDevice) -> Result<(), Error> {
        if let Some(settings) = self.settings {
            set(queue, settings, &device.settings.to_bytes())?;
        }
        let mut shared = self.links.iter().filter(|_| device.shares_memory);
        shared.try_for_each(|&(pointer, host)| set(queue, pointer, &host.to_ne_bytes()))
    }
}

/// The kernel that calls an image's constructors, or its destructors, as from gcc 15.
pub(super) enum Routine {
    OpenAcc(Kernel),
    /// It takes the top of a stack.
    OpenMp(Kernel),
}

impl Routine {
    fn find(image: &Image, name: &str) -> Result<Option<Self>, Error> {
        Ok(match optional(image.kernel(name))? {
            Some(kernel) => Some(Self::OpenAcc(kernel)),
            None => optional(image.kernel(&format!("{name}__mgomp")))?.map(Self::OpenMp),
        })
    }

    /// Runs it on one thread.
    pub(super) fn launch(&self, queue: &Queue) -> Result<(), Error> {
        // SAFETY: the kernels take these arguments, and the stack is released after its one use.
        unsafe {
            match self {
                Self::OpenAcc(kernel) => queue.launch(kernel, Geometry::default(), &[], Listener::NONE),
                Self::OpenMp(kernel) => {
                    let stack = queue.allocate(STACK_BYTES, MemoryKind::Device, Label::NONE, Listener::NONE)?;
                    let outcome =
                        queue.launch(kernel, Geometry::default(), &[stack.offset(STACK_BYTES).0], Listener::NONE);
                    queue.release(stack, Listener::NONE).and(outcome)
                }
            }
        }
    }
}

/// Writes as much of `bytes` as the variable has room for.
fn set(queue: &Queue, variable: Global, bytes: &[u8]) -> Result<(), Error> {
    // SAFETY: the variable is in a loaded image or in memory that lasts as long, and no more is written than it has.
    unsafe { queue.write(variable.address, &bytes[..bytes.len().min(variable.bytes)], Label::NONE, Listener::NONE) }
}

fn optional<T>(found: Result<T, Error>) -> Result<Option<T>, Error> {
    match found {
        Err(Error::MissingSymbol { .. }) => Ok(None),
        found => found.map(Some),
    }
}
