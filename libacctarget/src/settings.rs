//! The environment variables that OpenACC reads.

use crate::device_type::DeviceType;
use frontend::settings::{self, Ignored};
use frontend::shake::Shaker;
use frontend::sync::race_to_fill;
use liboffload::DeviceKind;
use std::ffi::c_int;
use std::sync::OnceLock;

const IGNORED: [Ignored; 2] = [
    Ignored { names: &["GOMP_DEBUG"], reason: "`offload record` shows what OpenACC does on this runtime" },
    Ignored { names: &["GOMP_NVPTX_JIT"], reason: "the driver compiles PTX with its own defaults" },
];

pub(crate) struct Settings {
    /// From `OFFLOAD_DEVICE_KINDS`.
    pub(crate) device_kinds: Option<Vec<DeviceKind>>,
    /// From `ACC_DEVICE_TYPE`. It is never `acc_device_default`.
    pub(crate) device_type: Option<DeviceType>,
    /// From `ACC_DEVICE_NUM`.
    pub(crate) device_number: c_int,
    /// From `OFFLOAD_ACC_TRANSLATE_POINTERS`.
    pub(crate) translates_pointers: bool,
    /// Delays async work at random, to expose a missing `wait`.
    pub(crate) shaker: Option<Shaker>,
}

impl Settings {
    /// Reads them at the first call.
    #[inline]
    pub(crate) fn get() -> liboffload::Result<&'static Self> {
        static SETTINGS: OnceLock<liboffload::Result<Settings>> = OnceLock::new();
        SETTINGS.get_or_init(Self::read).as_ref().map_err(Clone::clone)
    }

    fn read() -> liboffload::Result<Self> {
        let device_kinds = settings::device_kinds()?;
        let named_type =
            settings::read("ACC_DEVICE_TYPE", "nvidia, cpu, host, not_host or default", DeviceType::from_name)?;
        // libgomp then has no device for OpenACC either.
        let is_disabled = settings::read("OMP_TARGET_OFFLOAD", "", |value| Some(value == "disabled"))? == Some(true);
        IGNORED.iter().for_each(Ignored::warn);
        let number = |value: &str| settings::parse_number(value).filter(|&number: &c_int| number >= 0);
        let switch = |value: &str| ["0", "1"].contains(&value).then(|| value == "1");
        Ok(Self {
            device_kinds,
            device_type: named_type
                .filter(|&kind| kind != DeviceType::DEFAULT)
                .or(is_disabled.then_some(DeviceType::HOST)),
            shaker: Shaker::from_environment()?,
            device_number: settings::read_or_warn("ACC_DEVICE_NUM", "a device number", number).unwrap_or(0),
            translates_pointers: settings::read("OFFLOAD_ACC_TRANSLATE_POINTERS", "0 or 1", switch)?.unwrap_or(true),
        })
    }
}

/// The gangs and workers of `GOMP_OPENACC_DIM`. As in libgomp, its vector length has no effect: a warp is the only
/// choice.
pub(crate) fn default_dimensions() -> [Option<u32>; 2] {
    static DIMENSIONS: OnceLock<Vec<u32>> = OnceLock::new();
    let parse = |value: &str| {
        value.split(':').map(|size| if size.is_empty() { Some(0) } else { size.trim().parse().ok() }).collect()
    };
    let read = || {
        settings::read_or_warn("GOMP_OPENACC_DIM", "gangs:workers:vector, such as 80:4 or :8", parse)
            .unwrap_or_default()
    };
    let sizes = race_to_fill(&DIMENSIONS, read, |_| {});
    [0, 1].map(|axis| sizes.get(axis).copied().filter(|&size| size > 0))
}
