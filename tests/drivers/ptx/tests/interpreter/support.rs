//! A device in host memory, and short ways to run a kernel on it.

use ptx::{Device, Fault, FaultKind, Heap, Launch, Module, Program, Span};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

const FIRST_ADDRESS: u64 = 0x2000_0000_0000;
/// Between the starts of blocks.
const DISTANCE: u64 = 1 << 32;
/// The size of the array that a kernel gets.
pub(crate) const WORDS: usize = 4096;

#[derive(Default)]
pub(crate) struct Gpu {
    /// With their sizes in bytes.
    blocks: Mutex<Vec<(Vec<AtomicU32>, u64)>>,
    pub(crate) output: Mutex<Vec<u8>>,
    pub(crate) is_cancelled: AtomicBool,
}

// SAFETY: blocks are atomic, and are neither moved nor freed while the device lives.
unsafe impl Device for Gpu {
    fn allocate(&self, size: u64) -> Option<u64> {
        let mut blocks = self.blocks.lock().unwrap();
        // The system's allocator aligns a block of 16 bytes or more to 16.
        blocks.push(((0..size.div_ceil(4).max(4)).map(|_| AtomicU32::new(0)).collect(), size));
        Some(FIRST_ADDRESS + (blocks.len() as u64 - 1) * DISTANCE)
    }

    fn resolve(&self, address: u64) -> Option<Span> {
        let blocks = self.blocks.lock().unwrap();
        let (words, size) = blocks.get((address.checked_sub(FIRST_ADDRESS)? / DISTANCE) as usize)?;
        let start = address - address % DISTANCE;
        (address < start + size).then(|| Span { addresses: start..start + size, host: words.as_ptr() as *mut u8 })
    }

    fn print(&self, text: &[u8]) {
        self.output.lock().unwrap().extend(text);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(SeqCst)
    }
}

impl Gpu {
    pub(crate) fn read(&self, address: u64) -> Vec<u32> {
        let blocks = self.blocks.lock().unwrap();
        blocks[((address - FIRST_ADDRESS) / DISTANCE) as usize].0.iter().map(|word| word.load(SeqCst)).collect()
    }

    pub(crate) fn write(&self, address: u64, value: u32) {
        let blocks = self.blocks.lock().unwrap();
        blocks[((address - FIRST_ADDRESS) / DISTANCE) as usize].0[(address % DISTANCE / 4) as usize]
            .store(value, SeqCst);
    }
}

pub(crate) fn text(declarations: &str) -> String {
    format!(".version 8.0\n.target sm_90\n.address_size 64\n{declarations}")
}

/// A kernel `k`. It has registers `%r0`, `%d0` and `%p0` onwards; `%t` and `%b`, its thread and block; `%out`, the
/// address of a zeroed array; and `%own`, that of the thread's word in it.
pub(crate) fn kernel(body: &str) -> String {
    let start = ".reg .b32 %r<16>, %t, %b; .reg .b64 %d<16>, %out, %own; .reg .pred %p<8>; ld.param.u64 %out, [out]; \
                 mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mad.lo.u32 %r0, %b, %ntid.x, %t; \
                 mad.wide.u32 %own, %r0, 4, %out;";
    format!(".visible .entry k(.param .u64 out) {{ {start}\n{body}\n}}\n")
}

pub(crate) struct Run {
    pub(crate) gpu: Gpu,
    pub(crate) module: Module,
    pub(crate) out: u64,
    pub(crate) blocks: u32,
    pub(crate) threads: u32,
    pub(crate) seed: u64,
    pub(crate) budget: Option<u64>,
    pub(crate) heap: Heap,
}

impl Run {
    pub(crate) fn linked(texts: Vec<String>) -> Self {
        let gpu = Gpu::default();
        let module = Module::load(Arc::new(Program::link(texts).unwrap()), &gpu).unwrap();
        let out = gpu.allocate(4 * WORDS as u64).unwrap();
        Self { gpu, module, out, blocks: 1, threads: 32, seed: 0, budget: Some(50_000_000), heap: Heap::new(4096) }
    }

    pub(crate) fn with(declarations: &str, body: &str) -> Self {
        Self::linked(vec![text(&[declarations, &kernel(body)].join("\n"))])
    }

    pub(crate) fn of(body: &str) -> Self {
        Self::with("", body)
    }

    pub(crate) fn shape(self, blocks: u32, threads: u32) -> Self {
        Self { blocks, threads, ..self }
    }

    pub(crate) fn launch(&self) -> Result<Vec<u32>, Box<Fault>> {
        let launch = Launch {
            grid: [self.blocks, 1, 1],
            block: [self.threads, 1, 1],
            shared_bytes: 64,
            arguments: &self.out.to_le_bytes(),
            stack_bytes: 1024,
            heap: &self.heap,
            seed: self.seed,
            budget: self.budget,
        };
        self.module.launch(self.module.program().kernel("k").unwrap().0, &launch, &self.gpu)?;
        Ok(self.gpu.read(self.out))
    }

    /// The first words of the array, which must be the same with each of a few seeds.
    pub(crate) fn words(mut self, count: usize) -> Vec<u32> {
        let results = [0, 1, 2, 3].map(|seed| {
            (self.seed, self.out) = (seed, self.gpu.allocate(4 * WORDS as u64).unwrap());
            self.launch().unwrap_or_else(|fault| panic!("{fault}"))[..count].to_vec()
        });
        assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
        results[0].clone()
    }

    /// Checks each thread's own word.
    #[track_caller]
    pub(crate) fn gives(self, expected: impl Fn(u32) -> u32) {
        let count = self.blocks * self.threads;
        assert_eq!(self.words(count as usize), Vec::from_iter((0..count).map(expected)));
    }

    #[track_caller]
    pub(crate) fn fault(&self) -> FaultKind {
        self.launch().map(drop).unwrap_err().kind
    }
}
