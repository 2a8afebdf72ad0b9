//! Connects a loaded image to the server.

use crate::call::{Context, IS_ENDING};
use crate::channel::Channel;
use crate::client::{self, Layout, Presence, Side};
use crate::heap::Heap;
use crate::ports::{Ports, Shape};
use crate::server::{self, SecondThread, Watch};
use host_process::fork::Generation;
use liboffload::{DeviceId, DeviceInfo, DevicePtr, Image, Label, Lease, Listener, MemoryKind, Queue, Result};
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// The ports of one loaded image. Its locks on them are its own, so images cannot share any.
pub struct Connection {
    channel: Arc<Channel>,
    heap: Arc<Heap>,
    memory: DevicePtr,
    /// A forked child has neither the server's thread nor the pinned memory.
    process: Generation,
}

/// From [`Connection::serve_until_dropped`].
pub struct Serving {
    _watch: Watch,
    connection: Connection,
}

impl Connection {
    /// Gives `None`, and costs nothing more, unless `device` is a GPU and the image's code can make a remote call.
    ///
    /// `clean_up` runs if a call ends the program, as for [`frontend::stop::stop`].
    ///
    /// # Safety
    /// `image` must be `file` as loaded on the leased `device`. Its calls must be sound, and none of its kernels may run
    /// before this returns or after the result is dropped.
    pub unsafe fn open(
        lease: &Lease,
        device: &DeviceInfo,
        image: &Image,
        file: &[u8],
        clean_up: fn(),
    ) -> Result<Option<Self>> {
        let Some(gpu) = &device.gpu else { return Ok(None) };
        let Some((variable, layout)) = find_client(lease.device(), image, file)? else { return Ok(None) };
        server::start().map_err(|error| no_thread(lease.device(), &error))?;
        // With a port for each warp that the GPU holds, none has to wait for another to let go of one.
        let warps = device.compute_units * (gpu.max_unit_threads / gpu.warp_size) as usize;
        let (shape, heap) = (Shape::new(warps.min(layout.max_ports()), gpu.warp_size as usize), Heap::of(lease)?);
        let memory = heap.queue().allocate(shape.bytes(), MemoryKind::Host, Label::NONE, Listener::NONE)?;
        // SAFETY: the block was made for them, and the channel is closed before it is released.
        let ports = unsafe { Ports::new(memory.0, shape) };
        let channel = Arc::new(Channel::new(ports, Context { heap: Arc::clone(&heap), clean_up }));
        let connection = Self { channel, heap, memory, process: Generation::current() };
        let record = Vec::from_iter(layout.encode(&ports, Side::Client).into_iter().flat_map(usize::to_le_bytes));
        let queue = lease.borrow_queue()?;
        // SAFETY: the layout was chosen by the variable's size.
        unsafe { queue.write(variable, &record, Label::NONE, Listener::NONE) }?;
        queue.synchronize(Listener::NONE)?;
        Ok(Some(connection))
    }

    /// Serves the kernel that `launch` puts on `queue`, and waits for it and for all its calls.
    pub fn serve(&self, queue: &Queue, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.process.is_current() {
            return launch();
        }
        let second_thread = server::is_this_thread().then(SecondThread::start).transpose();
        let second_thread = second_thread.map_err(|error| no_thread(queue.device(), &error))?;
        self.channel.announce_launch();
        let watch = Watch::new(&self.channel);
        let outcome = launch().and(queue.synchronize(Listener::NONE));
        self.channel.drain();
        drop(watch);
        if second_thread.is_none() {
            self.heap.release_free_blocks();
        }
        outcome
    }

    /// For a front end that does not know when its kernels run. The server then looks for calls about once a millisecond.
    pub fn serve_until_dropped(self) -> Serving {
        Serving { _watch: Watch::new(&self.channel), connection: self }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.process.is_current() {
            self.channel.close();
            self.heap.release_free_blocks();
            // SAFETY: neither the server nor a kernel uses the block any more.
            _ = unsafe { self.heap.queue().release(self.memory, Listener::NONE) };
        }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if self.connection.process.is_current() && !server::is_this_thread() {
            self.connection.channel.drain();
        }
    }
}

/// For a front end with a [`Serving`], after it has waited for a kernel. If one has called `exit` or `abort`, the caller
/// must not go on, and so this gives the server longer than it can take to end the process.
#[inline]
pub fn wait_if_ending() {
    /// Three steps of [`frontend::stop::exit`], each with its time limit, take less.
    const LONGEST_ENDING: Duration = Duration::from_secs(40);
    if IS_ENDING.load(Ordering::Relaxed) && !server::is_this_thread() {
        std::thread::sleep(LONGEST_ENDING);
        IS_ENDING.store(false, Ordering::Relaxed);
    }
}

fn find_client(device: DeviceId, image: &Image, file: &[u8]) -> Result<Option<(DevicePtr, Layout)>> {
    // Not an error, since many programs make a call only when an assertion fails.
    let warn = |client: &dyn Display| {
        frontend::line(format_args!(
            "warning: an image for {device} has {client}, which this runtime cannot serve, so a kernel that prints or \
             makes another remote call will fault; build it with LLVM 20 to 23"
        ));
    };
    match Presence::in_image(file) {
        Presence::Unused => {}
        Presence::Llvm19 => warn(&"the RPC client of LLVM 19 or older"),
        Presence::Used => {
            let variable = image.global(client::VARIABLE)?;
            match Layout::of_size(variable.bytes) {
                Some(layout) => return Ok(Some((variable.address, layout))),
                None => warn(&format_args!("an RPC client of {} bytes, from an unknown LLVM", variable.bytes)),
            }
        }
    }
    Ok(None)
}

fn no_thread(device: DeviceId, error: &std::io::Error) -> liboffload::Error {
    liboffload::Error::ImageLoad { device, reason: format!("cannot start a thread for its remote calls: {error}") }
}
