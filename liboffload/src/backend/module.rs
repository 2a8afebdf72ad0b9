//! What a back end must provide for a loaded image.

use crate::{DevicePtr, Global, Result};
use std::sync::Arc;

/// A loaded image. Dropping it unloads the image.
pub(crate) trait Module: Send + Sync {
    fn address(&self) -> DevicePtr;

    fn function(&self, name: &str) -> Result<Option<FunctionInfo>>;

    fn global(&self, name: &str) -> Result<Option<Global>>;
}

pub(crate) struct FunctionInfo {
    pub(crate) handle: usize,
    pub(crate) max_threads: u32,
}

/// A back end's handle for a kernel, with the module that keeps it valid.
#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) handle: usize,
    /// How many bytes of the last word of its arguments are not the kernel's.
    pub(crate) padding: u8,
    pub(crate) _module: Arc<dyn Module>,
}
