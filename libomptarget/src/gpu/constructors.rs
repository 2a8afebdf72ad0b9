//! The constructors and destructors of an image. One kernel runs each of the two.
//!
//! On AMD's GPUs that is all. A cubin has no init array. Instead each function has a variable, whose name ends in its priority, and one kernel
//! calls the functions of an array that the host has made of those.

use super::globals::Globals;
use super::remote_calls::RemoteCalls;
use crate::error::Result;
use liboffload::{DevicePtr, Geometry, Kernel, Label, Lease, Listener, Place, Queue};

/// What is left to do before an image is unloaded.
pub(crate) struct Destructors {
    kernel: Option<Kernel>,
    blocks: Vec<DevicePtr>,
    remote_calls: RemoteCalls,
}

/// Runs the constructors.
pub(super) fn run(mut globals: Globals<'_>, remote_calls: RemoteCalls) -> Result<Destructors> {
    if let Some(kernel) = prepare_stage(&mut globals, "init")? {
        launch(globals.queue, &kernel, &remote_calls)?;
    }
    Ok(Destructors { kernel: prepare_stage(&mut globals, "fini")?, blocks: globals.blocks, remote_calls })
}

/// Gives the kernel for `stage`, and makes the array that it goes through if the image has none.
fn prepare_stage(globals: &mut Globals<'_>, stage: &str) -> Result<Option<Kernel>> {
    let amds = format!("amdgcn.device.{stage}");
    if globals.symbols.has(&amds) {
        return Ok(Some(globals.image.kernel(&amds)?));
    }
    let (kernel, prefix) = (format!("nvptx$device${stage}"), format!("__{stage}_array_object_"));
    if !globals.symbols.has(&kernel) {
        return Ok(None);
    }
    let mut names: Vec<_> = globals.symbols.names.iter().copied().filter(|name| name.starts_with(&prefix)).collect();
    // Those of one priority stay in the order of the source.
    names.sort_by_key(|name| name.rsplit('_').next().and_then(|priority| priority.parse::<u32>().ok()));
    let (queue, mut functions) = (globals.queue, vec![0usize; names.len()]);
    let read = |(name, function): (&&str, &mut usize)| -> Result<()> {
        let to = Place::Host(std::ptr::from_mut(function).expose_provenance());
        let from = Place::Device(queue.device(), globals.image.global(name)?.address);
        // SAFETY: both are pointer variables, and the copy is waited for below.
        Ok(unsafe { queue.copy(to, from, size_of::<usize>(), Label::NONE, Listener::NONE) }?)
    };
    let submitted = names.iter().zip(&mut functions).try_for_each(read);
    queue.synchronize(Listener::NONE)?;
    submitted?;
    let array = globals.array(&functions)?;
    globals.set(&format!("__{stage}_array_start"), &[array.0])?;
    globals.set(&format!("__{stage}_array_end"), &[array.offset(size_of_val(&*functions)).0])?;
    Ok(Some(globals.image.kernel(&kernel)?))
}

fn launch(queue: &Queue, kernel: &Kernel, remote_calls: &RemoteCalls) -> Result<()> {
    // SAFETY: the kernel has no parameters, and its array is in place.
    Ok(remote_calls.serve(queue, || unsafe { queue.launch(kernel, Geometry::default(), &[], Listener::NONE) })?)
}

impl Destructors {
    /// Takes out the destructors, and leaves the memory to be released with the image.
    pub(crate) fn take_kernel(&mut self) -> Option<Self> {
        Some(Self { kernel: Some(self.kernel.take()?), blocks: Vec::new(), remote_calls: self.remote_calls.clone() })
    }

    pub(crate) fn has_kernel(&self) -> bool {
        self.kernel.is_some()
    }

    pub(crate) fn run(self, lease: &Lease) -> Result<()> {
        let queue = lease.borrow_queue()?;
        if let Some(kernel) = &self.kernel {
            launch(&queue, kernel, &self.remote_calls)?;
        }
        for block in self.blocks {
            // SAFETY: only the image used the blocks, and its last kernel is on this queue.
            unsafe { queue.release(block, Listener::NONE) }?;
        }
        Ok(queue.synchronize(Listener::NONE)?)
    }
}
