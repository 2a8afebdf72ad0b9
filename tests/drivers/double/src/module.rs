//! Modules, their functions and variables, and the linker of PTX.

use crate::image::{self, Global, Image, Kernel};
use crate::objects::{Function, Handle, Link, MemoryKind, Module};
use crate::settings::SETTINGS;
use crate::state::{Locked, State};
use crate::status::{INVALID_PTX, NOT_FOUND, Result, broken, require};
use crate::twin::Twin;
use crate::{arena, device, interpreter};
use parking_lot::MutexGuard;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// # Safety
/// As for [`image::read`].
pub(crate) unsafe fn load(state: &mut Locked, start: *const u8) -> Result<Handle> {
    let (context, device) = (state.current()?, state.current_device()?);
    // SAFETY: by this function's contract.
    let mut image = unsafe { image::read(start, device) }?;
    let mut module =
        Module { context, ptx: None, twin: None, functions: HashMap::new(), globals: HashMap::new(), blocks: vec![] };
    if let Some(program) = image.ptx.take() {
        load_ptx(state, &mut module, program, &mut image.globals)?;
    } else if !SETTINGS.is_cuda() {
        module.twin = MutexGuard::unlocked(state, || {
            let twin = Twin::load_for(&image)?;
            // A compiler may have folded the constructors into the image's data.
            if !image.kernels.iter().any(|kernel| kernel.name == "amdgcn.device.init") {
                twin.construct();
            }
            Some(Arc::new(twin))
        });
    }
    state.add_module(module, image)
}

/// Leaves in `listed`, which a cubin's symbols give, the variables that the PTX does not define.
fn load_ptx(state: &mut Locked, module: &mut Module, program: Arc<ptx::Program>, listed: &mut Vec<Global>) -> Result {
    let (loaded, blocks) = interpreter::load(state, module.context, Arc::clone(&program))?;
    for (_, variable) in program.variables() {
        let (id, found) = program.variable(&variable.name).expect("the program has its own variables");
        let address = loaded.address(id) as usize;
        module.globals.insert(found.name.clone(), address..address + found.size as usize);
    }
    if !listed.is_empty() {
        // A cubin lacks what its linker dropped, and may have more from objects whose PTX was not kept.
        let names = HashSet::<_>::from_iter(listed.iter().map(|global| &global.name));
        module.globals.retain(|name, _| names.contains(name));
        listed.retain(|global| !module.globals.contains_key(&global.name));
    }
    (module.ptx, module.blocks) = (Some(Arc::new(loaded)), blocks);
    Ok(())
}

impl State {
    fn add_module(&mut self, mut module: Module, image: Image) -> Result<Handle> {
        let (handle, context) = (self.new_handle(), module.context);
        let (mut addresses, mut unbacked) = (HashMap::new(), Vec::new());
        for global in &image.globals {
            let backing = module.twin.as_ref().and_then(|twin| twin.find(&global.name));
            let address = if let Some(range) = backing.filter(|range| range.len() == global.size) {
                self.add_block(context, MemoryKind::Global, range.clone())?;
                range.start
            } else {
                let allocated = self.allocate_in(context, MemoryKind::Global, global.size);
                let address =
                    allocated.inspect_err(|_| module.blocks.iter().for_each(|&block| self.release_block(block)))?;
                unbacked.push((address, global));
                address
            };
            module.blocks.push(address);
            addresses.insert(global.name.as_str(), address);
            if global.is_exported {
                module.globals.insert(global.name.clone(), address..address + global.size);
            }
        }
        for (address, global) in unbacked {
            self.initialise(address, global, &addresses);
        }
        for kernel in image.kernels {
            let (function, name) = (self.new_handle(), kernel.name.clone());
            let max_dynamic_shared_memory = device::shared_memory().0.saturating_sub(kernel.shared_memory);
            self.functions.0.insert(function, Function { context, module: handle, kernel, max_dynamic_shared_memory });
            module.functions.insert(name, function);
        }
        self.modules.0.insert(handle, module);
        Ok(handle)
    }

    fn initialise(&mut self, address: usize, global: &Global, addresses: &HashMap<&str, usize>) {
        // SAFETY: the block is new, and has this size.
        let bytes = unsafe { std::slice::from_raw_parts_mut(arena::reach(address), global.size) };
        bytes.fill(0);
        bytes[..global.initial.len()].copy_from_slice(&global.initial);
        for pointer in &global.pointers {
            let target = addresses.get(pointer.symbol.as_str()).copied().unwrap_or_else(|| {
                let code = self.new_handle();
                self.code.insert(code, pointer.symbol.clone());
                code
            });
            if let Some(place) = bytes[pointer.offset..].first_chunk_mut() {
                *place = target.wrapping_add(pointer.addend).to_le_bytes();
            }
        }
    }

