//! Images that are PTX.

use super::{Image, Kernel};
use crate::device;
use crate::settings::SETTINGS;
use crate::status::{INVALID_IMAGE, INVALID_PTX, NEWER_PTX, Result, say};
use ptx::{LinkError, Program};
use std::sync::Arc;

/// The output of the double's linker is its inputs with this between them.
pub(crate) const SEPARATOR: &str = "\x1e";

pub(super) fn read(text: &str, device: usize) -> Result<Image> {
    let program = link(text, device)?;
    let kernels = program.kernels().map(|(id, kernel)| Kernel {
        name: kernel.name.clone(),
        parameters: kernel.parameters.clone(),
        buffer_capacity: kernel.parameters.last().map_or(0, |last| last.end),
        max_threads: kernel.max_threads.unwrap_or(device::MAX_THREADS),
        shared_memory: program.shared_bytes(id),
    });
    Ok(Image { kernels: kernels.collect(), globals: vec![], ptx: Some(Arc::new(program)) })
}

pub(crate) fn link(text: &str, device: usize) -> Result<Program> {
    let program = Program::link(text.split(SEPARATOR).map(str::to_owned).collect()).map_err(|error| {
        if let LinkError::NotPtx { .. } = error {
            return INVALID_IMAGE;
        }
        say(&error.to_string());
        INVALID_PTX
    })?;
    let (major, minor) = device::capability(device);
    for header in program.headers() {
        // CUDA 12.4 reads PTX 8.4, and 13.0 reads 9.0.
        if header.version > (SETTINGS.version.0 - 4, SETTINGS.version.1) {
            return Err(NEWER_PTX.into());
        }
        if header.target > major * 10 + minor {
            return Err(INVALID_PTX.into());
        }
    }
    Ok(program)
}
