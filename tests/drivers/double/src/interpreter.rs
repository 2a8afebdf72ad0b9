//! Gives the interpreter of PTX a context's memory, and turns its faults into the driver's errors.
//!
//! The interpreter runs without the double's lock, so the host and other streams go on beside a kernel.

use crate::objects::{Handle, Launch, MemoryKind};
use crate::settings::SETTINGS;
use crate::state::{Locked, STATE};
use crate::status::{self, Code, Result, die, say};
use crate::{arena, device, output};
use parking_lot::MutexGuard;
use ptx::{Fault, FaultKind, Heap, LoadError, Span};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Compilers make an atomic operation on a byte out of one on the word around it.
const WORD: usize = 4;

/// By all launches of the process.
static INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);

/// A device as one load or launch sees it.
struct Gpu {
    context: Handle,
    printf_bytes: usize,
    allocated: RefCell<Vec<usize>>,
}

// SAFETY: a span is a block that was live when it was asked for. Device memory stays mapped when it is freed. Host
// memory does not, so a caller that frees it under a running kernel crashes the process.
unsafe impl ptx::Device for Gpu {
    fn allocate(&self, size: u64) -> Option<u64> {
        let address = STATE.lock().allocate_in(self.context, MemoryKind::Global, size as usize).ok()?;
        self.allocated.borrow_mut().push(address);
        Some(address as u64)
    }

    fn resolve(&self, address: u64) -> Option<Span> {
        let (state, address) = (STATE.lock(), address as usize);
        let context = state.contexts.0.get(&self.context)?;
        let range = match state.block_at(address) {
            Some(block) if !block.is_on_device() => block.range.clone(),
            Some(block) if block.device == context.device || context.peers.contains(&block.device) => {
                block.range.start..block.range.end.next_multiple_of(WORD)
            }
            None if device::reaches_pageable_memory() && !arena::contains(address) => mapped_page(address)?,
            _ => return None,
        };
        Some(Span { addresses: range.start as u64..range.end as u64, host: arena::reach(range.start) })
    }

    fn print(&self, text: &[u8]) {
        output::add(self.context, self.printf_bytes, text);
    }

    fn is_cancelled(&self) -> bool {
        STATE.lock().contexts.0.get(&self.context).is_none_or(|context| context.fault.is_some())
    }
}

fn mapped_page(address: usize) -> Option<std::ops::Range<usize>> {
    let (start, mut residence) = (address / arena::PAGE * arena::PAGE, 0);
    // SAFETY: the call writes one byte for the one page, and fails if that is not mapped.
    let is_mapped = unsafe { libc::mincore(start as *mut _, arena::PAGE, &raw mut residence) } == 0;
    is_mapped.then(|| start..start + arena::PAGE)
}

/// Also gives the blocks of the module's variables.
pub(crate) fn load(
    state: &mut Locked,
    context: Handle,
    program: Arc<ptx::Program>,
) -> Result<(ptx::Module, Vec<usize>)> {
    let gpu = Gpu { context, printf_bytes: 0, allocated: RefCell::default() };
    let loaded = MutexGuard::unlocked(state, || ptx::Module::load(program, &gpu));
    let blocks = gpu.allocated.into_inner();
    let module = loaded.map_err(|error| {
        blocks.iter().for_each(|&block| state.release_block(block));
        if error == LoadError::OutOfMemory {
            return status::OUT_OF_MEMORY;
        }
        say(&error.to_string());
        status::INVALID_PTX
    })?;
    Ok((module, blocks))
}

/// A fault is left in the context.
pub(crate) fn run(state: &mut Locked, module: Option<&ptx::Module>, launch: &Launch) -> Result {
    let name = &launch.kernel.name;
    let Some((module, (kernel, _))) = module.and_then(|module| Some((module, module.program().kernel(name)?))) else {
        die(&format!(
            "the cubin has no PTX for the kernel {name}. Build it with `cargo xtask gpu-build`, or with clang's -g or \
             ptxas's -lineinfo; or set DOUBLE_KERNELS=skipped for kernels without effect"
        ))
    };
    let context = state.contexts.get(launch.context)?;
    let [stack_bytes, printf_bytes, heap_bytes] = context.limits;
    let heap = Arc::clone(context.heap.get_or_insert_with(|| Arc::new(Heap::new(heap_bytes as u64))));
    let gpu = Gpu { context: launch.context, printf_bytes, allocated: RefCell::default() };
    let run = ptx::Launch {
        grid: launch.shape.grid,
        block: launch.shape.block,
        shared_bytes: launch.shape.shared_memory,
        arguments: &launch.buffer,
        stack_bytes: stack_bytes as u64,
        heap: &heap,
        seed: SETTINGS.seed,
        budget: SETTINGS.budget.map(|budget| budget.saturating_sub(INSTRUCTIONS.load(Relaxed))),
    };
    let outcome = MutexGuard::unlocked(state, || module.launch(kernel, &run, &gpu));
    let context = state.contexts.get(launch.context)?;
    context.is_heap_used |= !gpu.allocated.into_inner().is_empty();
    match outcome {
        Ok(statistics) => _ = INSTRUCTIONS.fetch_add(statistics.instructions, Relaxed),
        Err(fault) => context.fault = context.fault.or_else(|| report(&fault)),
    }
    Ok(())
}

/// Gives the driver's error. What a GPU would hang on, or the interpreter cannot do, ends the process.
fn report(fault: &Fault) -> Option<Code> {
    let code = match &fault.kind {
        FaultKind::IllegalAddress(_) | FaultKind::StackOverflow => status::ILLEGAL_ADDRESS,
        FaultKind::MisalignedAddress(_) => status::MISALIGNED_ADDRESS,
        FaultKind::IllegalInstructionPointer(_) => status::INVALID_PC,
        FaultKind::Trap => status::LAUNCH_FAILED,
        FaultKind::Assertion(_) => status::ASSERT,
        FaultKind::Cancelled => return None,
        FaultKind::Deadlock(_) | FaultKind::UnknownInstruction(_) | FaultKind::OverBudget => die(&fault.to_string()),
    };
    say(&fault.to_string());
    Some(code)
}