    fn module(&mut self, handle: Handle) -> Result<&mut Module> {
        let context = self.modules.get(handle)?.context;
        self.usable(context)?;
        self.modules.get(handle)
    }

    pub(crate) fn unload(&mut self, handle: Handle) -> Result {
        for block in std::mem::take(&mut self.module(handle)?.blocks) {
            self.release_block(block);
        }
        self.modules.0.remove(&handle);
        self.functions.0.retain(|_, function| function.module != handle);
        Ok(())
    }

    pub(crate) fn function_named(&mut self, module: Handle, name: &str) -> Result<Handle> {
        Ok(*self.module(module)?.functions.get(name).ok_or(NOT_FOUND)?)
    }

    pub(crate) fn global_named(&mut self, module: Handle, name: &str) -> Result<Range<usize>> {
        Ok(self.module(module)?.globals.get(name).ok_or(NOT_FOUND)?.clone())
    }

    /// The vendors number these alike.
    pub(crate) fn function_attribute(&mut self, function: Handle, number: u32) -> Result<i32> {
        let function = self.functions.get(function)?;
        Ok(match number {
            0 => function.kernel.max_threads,
            1 => function.kernel.shared_memory,
            // Constant and local memory.
            2 | 3 => 0,
            // Registers.
            4 => 32,
            8 => function.max_dynamic_shared_memory,
            _ => return Err(broken!(INVALID_VALUE, "the double has no function attribute {number}")),
        } as i32)
    }

    pub(crate) fn set_function_attribute(&mut self, function: Handle, number: u32, value: i32) -> Result {
        let function = self.functions.get(function)?;
        require!(number == 8, INVALID_VALUE, "the double cannot set function attribute {number}");
        let room = device::shared_memory().1.saturating_sub(function.kernel.shared_memory);
        function.max_dynamic_shared_memory =
            u32::try_from(value).ok().filter(|&size| size <= room).ok_or(crate::status::INVALID_VALUE)?;
        Ok(())
    }

    /// The smallest grid that fills the device, and the block for it.
    pub(crate) fn occupancy(&mut self, function: Handle, limit: i32) -> Result<(i32, i32)> {
        let Function { context, kernel: Kernel { max_threads, .. }, .. } = *self.functions.get(function)?;
        self.require_current(context, "function")?;
        let block = if limit > 0 { limit.min(max_threads as i32) } else { max_threads as i32 };
        Ok((device::processors() * (2048 / block).min(32), block))
    }

    pub(crate) fn create_link(&mut self) -> Result<Handle> {
        self.current()?;
        let handle = self.new_handle();
        self.links.0.insert(handle, Link::default());
        Ok(handle)
    }

    pub(crate) fn add_to_link(&mut self, link: Handle, kind: u32, bytes: &[u8]) -> Result {
        self.current()?;
        require!(
            kind == 1 && SETTINGS.is_cuda(),
            NOT_SUPPORTED,
            "the double links only PTX, not inputs of kind {kind}"
        );
        let text = std::ffi::CStr::from_bytes_until_nul(bytes)
            .map_err(|_| broken!(INVALID_VALUE, "PTX must end in a zero"))?;
        let text = text.to_str().map_err(|_| INVALID_PTX)?;
        image::text::link(text, self.current_device()?)?;
        let link = self.links.get(link)?;
        require!(link.output.is_none(), INVALID_HANDLE, "the link is already complete");
        link.texts.push(text.to_owned());
        Ok(())
    }

    pub(crate) fn complete_link(&mut self, link: Handle) -> Result<(usize, usize)> {
        self.current()?;
        let link = self.links.get(link)?;
        let output = link.output.insert(format!("{}\0", link.texts.join(image::text::SEPARATOR)).into_bytes().leak());
        Ok((output.as_ptr() as usize, output.len()))
    }

    /// The output belongs to the link, so it is no image any more.
    pub(crate) fn destroy_link(&mut self, link: Handle) -> Result {
        if let Some(output) = self.links.get(link)?.output.take() {
            output.fill(0);
        }
        self.links.0.remove(&link);
        Ok(())
    }
}
