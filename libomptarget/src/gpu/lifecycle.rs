//! The constructors and destructors of an NVIDIA image. AMD's loader runs those of its images itself.
//!
//! A cubin has no init array. Instead each function has a variable, whose name ends in its priority, and one kernel
//! calls the functions of an array that the host has made of those.

use super::image::Installer;
use crate::error::Result;
use crate::runtime::Runtime;
use liboffload::{DevicePtr, Geometry, Kernel, Label, Lease, Listener, Place, Queue};
use std::sync::Once;

/// What is left to do before an image is unloaded.
pub(crate) struct Destructors {
    kernel: Option<Kernel>,
    blocks: Vec<DevicePtr>,
}

pub(super) fn construct(mut installer: Installer<'_>) -> Result<Destructors> {
    if let Some(kernel) = gather(&mut installer, "init")? {
        run(installer.queue, &kernel)?;
    }
    Ok(Destructors { kernel: gather(&mut installer, "fini")?, blocks: installer.blocks })
}

/// Makes the array for `stage`, and gives the kernel that goes through it.
fn gather(installer: &mut Installer<'_>, stage: &str) -> Result<Option<Kernel>> {
    let (kernel, prefix) = (format!("nvptx$device${stage}"), format!("__{stage}_array_object_"));
    if !installer.symbols.has(&kernel) {
        return Ok(None);
    }
    let mut names: Vec<_> = installer.symbols.names.iter().copied().filter(|name| name.starts_with(&prefix)).collect();
    // Those of one priority stay in the order of the source.
    names.sort_by_key(|name| name.rsplit('_').next().and_then(|priority| priority.parse::<u32>().ok()));
    let (queue, mut functions) = (installer.queue, vec![0usize; names.len()]);
    let read = |(name, function): (&&str, &mut usize)| -> Result<()> {
        let to = Place::Host(std::ptr::from_mut(function).expose_provenance());
        let from = Place::Device(queue.device(), installer.image.global(name)?.address);
        // SAFETY: both are pointer variables, and the copy is waited for below.
        Ok(unsafe { queue.copy(to, from, size_of::<usize>(), Label::NONE, Listener::NONE) }?)
    };
    let submitted = names.iter().zip(&mut functions).try_for_each(read);
    queue.synchronize(Listener::NONE)?;
    submitted?;
    let array = installer.array(&functions)?;
    installer.set(&format!("__{stage}_array_start"), &[array.0])?;
    installer.set(&format!("__{stage}_array_end"), &[array.offset(size_of_val(&*functions)).0])?;
    Ok(Some(installer.image.kernel(&kernel)?))
}

fn run(queue: &Queue, kernel: &Kernel) -> Result<()> {
    // SAFETY: the kernel has no parameters, and its array is in place.
    Ok(unsafe { queue.launch(kernel, Geometry::default(), &[], Listener::NONE) }?)
}

impl Destructors {
    /// Takes out the part that has an effect which a program can see.
    pub(crate) fn take_kernel(&mut self) -> Option<Self> {
        self.kernel.take().map(|kernel| Self { kernel: Some(kernel), blocks: Vec::new() })
    }

    pub(crate) fn has_kernel(&self) -> bool {
        self.kernel.is_some()
    }

    pub(crate) fn run(self, lease: &Lease) -> Result<()> {
        let queue = lease.borrow_queue()?;
        self.kernel.iter().try_for_each(|kernel| run(&queue, kernel))?;
        // SAFETY: only the image used the blocks, and its last kernel is on this queue.
        self.blocks.into_iter().try_for_each(|block| unsafe { queue.release(block, Listener::NONE) })?;
        Ok(queue.synchronize(Listener::NONE)?)
    }
}

/// Has the destructors of images that are still loaded run at exit. The driver has made its own handler by now, and so
/// is still there for this one.
pub(crate) fn finish_at_exit() {
    extern "C" fn finish() {
        Runtime::get().devices().iter().for_each(crate::device::Device::run_destructors);
    }
    static REGISTER: Once = Once::new();
    // SAFETY: this library is never unloaded.
    REGISTER.call_once(|| _ = unsafe { libc::atexit(finish) });
}
