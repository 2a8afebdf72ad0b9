//! A construct's working memory, which each thread reuses.

use crate::call::Call;
use crate::clause::{Clause, MapType};
use crate::device::{Device, FunctionPointers};
use crate::error::Result;
use frontend::plugin::Step;
use liboffload::mapping::Batch;
use std::cell::Cell;
use std::sync::Arc;

/// A thread keeps the memory of a plan with at most this many items for its next construct.
const KEPT_ITEMS: usize = 1 << 16;

/// The core's items for one construct, and how they relate to its clauses.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) batch: Batch,
    /// For each item, the map type that it came from; `None` if it only looks an address up. Kept only for tools.
    pub(super) map_types: Vec<Option<MapType>>,
    /// For each clause, the item that gives its device address.
    pub(super) item_of_clause: Vec<Option<u32>>,
    /// The kernel's.
    pub(super) parameters: Vec<usize>,
    /// Those of the device, which the batch's copies go through.
    pub(super) function_pointers: Option<Arc<FunctionPointers>>,
    /// The most items that it has had.
    largest: usize,
}

impl Plan {
    /// Runs `work` with an empty plan, which has the memory of this thread's last one.
    #[inline]
    pub(super) fn with(device: &Device, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        thread_local!(static SPARE: Cell<Option<Box<Plan>>> = const { Cell::new(None) });
        let mut plan = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Self::fresh);
        if device.has_function_pointers() || plan.function_pointers.is_some() {
            plan.take_function_pointers(device);
        }
        // Return early: storing the `Result` causes a store-forwarding stall.
        work(&mut plan)?;
        // A very large one is kept only for as long as constructs of its size follow each other.
        let used = plan.batch.items().len();
        plan.largest = plan.largest.max(used);
        if plan.largest <= KEPT_ITEMS || used >= plan.largest / 4 {
            plan.clear();
            _ = SPARE.try_with(|spare| spare.set(Some(plan)));
        }
        Ok(())
    }

    #[inline(never)]
    fn take_function_pointers(&mut self, device: &Device) {
        self.function_pointers = device.function_pointers();
        self.batch.set_copier(self.function_pointers.clone().map(|pointers| pointers as _));
    }

    #[cold]
    fn fresh() -> Box<Self> {
        Box::default()
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.batch.clear();
        self.map_types.clear();
        self.item_of_clause.clear();
        self.parameters.clear();
    }

    /// The address of the object that clause `index` is a section of.
    #[inline]
    pub(super) fn address_of(&self, index: usize, clause: &Clause) -> Address {
        let Some(item) = self.item_of_clause[index].map(|item| item as usize) else {
            return Address::Host(clause.base);
        };
        let host = self.batch.items()[item].base;
        self.batch.translate(item, host).map_or(Address::Host(host), |address| Address::Device(address.0))
    }

    /// The clause that an item stands for, unless it came from a mapper.
    pub(super) fn clause_of(&self, item: usize) -> Option<usize> {
        self.item_of_clause.iter().position(|&own| own == Some(item as u32))
    }

    /// Tells plugins and tools what the items were mapped to.
    #[inline]
    pub(super) fn report_mappings(&self, call: &Call) {
        if let Some(tools) = call.tools {
            call.tell_plugins(Step::Items(call.lease(), &self.batch));
            tools.notify_map(&self.batch, &self.map_types);
        }
    }
}

/// The address by which device code knows an object.
#[derive(Clone, Copy)]
pub(super) enum Address {
    Device(usize),
    /// What is not mapped keeps its address.
    Host(usize),
}

impl Address {
    pub(super) fn value(self) -> usize {
        let (Self::Device(address) | Self::Host(address)) = self;
        address
    }
}
