//! A launch: which blocks are resident, and whose turn it is.
//!
//! Blocks run one or two at a time, which keeps their registers in the cache. More are let in only while those wait,
//! since they may be waiting for a block that has not started.

use super::block::Block;
use super::memory::GridMemory;
use super::registers::new_row;
use super::warp::coordinates;
use super::watch::Watch;
use super::{Machine, Stop};
use crate::code::{Code, Mask, WARP_SIZE, lanes};
use crate::decode::MULTIPROCESSORS;
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::global::Global;
use crate::launch::{Launch, Statistics};
use crate::module::{Callee, Module};
use crate::program::{KernelId, Source};
use crate::syntax;
use fastrand::Rng;
use std::time::Duration;

/// The instructions of a warp's turn, on average.
const TURN: u64 = 4096;
/// GPUs start blocks roughly in order, and LLVM's reductions count on it. So only this many change places.
const SHUFFLED_BLOCKS: u64 = 64;
/// If no block has finished in this many rounds, another is let in, in case they wait in a way that was not noticed.
const MOST_ROUNDS_WITHOUT_PROGRESS: u32 = 1024;
const INSTRUCTIONS_BETWEEN_CANCELLATIONS: u64 = 1 << 18;
/// The architecture from which each thread has its own program counter.
const FIRST_WITHOUT_LOCK_STEP: u32 = 70;

struct Grid<'a> {
    machine: Machine<'a>,
    kernel: &'a Code,
    /// `None` for ascending order.
    random: Option<Rng>,
    resident: Vec<Block<'a>>,
    finished: Vec<Block<'a>>,
    /// The next blocks to start, in reverse, and the rest.
    upcoming: Vec<u64>,
    unstarted: std::ops::Range<u64>,
    next_cancellation: u64,
}

type Result<T = ()> = std::result::Result<T, Box<Fault>>;

impl Module {
    /// Runs a kernel on the calling thread. That sleeps while all of the kernel's threads wait for the host.
    ///
    /// # Panics
    /// If the kernel is another program's, or the block is empty or has more than 1,024 threads.
    pub fn launch(&self, kernel: KernelId, launch: &Launch, device: &dyn Device) -> Result<Statistics> {
        let threads = launch.block.into_iter().fold(1, u32::saturating_mul);
        assert!((1..=Mask::BITS * WARP_SIZE as u32).contains(&threads), "a block cannot have {threads} threads");
        let (Callee::Code(kernel), Some(&Source { text, .. })) =
            (self.callee(kernel.0), self.program().source(kernel.0))
        else {
            panic!("the kernel is another program's")
        };
        let machine = Machine {
            module: self,
            launch,
            memory: GridMemory { global: Global::new(device), arguments: launch.arguments, watch: Watch::default() },
            idle_registers: self.program().functions.iter().map(|_| Vec::new()).collect(),
            spare: new_row(),
            instructions: 0,
            end_of_turn: 0,
            first_lane: 0,
            is_lock_step: self.program().headers()[text].target < FIRST_WITHOUT_LOCK_STEP,
        };
        let mut grid = Grid {
            machine,
            kernel,
            random: (launch.seed != 0).then(|| Rng::with_seed(launch.seed)),
            resident: Vec::new(),
            finished: Vec::new(),
            upcoming: Vec::new(),
            unstarted: 0..launch.grid.into_iter().map(u64::from).fold(1, u64::saturating_mul),
            next_cancellation: INSTRUCTIONS_BETWEEN_CANCELLATIONS,
        };
        grid.run(MULTIPROCESSORS as usize * (2048 / threads as usize).min(32))?;
        Ok(Statistics { instructions: grid.machine.instructions })
    }
}

impl<'a> Grid<'a> {
    fn run(&mut self, most_resident: usize) -> Result {
        let usual = if self.random.is_some() { 2 } else { 1 };
        let (mut idle_rounds, mut fruitless_rounds) = (0_u32, 0);
        loop {
            while self.resident.len() < usual && self.admit()? {}
            if self.resident.is_empty() {
                return Ok(());
            }
            let resident = self.resident.len();
            let is_idle = self.round()?;
            fruitless_rounds = if self.resident.len() < resident { 0 } else { fruitless_rounds + 1 };
            let wants_more =
                is_idle || fruitless_rounds % MOST_ROUNDS_WITHOUT_PROGRESS == MOST_ROUNDS_WITHOUT_PROGRESS - 1;
            let has_more = wants_more && resident < most_resident && self.admit()?;
            idle_rounds = if is_idle && !has_more { idle_rounds.saturating_add(1) } else { 0 };
            self.pause(idle_rounds);
        }
    }

