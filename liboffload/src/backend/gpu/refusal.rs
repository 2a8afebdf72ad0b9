//! Says what to do about an image that is too new for the driver, whose own error does not tell.
//!
//! It is asked only after the driver has refused the image, so a mistake here keeps nothing from running.

use super::target::{FIRST_CUDA_13_ABI, Target};
use crate::ImageFormat;
use object::elf;

/// Major and minor.
pub(super) type Version = (i32, i32);

/// `CUDA_ERROR_UNSUPPORTED_PTX_VERSION`.
const PTX_TOO_NEW: i32 = 222;
/// The offset of `EI_ABIVERSION`. In a code object that is the version less 2.
const ABI_VERSION: usize = 8;
const FIRST_ROCM_FOR_VERSION_6: Version = (6, 3);

/// `code` is the driver's error. `None` if the image's age does not explain it.
pub(super) fn explain(parts: &[&[u8]], driver: Version, code: i32) -> Option<String> {
    let (major, minor) = driver;
    if code == PTX_TOO_NEW {
        let (first, second) = parts.iter().filter_map(|part| ptx_version(part)).max()?;
        return Some(format!(
            "it is PTX {first}.{second}, which is too new for a driver of CUDA {major}.{minor}; update the driver, or build \
             with the toolkit of CUDA {major}.{minor} or an older one"
        ));
    }
    parts.iter().find_map(|part| match (ImageFormat::of(part), *part.get(ABI_VERSION)?) {
        (ImageFormat::Elf(elf::EM_CUDA), abi) if abi > FIRST_CUDA_13_ABI || abi == FIRST_CUDA_13_ABI && major < 13 => {
            Some(format!(
                "it is a cubin of ELF ABI version {abi}, from a toolkit that is too new for a driver of CUDA {major}.{minor}; \
                 update the driver, or build with the toolkit of CUDA {major}, as --cuda-path chooses"
            ))
        }
        (ImageFormat::Elf(elf::EM_AMDGPU), 4) if driver < FIRST_ROCM_FOR_VERSION_6 => {
            let is_generic = matches!(Target::of(part), Some(Target::Amd(name)) if name.contains("-generic"));
            Some(format!(
                "it is a code object of version 6, which needs ROCm 6.3, and this is ROCm {major}.{minor}; update ROCm, or \
                 compile and link with -mcode-object-version=5{}",
                if is_generic { ", for this GPU itself and not for a generic target" } else { "" }
            ))
        }
        (ImageFormat::Elf(elf::EM_AMDGPU), abi @ 5..) => Some(format!(
            "it is a code object of version {}, which may be too new for ROCm {major}.{minor}; update ROCm, or choose an \
             older one with -mcode-object-version",
            u32::from(abi) + 2
        )),
        _ => None,
    })
}

fn ptx_version(image: &[u8]) -> Option<Version> {
    let text = String::from_utf8_lossy(image);
    let version = text.lines().find_map(|line| line.trim_start().strip_prefix(".version"))?;
    let (major, minor) = version.split_whitespace().next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
