//! What a back end must provide for a loaded image.

use crate::fault::KernelName;
use crate::{DevicePtr, Global, Result};
use offload_isolated::protocol::ArgumentForm;
use std::sync::Arc;

/// A loaded image. Dropping it unloads the image.
pub(crate) trait Module: Send + Sync {
    fn address(&self) -> DevicePtr;

    /// How many registers each thread of one of its functions has, on a GPU.
    fn registers(&self, _function: usize) -> Result<u32> {
        Ok(0)
    }

    fn function(&self, name: &str) -> Result<Option<FunctionInfo>>;

    fn global(&self, name: &str) -> Result<Option<Global>>;

    /// Lets launches of one of its functions have that much dynamic shared memory.
    fn allow_shared_bytes(&self, _function: usize, _bytes: u32) -> Result<()> {
        Ok(())
    }

    /// How much of a group's shared memory one of its functions takes for its own variables.
    fn static_shared_bytes(&self, _function: usize) -> Result<u32> {
        Ok(0)
    }

    /// What it drops once it is unloaded, if it can keep anything.
    fn kept(&self) -> Option<&Kept> {
        None
    }
}

pub(crate) type Kept = crate::sync::Mutex<Vec<Box<dyn Send>>>;

pub(crate) struct FunctionInfo {
    pub(crate) handle: usize,
    pub(crate) max_threads: u32,
}

/// A back end's handle for a kernel, with the module that keeps it valid.
#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) name: Arc<KernelName>,
    pub(crate) handle: usize,
    /// How many bytes of the last word of its arguments are not the kernel's.
    pub(crate) padding: u8,
    pub(crate) form: ArgumentForm,
    /// `None` for a function of a host library.
    pub(crate) module: Option<Arc<dyn Module>>,
}
