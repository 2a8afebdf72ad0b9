//! OpenMP's mapping rules, as a translation from clauses to the core's items.
//!
//! Which struct a member belongs to does not matter here: the core moves a range's counter once for each construct,
//! and copies by whether the range came or went.

use super::close::{self, wants_own_copy};
use super::mapper;
use crate::abi::clauses::{Clause, Clauses, MapType};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::invocation::Construct;
use crate::runtime::Runtime;
use frontend::plugin::Step;
use liboffload::HostRange;
use liboffload::mapping::{Attach, Attachment, Batch, Counter, IfAbsent, IfPartial, Item, Release, Transfer};
use std::cell::Cell;

/// A thread keeps the memory of a plan with at most this many items for its next construct.
const KEPT_ITEMS: usize = 1 << 16;

/// A construct's items.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) batch: Batch,
    /// For each item, the map type that it came from; `None` if it only looks an address up. Kept only for listeners.
    kinds: Vec<Option<MapType>>,
    /// For each clause, the item that gives its device address.
    items: Vec<Option<u32>>,
    /// The kernel's arguments.
    pub(super) words: Vec<usize>,
    /// The most items that it has had.
    largest: usize,
}

impl Plan {
    /// Lends `work` an empty plan, which has memory from this thread's last one.
    #[inline(always)]
    pub(super) fn with(work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        thread_local!(static SPARE: Cell<Option<Box<Plan>>> = const { Cell::new(None) });
        let mut plan = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Self::fresh);
        // Not kept for the end: copying a result that was just written stalls the processor.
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

    #[cold]
    fn fresh() -> Box<Self> {
        Box::default()
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.batch.clear();
        self.kinds.clear();
        self.items.clear();
        self.words.clear();
    }

    #[inline]
    pub(super) fn planner(&mut self, call: &Call, construct: Construct) -> Planner<'_> {
        Planner { plan: self, construct, shares_memory: call.device().shares_memory(), is_heard: call.tools.is_some() }
    }

    #[inline(always)]
    pub(super) fn add_all(&mut self, call: &Call, construct: Construct, clauses: &Clauses<'_>) -> Result<()> {
        let mut planner = self.planner(call, construct);
        for (index, clause) in clauses.iter().enumerate() {
            let item = match planner.add_plain(&clause) {
                Some(item) => Some(item),
                None if planner.shares_memory => planner.add_any(&close::settle(call, construct, clauses, index))?,
                None => planner.add_any(&clauses.get(index))?,
            };
            planner.plan.items.push(item.map(|item| item as u32));
        }
        Ok(())
    }

    /// The device address of the object that clause `index` is a section of. What is not mapped keeps its address.
    #[inline(always)]
    pub(super) fn device_address(&self, index: usize, clause: &Clause) -> Result<usize, usize> {
        let Some(item) = self.items[index].map(|item| item as usize) else { return Err(clause.base) };
        let host = self.batch.items()[item].base;
        self.batch.translate(item, host).map(|address| address.0).ok_or(host)
    }

    /// The clause that an item stands for, unless it came from a mapper.
    pub(super) fn clause_of(&self, item: usize) -> Option<usize> {
        self.items.iter().position(|&own| own == Some(item as u32))
    }

    /// Tells those who listen what the items were mapped to.
    #[inline]
    pub(super) fn announce(&self, call: &Call) {
        if let Some(tools) = call.tools {
            call.tell_plugins(Step::Items(call.lease(), &self.batch));
            tools.notify_map(&self.batch, &self.kinds);
        }
    }
}

pub(super) struct Planner<'plan> {
    plan: &'plan mut Plan,
    construct: Construct,
    shares_memory: bool,
    is_heard: bool,
}

