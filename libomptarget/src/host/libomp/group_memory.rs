//! Gives each team of a CPU kernel its `dyn_groupprivate` memory. libomp's own routines always answer that there is none.
//!
//! Any thread or task of the kernel may ask, and several kernels may be running. So a launch has a tag, which libomp
//! hands down to all of those as their default device. OpenMP leaves that setting unspecified inside a `target` region.

use super::symbols;
use crate::group_memory::Grant;
use arc_swap::{ArcSwap, ArcSwapOption};
use frontend::snapshot::Map;
use liboffload::Import;
use std::alloc::{self, Layout};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

/// Values of `omp_memspace_handle_t`.
const NULL_SPACE: usize = 0;
const GROUP_SPACE: usize = 5;
const DEFAULT_SPACE: usize = 99;

/// Enough for any vector type, and no two teams share a cache line.
const ALIGNMENT: usize = 64;

/// The running kernels that have such memory, by their tags.
static LAUNCHES: ArcSwapOption<Map<c_int, Arc<Launch>>> = ArcSwapOption::const_empty();

struct Launch {
    grant: Grant,
    /// By team number. libomp chooses how many teams there are, so each gets its block when it first asks.
    blocks: ArcSwap<Map<c_int, Arc<Block>>>,
}

/// The address is null if there was no memory.
struct Block {
    address: usize,
    layout: Layout,
}

impl Block {
    fn new(bytes: u32) -> Self {
        let layout = Layout::from_size_align(bytes.max(1) as usize, ALIGNMENT).expect("32 bits of size fit a layout");
        // SAFETY: the layout is not empty.
        Self { address: unsafe { alloc::alloc(layout) }.expose_provenance(), layout }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.address != 0 {
            // SAFETY: it was allocated with this layout, and its kernel has ended.
            unsafe { alloc::dealloc(std::ptr::with_exposed_provenance_mut(self.address), self.layout) };
        }
    }
}

impl Launch {
    /// Of the calling thread's team.
    fn address(&self, team: c_int) -> usize {
        loop {
            let blocks = self.blocks.load();
            if let Some(block) = blocks.get(&team) {
                return block.address;
            }
            let (with_block, _) = blocks.insert(team, Arc::new(Block::new(self.grant.bytes())));
            self.blocks.compare_and_swap(&*blocks, Arc::new(with_block));
        }
    }
}

/// Runs `kernel`, whose image must have the [`imports`], on this thread.
pub(crate) fn run_with(grant: Grant, kernel: impl FnOnce()) {
    static LAUNCH_COUNT: AtomicI32 = AtomicI32::new(0);
    let Some(libomp) = symbols::get() else { return kernel() };
    // Far below any number that stands for a device.
    let tag = c_int::MIN + (LAUNCH_COUNT.fetch_add(1, Ordering::Relaxed) & (c_int::MAX >> 1));
    let launch = Arc::new(Launch { grant, blocks: ArcSwap::default() });
    LAUNCHES.rcu(|all| Some(Arc::new(all.as_deref().cloned().unwrap_or_default().insert(tag, launch.clone()).0)));
    let default_device = (libomp.get_default_device)();
    (libomp.set_default_device)(tag);
    kernel();
    (libomp.set_default_device)(default_device);
    LAUNCHES.rcu(|all| all.as_ref().map(|all| Arc::new(all.remove(&tag).0)));
}

/// Gives 0 in a kernel without such memory. `answer` gets the launch and the team's number.
fn ask(answer: impl FnOnce(&Launch, c_int) -> usize) -> usize {
    let Some(libomp) = symbols::get() else { return 0 };
    let launches = LAUNCHES.load();
    let launch = launches.as_ref().and_then(|all| all.get(&(libomp.get_default_device)()));
    launch.map_or(0, |launch| answer(launch, (libomp.threads.get_team_num)()))
}

/// Each routine ends with the kind of group, and only teams have such memory.
pub(crate) fn imports() -> [Import<'static>; 4] {
    extern "C" fn pointer(offset: usize) -> usize {
        ask(|launch, team| match launch.address(team) {
            0 => 0,
            address => address.wrapping_add(offset),
        })
    }
    extern "C" fn pointer_without_fallback(offset: usize) -> usize {
        if memory_space() == GROUP_SPACE { pointer(offset) } else { 0 }
    }
    extern "C" fn size() -> usize {
        ask(|launch, _| launch.grant.bytes() as usize)
    }
    extern "C" fn memory_space() -> usize {
        ask(|launch, _| match launch.grant {
            Grant::Native(_) => GROUP_SPACE,
            Grant::DefaultMemory(_) => DEFAULT_SPACE,
            Grant::Null => NULL_SPACE,
        })
    }

    [
        Import { name: "omp_get_dyn_gprivate_ptr", function: pointer as *const () as usize },
        Import { name: "omp_get_dyn_gprivate_nofb_ptr", function: pointer_without_fallback as *const () as usize },
        Import { name: "omp_get_dyn_gprivate_size", function: size as *const () as usize },
        Import { name: "omp_get_dyn_gprivate_memspace", function: memory_space as *const () as usize },
    ]
}
