//! Which devices a program gets: the GPUs that its code is built for, and then the CPU devices if it is built for those.
//!
//! The list is made once, since a program may keep the host's number, which follows the last device's.

use super::gcc_ptx;
use crate::error::Error;
use crate::library::{self, IMAGE_SECTIONS, ImageSection, LIBRARIES, Library};
use crate::warning;
use frontend::loader::{self, Hold, Object, Section};
use frontend::plugin::{self, MemoryModel};
use liboffload::{Device, DeviceKind, ImageFormat, Platform};
use std::collections::BTreeSet;
use std::sync::Arc;

/// As many GPUs as there can be CPU devices, and those.
pub(crate) const MAX_DEVICES: usize = 2 * Platform::MAX_CPU_DEVICES;

const GPUS_FIRST: [DeviceKind; 3] = [DeviceKind::Cuda, DeviceKind::Hip, DeviceKind::Cpu];

#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) devices: Vec<&'static Device>,
    /// Why there is no GPU, if the program could have used one.
    pub(crate) missing_gpu: Option<Error>,
}

impl Selection {
    pub(crate) fn new() -> liboffload::Result<Self> {
        let mut selection = Self::default();
        let memory = if library::requires_shared_memory() { MemoryModel::Unified } else { MemoryModel::Separate };
        let imposed = plugin::supervisor().map(|supervisor| vec![supervisor.device_kind(memory)]);
        let asked = frontend::settings::device_kinds()?;
        let chosen = imposed.or_else(|| asked.map(|kinds| isolated_if_possible(kinds, memory)));
        let code = DeviceCode::find();
        let images = code.images();
        let of_kind = |kind| -> Vec<_> {
            let kind = if kind == DeviceKind::Isolated { DeviceKind::Cpu } else { kind };
            images.iter().copied().filter(|image| ImageFormat::of(image).device_kind() == Some(kind)).collect()
        };
        let is_for_gpus = GPUS_FIRST.iter().any(|&kind| kind != DeviceKind::Cpu && !of_kind(kind).is_empty());
        // A GPU must not become the default device of clang's code that has no image for it.
        let has_ptx = (images.is_empty() || !of_kind(DeviceKind::Cuda).is_empty()) && gcc_ptx::is_served();
        let has_only_data = images.is_empty() && chosen.is_none() && gcc_ptx::wants_gpus_for_data();
        let mut reasons = Vec::new();
        for &kind in chosen.as_deref().unwrap_or(&GPUS_FIRST) {
            let own = of_kind(kind);
            let runs_ptx = has_ptx && kind == DeviceKind::Cuda;
            // gcc's regions need no image for a CPU device, but get one only for want of a GPU.
            let is_last_resort = kind == DeviceKind::Cpu && !is_for_gpus && selection.devices.is_empty();
            let needs_no_image = runs_ptx || is_last_resort || has_only_data && kind == DeviceKind::Cuda;
            // A kind that the user has named is listed even without code, which a library may bring later.
            if own.is_empty() && chosen.is_none() && !needs_no_image {
                continue;
            }
            let platform = match Platform::of(kind) {
                Ok(platform) => platform,
                Err(error) if matches!(kind, DeviceKind::Cpu | DeviceKind::Isolated) => return Err(error),
                Err(error) => {
                    reasons.push(error.into());
                    continue;
                }
            };
            let earlier = reasons.len();
            for device in platform.devices() {
                let fit = if own.is_empty() { Ok(()) } else { device.choose_image(&own).map(drop) };
                let fit = fit.map_err(|error| Error::no_image_fits(error, device.info()));
                match fit.and_then(|()| if runs_ptx { Ok(gcc_abi::ptx::check_fit(device)?) } else { Ok(()) }) {
                    Ok(()) => selection.devices.push(device),
                    Err(error) => reasons.push(error),
                }
            }
            // A node's GPUs are alike, and so are their reasons.
            reasons.truncate(earlier + 1);
        }
        selection.devices.truncate(MAX_DEVICES);
        let has_gpu = selection.devices.iter().any(|device| device.info().gpu.is_some());
        selection.missing_gpu = (!has_gpu && !reasons.is_empty()).then(|| Error::NoGpu(reasons.into()));
        Ok(selection)
    }
}

/// Some of gcc's kernels cannot run in another process. OpenMP then follows OpenACC too, with which it shares data.
fn isolated_if_possible(mut kinds: Vec<DeviceKind>, memory: MemoryModel) -> Vec<DeviceKind> {
    let Some(index) = kinds.iter().position(|&kind| kind == DeviceKind::Isolated) else { return kinds };
    let needs_host_memory = memory == MemoryModel::Unified && gcc_abi::program::has_openmp_constructs();
    if needs_host_memory {
        warning::print("gcc's regions need unified shared memory, so OpenMP uses CPU devices and not isolated ones");
    }
    if needs_host_memory || gcc_abi::declared::isolated_or_cpu() == DeviceKind::Cpu {
        if kinds.contains(&DeviceKind::Cpu) {
            kinds.remove(index);
        } else {
            kinds[index] = DeviceKind::Cpu;
        }
    }
    kinds
}

/// The program's device code, which stays loaded while this exists.
struct DeviceCode {
    registered: Vec<(Arc<Library>, Hold)>,
    /// A tool is told the host's number as it starts, which may be before the program has registered its code.
    unregistered: Vec<(&'static ImageSection, Section)>,
}

impl DeviceCode {
    fn find() -> Self {
        let registered = Vec::from_iter(LIBRARIES.all());
        let addresses = BTreeSet::from_iter(registered.iter().map(|(library, _)| library.address));
        let has_registered = |object: &Object| {
            let extent = object.extent();
            addresses.range(extent.start()..extent.end()).next().is_some()
        };
        let objects = loader::objects();
        // The executable's constructors come last.
        if objects.iter().any(|object| object.is_executable() && has_registered(object)) {
            return Self { registered, unregistered: Vec::new() };
        }
        let mut unregistered = Vec::new();
        for object in objects.iter().filter(|object| !has_registered(object)) {
            for format in IMAGE_SECTIONS {
                unregistered.extend(object.loaded_section(format.name).map(|section| (format, section)));
            }
        }
        Self { registered, unregistered }
    }

    fn images(&self) -> Vec<&[u8]> {
        let contents = self.registered.iter().flat_map(|(library, _)| &library.contents);
        let registered = contents.flat_map(|contents| contents.images.iter().copied());
        registered.chain(self.unregistered.iter().flat_map(|(format, section)| (format.images)(section))).collect()
    }
}