impl Planner<'_> {
    #[inline]
    pub(super) fn is_entering(&self) -> bool {
        matches!(self.construct, Construct::Target | Construct::EnterData)
    }

    /// Gives the item that stands for the clause, if it has one.
    #[inline(always)]
    pub(super) fn add(&mut self, clause: &Clause) -> Result<Option<usize>> {
        self.add_plain(clause).map_or_else(|| self.add_any(clause), |item| Ok(Some(item)))
    }

    /// Takes the usual clause: a section that exists, with no pointer to attach and no mapper.
    #[inline(always)]
    fn add_plain(&mut self, clause: &Clause) -> Option<usize> {
        const UNUSUAL: MapType = MapType::LITERAL
            .union(MapType::PRIVATE)
            .union(MapType::ATTACH)
            .union(MapType::POINTER_AND_OBJECT)
            .union(MapType::RETURNED)
            .union(MapType::HOLD)
            .union(MapType::PRESENT)
            .union(MapType::ALWAYS)
            .union(MapType::DELETE);
        if clause.kind.intersects(UNUSUAL)
            || clause.mapper.is_some()
            || self.shares_memory
            || clause.begin == 0
            || clause.base == 0
        {
            return None;
        }
        let range = HostRange::new(clause.begin, clause.size as usize)?;
        // Saying what is known by now lets the compiler drop most of the rules.
        let known = Clause { kind: clause.kind.difference(UNUSUAL), ..*clause };
        let item = self.item(&known, range, if self.is_entering() { clause.base } else { clause.begin });
        Some(self.push(item, Some(clause.kind)))
    }

    #[inline(never)]
    fn add_any(&mut self, clause: &Clause) -> Result<Option<usize>> {
        if clause.kind.intersects(MapType::LITERAL | MapType::PRIVATE | MapType::ATTACH) {
            self.add_pointer(clause)?;
            return Ok(None);
        }
        let range = self.section(clause)?;
        let base = if self.is_entering() { clause.object() } else { range.start() };
        if let Some(expand) = clause.mapper.filter(|_| !range.is_empty()) {
            mapper::expand(self, clause, range, expand)?;
            let mut lookup = Item::new(HostRange::at(range.start()));
            (lookup.base, lookup.counter, lookup.label) = (base, None, clause.label());
            return Ok(self.is_entering().then(|| self.push(lookup, None)));
        }
        if clause.kind.contains(MapType::POINTER_AND_OBJECT) && self.is_entering() {
            self.attach(clause, base, Attach::Always);
        }
        let item = self.item(clause, range, base);
        Ok(Some(self.push(item, item.counter.map(|_| clause.kind))))
    }

    #[inline(always)]
    fn push(&mut self, item: Item, kind: Option<MapType>) -> usize {
        if self.is_heard {
            self.plan.kinds.push(kind);
        }
        self.plan.batch.push(item)
    }

    /// For the clauses that map nothing, but may attach a pointer.
    #[inline]
    fn add_pointer(&mut self, clause: &Clause) -> Result<()> {
        if clause.kind.contains(MapType::ATTACH) && clause.size != size_of::<usize>() as i64 {
            return Err(Error::Descriptor { label: clause.label(), size: clause.size });
        }
        if !self.is_entering() || clause.kind.contains(MapType::PRIVATE) {
            return Ok(());
        }
        if clause.kind.contains(MapType::LAMBDA_CAPTURE) {
            self.attach(clause, clause.begin, Attach::Always);
        } else if clause.kind.contains(MapType::ATTACH) {
            let when = if clause.kind.contains(MapType::ALWAYS) { Attach::IfPresent } else { Runtime::get().attach() };
            self.attach(clause, clause.object(), when);
        }
        Ok(())
    }

    fn attach(&mut self, clause: &Clause, value: usize, when: Attach) {
        let mut attachment = Attachment::new(clause.base, value, when);
        (attachment.target, attachment.label) = (clause.begin, clause.label());
        self.plan.batch.attach(attachment);
    }

    #[inline]
    fn section(&self, clause: &Clause) -> Result<HostRange> {
        let range = section(clause)?;
        if range.is_empty() || clause.begin != 0 && !(self.is_entering() && clause.object() == 0) {
            return Ok(range);
        }
        if self.is_entering() && clause.kind.intersects(MapType::MOTION) && !self.shares_memory {
            return Err(Error::NullSection { label: clause.label(), size: clause.size });
        }
        Ok(HostRange::at(0))
    }

    #[inline(always)]
    fn item(&self, clause: &Clause, range: HostRange, base: usize) -> Item {
        let has = |flags| clause.kind.intersects(flags);
        let when = if has(MapType::ALWAYS) { Transfer::Always } else { Transfer::OnChange };
        let mut item = Item::new(range);
        (item.base, item.label) = (base, clause.label());
        item.upload = if has(MapType::TO) { when } else { Transfer::Never };
        item.download = if has(MapType::FROM) { when } else { Transfer::Never };
        item.release = if has(MapType::DELETE) { Release::All } else { Release::One };
        item.counter = if has(MapType::RETURNED) && range.is_empty() {
            None
        } else if has(MapType::HOLD) {
            Some(Counter::Structured)
        } else {
            Some(Counter::Dynamic)
        };
        item.if_absent = if self.shares_memory && !wants_own_copy(clause.kind) {
            // It counts as present while it is mapped, which in a `target` region nobody can ask.
            if self.construct == Construct::EnterData { IfAbsent::Share } else { IfAbsent::Skip }
        } else if has(MapType::PRESENT) && !self.shares_memory {
            IfAbsent::Fail
        } else {
            IfAbsent::Create
        };
        item.passes_over_shared = self.shares_memory;
        // OpenMP 5.2, 5.8.3: of an implicitly mapped item, only the part that is present is mapped.
        item.if_partial = if has(MapType::IMPLICIT) {
            IfPartial::Clip
        } else if self.is_entering() {
            IfPartial::Fail
        } else if has(MapType::MOTION) {
            // It is not present, and such an item is ignored.
            if has(MapType::PRESENT) { IfPartial::Fail } else { IfPartial::Skip }
        } else {
            // Releasing a struct releases those of its members that are mapped.
            IfPartial::Enclose
        };
        item
    }
}

#[inline]
pub(super) fn section(clause: &Clause) -> Result<HostRange> {
    let range = usize::try_from(clause.size).ok().and_then(|size| HostRange::new(clause.begin, size));
    range.ok_or_else(|| Error::BadSize { label: clause.label(), begin: clause.begin, size: clause.size })
}
