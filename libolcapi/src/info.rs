//! Answers to the `olGet…Info` queries. The numbers are those of LLVM's enums.

use crate::devices::{self, Backend, Device};
use crate::error::{Code, Error, Result, non_null};
use crate::handle::Handle;
use crate::memory;
use crate::programs::Symbol;
use crate::queues::Event;
use crate::registry::Object;
use crate::resources::Queue;
use liboffload::{DeviceKind, GpuInfo};

/// A property's bytes.
pub(crate) struct Value(pub(crate) Vec<u8>);

impl Value {
    fn text(text: &str) -> Self {
        Self(text.bytes().chain([0]).collect())
    }

    fn words<const N: usize>(words: [u32; N]) -> Self {
        Self(words.into_iter().flat_map(u32::to_ne_bytes).collect())
    }

    fn size(number: u64) -> Self {
        Self(number.to_ne_bytes().into())
    }

    fn handle(handle: Handle) -> Self {
        Self(handle.to_bytes().into())
    }

    fn boolean(holds: bool) -> Self {
        Self(vec![holds.into()])
    }

    /// # Safety
    /// Unless it is null, `place` must have `room` bytes.
    pub(crate) unsafe fn write(&self, room: usize, place: *mut u8) -> Result {
        non_null(place.addr(), "the place for the property")?;
        if room < self.0.len() {
            return Err(Code::InvalidSize.because(format!("the property needs {} bytes, not {room}", self.0.len())));
        }
        // SAFETY: the caller vouches for the place, and the value fits.
        unsafe { place.copy_from_nonoverlapping(self.0.as_ptr(), self.0.len()) };
        Ok(())
    }
}

fn unknown(property: u32, noun: &str) -> Error {
    Code::InvalidEnumeration.because(format!("{property} is not a property of {noun}"))
}

/// The vendor's name and PCI number.
fn vendor(backend: Backend) -> (&'static str, u32) {
    match backend {
        Backend::Core(DeviceKind::Cuda) => ("NVIDIA", 0x10de),
        Backend::Core(DeviceKind::Hip) => ("AMD", 0x1002),
        _ => ("offload", 0),
    }
}

pub(crate) fn platform(handle: Handle, property: u32) -> Result<Value> {
    let backend = devices::platform(handle)?;
    let (name, number) = match backend {
        Backend::Core(DeviceKind::Cuda) => ("CUDA", 1),
        Backend::Core(DeviceKind::Hip) => ("AMDGPU", 2),
        Backend::Core(_) => ("CPU", 0),
        Backend::Host => ("Host", 4),
    };
    Ok(match property {
        0 => Value::text(name),
        1 => Value::text(vendor(backend).0),
        2 => Value::text(concat!("v", env!("CARGO_PKG_VERSION"))),
        3 => Value::words([number]),
        _ => return Err(unknown(property, "a platform")),
    })
}

pub(crate) fn device(handle: Handle, property: u32) -> Result<Value> {
    const ALL_OF_IEEE_754: u32 = 0x7f;
    let device = Device::get(handle)?;
    let (info, is_host) = (device.core.info(), device.backend == Backend::Host);
    let (gpu, (vendor, pci_number)) = (info.gpu.as_ref(), vendor(device.backend));
    let [threads, work] = gpu.map_or([[1; 3]; 2], |gpu| limits(info.kind, gpu));
    let on_host = |text, otherwise| Value::text(if is_host { text } else { otherwise });
    let unless_host = |number| if is_host { 0 } else { number };
    Ok(match property {
        0 => Value::words([if is_host { 4 } else { gpu.map_or(3, |_| 2) }]),
        1 => Value::handle(device.platform),
        2 | 3 => on_host("Virtual Host Device", &info.name),
        4 => on_host("HOST", &info.uid),
        5 => Value::text(vendor),
        6 => Value::text(gpu.map_or(env!("CARGO_PKG_VERSION"), |gpu| &gpu.driver_version)),
        7 => Value::words([threads[0]]),
        8 => Value::words(threads),
        9 => Value::words([work[0]]),
        10 => Value::words(work),
        11 => Value::words([pci_number]),
        12 => Value::words([if is_host { 1 } else { info.compute_units as u32 }]),
        13 => Value::words([gpu.map_or(0, |gpu| gpu.clock_khz / 1000)]),
        14 => Value::words([gpu.map_or(0, |gpu| gpu.memory_clock_khz / 1000)]),
        21 | 28 => Value::words([0]),
        15 => Value::words([usize::BITS]),
        16 | 17 => Value::size(unless_host(info.memory_bytes)),
        18 => Value::size(gpu.map_or(0, |gpu| gpu.group_shared_bytes.into())),
        19 | 20 => Value::words([ALL_OF_IEEE_754]),
        22..=27 => Value::words([1]),
        _ => return Err(unknown(property, "a device")),
    })
}

/// The most threads in a group and in a launch, in each dimension.
fn limits(kind: DeviceKind, gpu: &GpuInfo) -> [[u32; 3]; 2] {
    let most = gpu.max_group_threads;
    let threads = [most, most, if kind == DeviceKind::Cuda { 64 } else { most }];
    let groups = [gpu.max_groups, u16::MAX.into(), u16::MAX.into()];
    [threads, std::array::from_fn(|axis| threads[axis].saturating_mul(groups[axis]))]
}

pub(crate) fn queue(handle: Handle, property: u32) -> Result<Value> {
    let queue = Queue::get(handle)?;
    match property {
        0 => Ok(Value::handle(queue.device.handle)),
        1 => Ok(Value::boolean(queue.is_empty())),
        _ => Err(unknown(property, "a queue")),
    }
}

pub(crate) fn event(handle: Handle, property: u32) -> Result<Value> {
    let event = Event::get(handle)?;
    match property {
        0 => Ok(Value::handle(event.queue)),
        1 => Ok(Value::boolean(event.core.is_complete())),
        _ => Err(unknown(property, "an event")),
    }
}

pub(crate) fn symbol(handle: Handle, property: u32) -> Result<Value> {
    let symbol = Symbol::get(handle)?;
    match property {
        0 => Ok(Value::words([matches!(*symbol, Symbol::Variable(_)).into()])),
        1 => Ok(Value::size(symbol.variable()?.address.0 as u64)),
        2 => Ok(Value::size(symbol.variable()?.bytes as u64)),
        _ => Err(unknown(property, "a symbol")),
    }
}

pub(crate) fn allocation(address: usize, property: u32) -> Result<Value> {
    let extent = memory::find(non_null(address, "the memory asked about")?)?;
    let extent = extent.ok_or_else(|| Code::NotFound.because("the address lies in no live allocation"))?;
    match property {
        0 => Ok(Value::handle(extent.device.handle)),
        1 => Ok(Value::size(extent.base as u64)),
        2 => Ok(Value::size(extent.bytes as u64)),
        3 => Ok(Value::words([memory::KINDS.iter().take_while(|&&kind| kind != extent.kind).count() as u32])),
        _ => Err(unknown(property, "an allocation")),
    }
}
