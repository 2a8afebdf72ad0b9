//! Launches: their checks at the call, and their effect when the stream gets to them.

use crate::image::Kernel;
use crate::objects::{Handle, Launch, Module, Shape, Work};
use crate::settings::{Kernels, SETTINGS};
use crate::state::{Locked, State};
use crate::status::{Result, broken, require};
use crate::twin::Twin;
use crate::{arena, call, device, engine, interpreter, log, snapshot};
use parking_lot::{Mutex, MutexGuard};

/// Device memory is opened for one twin at a time.
static TWIN_LOCK: Mutex<()> = Mutex::new(());

/// The two ways to pass arguments: a pointer to each, or a list of options that names one buffer.
pub(crate) struct Arguments {
    pub(crate) each: *const *const u8,
    pub(crate) extra: *const usize,
}

impl State {
    /// # Safety
    /// `arguments` is as the vendors document it.
    pub(crate) unsafe fn launch(
        &mut self,
        function: Handle,
        shape: Shape,
        stream: Handle,
        arguments: Arguments,
    ) -> Result {
        let function = self.functions.get(function)?;
        let (context, module, kernel) = (function.context, function.module, function.kernel.clone());
        shape.check(&kernel, function.max_dynamic_shared_memory)?;
        self.require_current(context, "function")?;
        let (stream, owner) = self.stream(stream)?;
        require!(owner == context, INVALID_HANDLE, "the function and the stream differ in device");
        // SAFETY: by this function's contract.
        let buffer = unsafe { arguments.gather(&kernel) }?;
        let launch = Box::new(Launch { context, module, stream, kernel, shape, buffer });
        let end = self.submit(stream, Work::Launch(launch))?;
        engine::start_within(self, end, engine::KERNEL_DELAY);
        Ok(())
    }
}

impl Shape {
    fn check(self, kernel: &Kernel, room: u32) -> Result {
        let (Self { grid, block, shared_memory }, Kernel { name, max_threads, .. }) = (self, kernel);
        let fits = |sizes: [u32; 3], most: [u32; 3]| (0..3).all(|axis| (1..=most[axis]).contains(&sizes[axis]));
        require!(fits(grid, device::max_grid()), INVALID_VALUE, "the device has no grid {grid:?}, for {name}");
        require!(fits(block, device::max_block()), INVALID_VALUE, "the device has no block {block:?}, for {name}");
        let threads: u32 = block.iter().product();
        require!(threads <= *max_threads, INVALID_VALUE, "{name} takes {max_threads} threads at most, not {threads}");
        let is_countable = SETTINGS.is_cuda() || (0..3).all(|axis| grid[axis].checked_mul(block[axis]).is_some());
        require!(is_countable, INVALID_VALUE, "an axis of {grid:?} x {block:?} has 2^32 threads or more");
        require!(shared_memory <= room, INVALID_VALUE, "{name} has room for {room} shared bytes, not {shared_memory}");
        Ok(())
    }
}

impl Arguments {
    unsafe fn gather(&self, kernel: &Kernel) -> Result<Vec<u8>> {
        let (name, needed) = (&kernel.name, kernel.parameter_size());
        require!(self.each.is_null() || self.extra.is_null(), INVALID_VALUE, "{name} has arguments in both forms");
        let mut buffer = vec![0; needed];
        if !self.each.is_null() {
            for (index, parameter) in kernel.parameters.iter().enumerate() {
                // SAFETY: the caller passed a pointer to each argument.
                let argument = unsafe { std::slice::from_raw_parts(self.each.add(index).read(), parameter.len()) };
                buffer[parameter.clone()].copy_from_slice(argument);
            }
            return Ok(buffer);
        }
        // SAFETY: by this function's contract.
        let (start, size) = unsafe { self.named_buffer() }?;
        let is_right_size = (needed..=kernel.buffer_capacity.max(needed)).contains(&size);
        require!(is_right_size, OUT_OF_RESOURCES, "{name} takes {needed} bytes of arguments, not {size}");
        if needed > 0 {
            require!(start != 0, INVALID_VALUE, "the arguments of {name} are null");
            // SAFETY: the caller's buffer has at least this size.
            buffer.copy_from_slice(unsafe { std::slice::from_raw_parts(start as *const u8, needed) });
        }
        Ok(buffer)
    }

    unsafe fn named_buffer(&self) -> Result<(usize, usize)> {
        let end = if SETTINGS.is_cuda() { 0 } else { 3 };
        let (mut option, mut buffer) = (self.extra, (0, 0));
        // SAFETY: the list is pairs of a key and a value, up to the key that ends it. The size is given by address.
        unsafe {
            while !option.is_null() && *option != end {
                match *option {
                    1 => buffer.0 = *option.add(1),
                    2 => buffer.1 = *(*option.add(1) as *const usize),
                    key => return Err(broken!(INVALID_VALUE, "{key} is not a key of `extra`, which {end} ends")),
                }
                option = option.add(2);
            }
        }
        Ok(buffer)
    }
}

impl Launch {
    /// Each argument as an integer. Of a larger one, the first 8 bytes.
    pub(crate) fn words(&self) -> Vec<u64> {
        let word = |bytes: &[u8]| bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.kernel.parameters.iter().map(|parameter| word(&self.buffer[parameter.clone()])).collect()
    }

    pub(crate) fn execute(&self, state: &mut Locked) -> Result {
        let name = &self.kernel.name;
        let _guard = (!SETTINGS.is_cuda()).then(|| MutexGuard::unlocked(state, || TWIN_LOCK.lock()));
        let module = state.modules.get(self.module);
        let Module { ptx, twin, .. } =
            module.map_err(|_| broken!(INVALID_HANDLE, "the module of {name} was already unloaded"))?;
        let (ptx, twin) = (ptx.clone(), twin.clone());
        let record = log::is_on().then(|| snapshot::before(state, self)).transpose()?;
        let is_named = |wanted: &str| wanted == "*" || name.contains(wanted);
        let fault = call::injection(&SETTINGS.faulting_kernels, &mut state.kernels_seen, is_named);
        if fault.is_some() && !SETTINGS.is_cuda() && SETTINGS.version.0 < 7 {
            eprintln!("Memory access fault by GPU");
            std::process::abort();
        }
        let context = state.contexts.get(self.context)?;
        context.fault = context.fault.or(fault);
        if fault.is_none() && SETTINGS.kernels == Kernels::Executed {
            if SETTINGS.is_cuda() {
                interpreter::run(state, ptx.as_deref(), self)?;
            } else if let Some(twin) = twin {
                self.run_twin(state, &twin)?;
            }
        }
        if let Some(record) = record {
            log::write(|| snapshot::after(state, self, record));
        }
        Ok(())
    }

    fn run_twin(&self, state: &mut Locked, twin: &Twin) -> Result {
        let context = state.contexts.get(self.context)?;
        let devices = [&context.peers[..], &[context.device]].concat();
        let own = state.blocks.values().filter(|block| devices.contains(&block.device));
        let open: Vec<_> = own.map(|block| block.range.clone()).filter(|range| arena::contains(range.start)).collect();
        let run = || match self.kernel.name.as_str() {
            "amdgcn.device.init" => twin.construct(),
            "amdgcn.device.fini" => twin.destruct(),
            name => twin.run(name, &self.words()),
        };
        MutexGuard::unlocked(state, || arena::with_open(&open, run));
        Ok(())
    }
}
