//! Gives a GPU, and each image on it, what the device runtime expects to find. No listener hears of these steps apart.

use super::lifecycle::{self, Destructors};
use crate::call::Call;
use crate::device::Device;
use crate::error::Result;
use crate::runtime::Runtime;
use liboffload::{DeviceKind, DevicePtr, GpuInfo, Image, Label, Lease, Limit, Listener, MemoryKind, Queue};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashMap;

/// For `malloc` in clang 19's kernels on an AMD GPU, unless `LIBOMPTARGET_HEAP_SIZE` says otherwise.
const USUAL_HEAP_BYTES: usize = 512 << 20;

/// What an image's file defines, with the initial bytes of each variable that has any.
#[derive(Default)]
pub(crate) struct Symbols<'a> {
    contents: FxHashMap<&'a str, Option<&'a [u8]>>,
    /// In the order of the symbol table.
    pub(super) names: Vec<&'a str>,
}

impl<'a> Symbols<'a> {
    pub(crate) fn read(image: &'a [u8]) -> Self {
        let Ok(file) = ElfFile64::<LittleEndian>::parse(image) else { return Self::default() };
        let defined = file.symbols().chain(file.dynamic_symbols()).filter_map(|symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            Some((symbol.name().ok()?, section.data_range(symbol.address(), symbol.size()).ok().flatten()))
        });
        let mut symbols = Self::default();
        for (name, bytes) in defined {
            if symbols.contents.insert(name, bytes).is_none() {
                symbols.names.push(name);
            }
        }
        symbols
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.contents.contains_key(name)
    }

    pub(super) fn contents(&self, name: &str) -> Option<&'a [u8]> {
        *self.contents.get(name)?
    }
}

pub(crate) fn prepare_device(device: &Device, lease: &Lease) -> Result<()> {
    let settings = device.gpu_settings();
    // On AMD's GPUs, the device runtime has a heap of its own.
    let heap_bytes = settings.heap_bytes.filter(|_| device.info().kind == DeviceKind::Cuda);
    for (limit, bytes) in [(Limit::StackBytes, settings.stack_bytes), (Limit::HeapBytes, heap_bytes)] {
        bytes.map_or(Ok(()), |bytes| lease.set_limit(limit, bytes))?;
    }
    Ok(())
}

/// An image that is being set up.
pub(super) struct Installer<'a> {
    pub(super) queue: &'a Queue,
    pub(super) image: &'a Image,
    pub(super) symbols: &'a Symbols<'a>,
    /// The device memory that the image's variables point at.
    pub(super) blocks: Vec<DevicePtr>,
}

impl Installer<'_> {
    /// Does nothing if the optimiser has dropped the variable.
    pub(super) fn set(&self, name: &str, words: &[usize]) -> Result<()> {
        if self.symbols.has(name) {
            let (variable, bytes) = (self.image.global(name)?, bytes_of(words));
            // SAFETY: no more is written than the variable has.
            unsafe {
                self.queue.write(
                    variable.address,
                    &bytes[..variable.bytes.min(bytes.len())],
                    Label::NONE,
                    Listener::NONE,
                )
            }?;
        }
        Ok(())
    }

    fn allocate(&mut self, bytes: usize) -> Result<DevicePtr> {
        let block = self.queue.allocate(bytes, MemoryKind::Device, Label::NONE, Listener::NONE)?;
        self.blocks.push(block);
        Ok(block)
    }

    /// Puts `words` in device memory that lasts as long as the image. Gives null if there are none.
    pub(super) fn array(&mut self, words: &[usize]) -> Result<DevicePtr> {
        if words.is_empty() {
            return Ok(DevicePtr(0));
        }
        let block = self.allocate(size_of_val(words))?;
        // SAFETY: the block was made for them.
        unsafe { self.queue.write(block, &bytes_of(words), Label::NONE, Listener::NONE) }?;
        Ok(block)
    }
}

/// Fills in the image's environment, and runs its constructors. `indirect` pairs host and device functions.
pub(crate) fn set_up_image(
    call: &Call,
    gpu: &GpuInfo,
    image: &Image,
    symbols: &Symbols<'_>,
    indirect: &[(usize, DevicePtr)],
) -> Result<Destructors> {
    let (device, settings) = (call.device(), call.device().gpu_settings());
    call.on_queue(|queue| {
        let mut installer = Installer { queue, image, symbols, blocks: Vec::new() };
        // Device code searches the table by halves.
        let mut table: Vec<_> = indirect.iter().map(|&(host, function)| [host, function.0]).collect();
        table.sort_unstable();
        let pair = |low: u32, high: u32| low as usize | (high as usize) << 32;
        let is_amd = device.info().kind == DeviceKind::Hip;
        let environment = [
            pair(settings.debug_flags, Runtime::get().host_number().cast_unsigned()),
            pair(device.number().cast_unsigned(), settings.shared_bytes),
            // The ticks in a second of the clock that `omp_get_wtime` reads.
            if is_amd { 100_000_000 } else { 1_000_000_000 },
            installer.array(table.as_flattened())?.0,
            table.len(),
            // How many warps the device holds at a time.
            device.info().compute_units * (gpu.max_unit_threads / gpu.warp_size) as usize,
        ];
        installer.set("__omp_rtl_device_environment", &environment)?;
        const HEAP: &str = "__omp_rtl_device_memory_pool";
        if is_amd && symbols.has(HEAP) {
            let bytes = settings.heap_bytes.unwrap_or(USUAL_HEAP_BYTES);
            let heap = installer.allocate(bytes)?;
            // SAFETY: the heap's first word, which the block has room for, counts the bytes in use.
            unsafe { queue.fill(heap, 0, bytes.min(size_of::<usize>()), Listener::NONE) }?;
            installer.set(HEAP, &[heap.0, bytes])?;
        }
        lifecycle::construct(installer)
    })
}

fn bytes_of(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