    /// Leaves the processor to the host, for longer the longer the kernel has waited. Some rounds run in between, in
    /// case it only looks as if it waits.
    fn pause(&mut self, idle_rounds: u32) {
        match idle_rounds {
            0 => return,
            1..256 => std::thread::yield_now(),
            _ if !idle_rounds.is_multiple_of(8) => return,
            _ => std::thread::sleep(Duration::from_micros(u64::from(idle_rounds / 32).min(250))),
        }
        self.next_cancellation = self.next_cancellation.saturating_sub(INSTRUCTIONS_BETWEEN_CANCELLATIONS / 16);
    }

    /// Starts the next block, if there is one.
    fn admit(&mut self) -> Result<bool> {
        if self.upcoming.is_empty() {
            self.upcoming.extend(self.unstarted.by_ref().take(SHUFFLED_BLOCKS as usize));
            match &mut self.random {
                Some(random) => random.shuffle(&mut self.upcoming),
                None => self.upcoming.reverse(),
            }
        }
        let Some(number) = self.upcoming.pop() else { return Ok(false) };
        let mut block = self.finished.pop().unwrap_or_else(|| Block::new(&self.machine));
        let index = coordinates(number, self.machine.launch.grid);
        block.start(&mut self.machine, self.kernel, index).map_err(|stop| self.fault(stop, index))?;
        self.resident.push(block);
        Ok(true)
    }

    /// Gives each ready warp a turn, and says whether all only waited for memory.
    fn round(&mut self) -> Result<bool> {
        self.machine.memory.watch.has_written = false;
        let mut is_idle = true;
        for index in 0..self.resident.len() {
            is_idle &= self.turns(index).map_err(|stop| self.fault(stop, self.resident[index].index))?;
        }
        self.finished.extend(self.resident.extract_if(.., |block| block.is_finished()));
        Ok(is_idle && !self.machine.memory.watch.has_written)
    }

    fn turns(&mut self, index: usize) -> std::result::Result<bool, Stop<'a>> {
        let (block, machine) = (&mut self.resident[index], &mut self.machine);
        let (mut order, mut count) = ([0; Mask::BITS as usize], 0);
        for warp in lanes(block.ready) {
            order[count] = warp as u8;
            count += 1;
        }
        if let Some(random) = &mut self.random {
            random.shuffle(&mut order[..count]);
        }
        let mut is_idle = true;
        for &warp in &order[..count] {
            if machine.launch.budget.is_some_and(|budget| machine.instructions > budget) {
                return Err(block.stop(FaultKind::OverBudget));
            }
            if machine.instructions >= self.next_cancellation {
                self.next_cancellation = machine.instructions + INSTRUCTIONS_BETWEEN_CANCELLATIONS;
                if machine.memory.global.is_cancelled() {
                    return Err(block.stop(FaultKind::Cancelled));
                }
            }
            let chance = self.random.as_mut().map(|random| random.u64(..));
            machine.end_of_turn = machine.instructions + chance.map_or(TURN, |chance| (chance >> 32) % (2 * TURN));
            machine.first_lane = chance.map_or(0, |chance| chance as u32 % WARP_SIZE as u32);
            is_idle &= block.run(machine, warp.into())?;
        }
        Ok(is_idle)
    }

    fn fault(&self, Stop { kind, thread, code, position }: Stop, block: [u32; 3]) -> Box<Fault> {
        let program = self.machine.module.program();
        let text = program.source(code.function).map_or(0, |source| source.text);
        let (line, statement) = syntax::line_at(&program.texts[text], code.ops[position].offset as usize);
        let [kernel, function] = [self.kernel, code].map(|code| program.functions[code.function].name.to_string());
        let thread = coordinates(thread as u64, self.machine.launch.block);
        let kind = match kind {
            FaultKind::Assertion(message) => FaultKind::Assertion(super::builtin::with_thread(&message, block, thread)),
            kind => kind,
        };
        Box::new(Fault { kind, kernel, function, block, thread, text, line, statement: statement.into() })
    }
}
