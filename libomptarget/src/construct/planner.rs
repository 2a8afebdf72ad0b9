//! OpenMP's mapping rules, as a translation from clauses to the core's items.
//!
//! Which struct a member belongs to does not matter here: the core moves a range's counter once for each construct,
//! and copies by whether the range came or went.

use super::mapper::{Expansion, Merging};
use super::plan::Plan;
use super::{close, in_place};
use crate::call::Call;
use crate::clause::{Clause, ClauseList, MapType};
use crate::error::{Error, Result};
use crate::invocation::Construct;
use crate::runtime::Runtime;
use liboffload::HostRange;
use liboffload::mapping::{Attach, Attachment, Counter, IfAbsent, IfPartial, Item, Release, Transfer};

const MAPS_NOTHING: MapType = MapType::BY_VALUE.union(MapType::PRIVATE).union(MapType::ATTACH);

/// Adds the items for all of a construct's clauses to `plan`.
#[inline(always)]
pub(super) fn add_all(plan: &mut Plan, call: &Call, construct: Construct, clauses: &impl ClauseList) -> Result<()> {
    let mut planner = Planner::new(plan, call, construct, clauses);
    // Not an iterator, whose `next` would be too large to be inlined.
    for index in 0..clauses.len() {
        let clause = clauses.get(index);
        // The other arms decode the clause again, so that the first decodes only the fields that it uses.
        let item = match planner.add_plain(&clause) {
            Some(item) => Some(item),
            None if planner.shares_memory => {
                planner.reborrow().add_any(index, &close::resolve(call.lease(), construct, clauses, index))?
            }
            None if clause.map_type.intersects(MAPS_NOTHING) => {
                planner.add_pointer(&clause)?;
                None
            }
            None => planner.reborrow().add_any(index, &clauses.get(index))?,
        };
        planner.plan.item_of_clause.push(item.map(|item| item as u32));
    }
    in_place::adjust(call, construct, clauses, &mut plan.batch)
}

pub(super) struct Planner<'a, List> {
    plan: &'a mut Plan,
    clauses: &'a List,
    construct: Construct,
    shares_memory: bool,
    keeps_map_types: bool,
}

impl<'a, List: ClauseList> Planner<'a, List> {
    #[inline]
    pub(super) fn new(plan: &'a mut Plan, call: &Call, construct: Construct, clauses: &'a List) -> Self {
        let (shares_memory, keeps_map_types) = (call.device().shares_memory(), call.tools.is_some());
        Self { plan, clauses, construct, shares_memory, keeps_map_types }
    }

    /// For a call that is not inlined, so that this planner's fields can stay in registers.
    #[inline(always)]
    fn reborrow(&mut self) -> Planner<'_, List> {
        Planner { plan: self.plan, ..*self }
    }

    #[inline]
    fn is_entering(&self) -> bool {
        matches!(self.construct, Construct::Target | Construct::EnterData)
    }

    /// `clause` is the list item at `index`, or a part of it.
    #[inline(always)]
    pub(super) fn add(&mut self, index: usize, clause: &Clause) -> Result<()> {
        if self.add_plain(clause).is_none() {
            // A copy, so that the caller's clause need not be in memory for the fast path.
            self.reborrow().add_any(index, &{ *clause })?;
        }
        Ok(())
    }

    /// A fast path for [`Self::add_any`]. It takes a section that exists, with no pointer to attach and no mapper.
    #[inline(always)]
    fn add_plain(&mut self, clause: &Clause) -> Option<usize> {
        const UNUSUAL: MapType = MAPS_NOTHING
            .union(MapType::BASE_POINTER)
            .union(MapType::USE_DEVICE)
            .union(MapType::HOLD)
            .union(MapType::PRESENT)
            .union(MapType::IF_PRESENT)
            .union(MapType::ALWAYS)
            .union(MapType::DELETE);
        if clause.map_type.intersects(UNUSUAL)
            || clause.has_mapper
            || self.shares_memory
            || clause.begin == 0
            || clause.base == 0
        {
            return None;
        }
        let range = HostRange::new(clause.begin, clause.size as usize)?;
        // Clearing flags that are clear already lets the compiler drop most of the rules.
        let known = Clause { map_type: clause.map_type.difference(UNUSUAL), ..*clause };
        let item = self.item(&known, range, if self.is_entering() { clause.base } else { clause.begin });
        Some(self.push(item, Some(clause.map_type)))
    }

    /// Gives the item that stands for the clause, if it has one.
    #[inline(never)]
    fn add_any(&mut self, index: usize, clause: &Clause) -> Result<Option<usize>> {
        if clause.map_type.intersects(MAPS_NOTHING) {
            self.add_pointer(clause)?;
            return Ok(None);
        }
        let range = self.section(clause)?;
        let base = if self.is_entering() { clause.object() } else { range.start() };
        if clause.has_mapper && !range.is_empty() {
            self.add_mapper_parts(index, clause, range)?;
            let mut lookup = Item::new(HostRange::at(range.start()));
            (lookup.base, lookup.counter, lookup.label) = (base, None, clause.label);
            return Ok(self.is_entering().then(|| self.push(lookup, None)));
        }
        if clause.map_type.contains(MapType::BASE_POINTER) && self.is_entering() {
            self.attach(clause, base, Attach::Always);
        }
        let item = self.item(clause, range, base);
        let is_list_item = item.counter.is_some() && !clause.map_type.contains(MapType::IF_PRESENT);
        Ok(Some(self.push(item, is_list_item.then_some(clause.map_type))))
    }

    #[inline(never)]
    fn add_mapper_parts(&mut self, index: usize, clause: &Clause, range: HostRange) -> Result<()> {
        let (clauses, merging) =
            (self.clauses, if self.is_entering() { Merging::IfArrayComesFirst } else { Merging::Off });
        let mut expansion = Expansion::new(clause.map_type, range, merging, |part: &Clause| self.add(index, part));
        // SAFETY: a mapper's parts have no mapper, so this is the list item or one of its strided runs.
        unsafe { clauses.run_mapper(index, clause, &mut |part| expansion.push(part)) };
        expansion.finish()
    }

    #[inline(always)]
    fn push(&mut self, item: Item, map_type: Option<MapType>) -> usize {
        if self.keeps_map_types {
            self.plan.map_types.push(map_type);
        }
        self.plan.batch.push(item)
    }

    /// For the clauses that map nothing, but may attach a pointer.
    #[inline(always)]
    fn add_pointer(&mut self, clause: &Clause) -> Result<()> {
        let has = |flags| clause.map_type.contains(flags);
        if has(MapType::ATTACH) && clause.size != size_of::<usize>() as i64 {
            return Err(Error::Descriptor { label: clause.label, size: clause.size });
        }
        if !self.is_entering() || has(MapType::PRIVATE) {
            return Ok(());
        }
        if clause.is_lambda_capture {
            self.attach(clause, clause.begin, Attach::Always);
        } else if has(MapType::ATTACH) {
            let when = if has(MapType::ALWAYS) { Attach::IfPresent } else { Runtime::get().attach() };
            self.attach(clause, clause.object(), when);
        }
        Ok(())
    }

    #[inline(always)]
    fn attach(&mut self, clause: &Clause, value: usize, when: Attach) {
        let mut attachment = Attachment::new(clause.base, value, when);
        (attachment.target, attachment.label) = (clause.begin, clause.label);
        self.plan.batch.attach(attachment);
    }

    /// A section of a null pointer counts as empty, unless it would have to be copied.
    #[inline]
    fn section(&self, clause: &Clause) -> Result<HostRange> {
        let range = clause.range()?;
        if range.is_empty() || clause.begin != 0 && !(self.is_entering() && clause.object() == 0) {
            return Ok(range);
        }
        if self.is_entering() && clause.map_type.intersects(MapType::MOTION) && !self.shares_memory {
            return Err(Error::NullSection { label: clause.label, size: clause.size });
        }
        Ok(HostRange::at(0))
    }

    #[inline]
    fn item(&self, clause: &Clause, range: HostRange, base: usize) -> Item {
        let has = |flags| clause.map_type.intersects(flags);
        let when = if has(MapType::ALWAYS) { Transfer::Always } else { Transfer::OnChange };
        let mut item = Item::new(range);
        (item.base, item.label) = (base, clause.label);
        item.upload = if has(MapType::TO) { when } else { Transfer::Never };
        item.download = if has(MapType::FROM) { when } else { Transfer::Never };
        item.release = if has(MapType::DELETE) { Release::All } else { Release::One };
        item.counter = if has(MapType::USE_DEVICE) && range.is_empty() {
            None
        } else if has(MapType::HOLD) {
            Some(Counter::Structured)
        } else {
            Some(Counter::Dynamic)
        };
        item.if_absent = if has(MapType::IF_PRESENT) {
            IfAbsent::Skip
        } else if self.shares_memory && !close::wants_own_copy(clause) {
            // It counts as present while it is mapped, which in a `target` region nobody can ask.
            if self.construct == Construct::EnterData { IfAbsent::Share } else { IfAbsent::Skip }
        } else if has(MapType::PRESENT) && !self.shares_memory {
            IfAbsent::Fail
        } else {
            IfAbsent::Create
        };
        item.passes_over_shared = self.shares_memory;
        // OpenMP 5.2, 5.8.3: of an implicitly mapped item, only the part that is present is mapped.
        item.if_partial = if has(MapType::IF_PRESENT) {
            IfPartial::Skip
        } else if has(MapType::IMPLICIT) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::Runs;
    use crate::site::Site;
    use liboffload::Label;
    use proptest::prelude::*;

    struct OneItem(Clause);

    // SAFETY: no test hands its plan to a device.
    unsafe impl ClauseList for OneItem {
        fn len(&self) -> usize {
            1
        }

        fn get(&self, index: usize) -> Clause {
            [self.0][index]
        }

        fn iter(&self) -> impl Iterator<Item = Clause> {
            std::iter::once(self.0)
        }

        fn return_device_address(&self, _: usize, _: usize) {
            unreachable!("planning returns no address");
        }

        unsafe fn run_mapper(&self, _: usize, section: &Clause, visit: &mut dyn FnMut(&mut Clause)) {
            visit(&mut Clause { has_mapper: false, size: 1, ..*section });
        }

        fn strided_runs(&self, _: usize, _: Site, _: impl Fn(Error)) -> Result<Runs<1>> {
            unreachable!("the planner is given the runs");
        }
    }

    fn clause() -> impl Strategy<Value = Clause> {
        let address = || prop_oneof![6 => 1..1usize << 47, 1 => Just(0), 1 => any::<usize>()];
        let size = prop_oneof![4 => 0..100i64, 1 => any::<i64>()];
        // One flag beside the motion, since a random set would hardly ever take the fast path.
        let flag = prop::sample::select(Vec::from_iter(MapType::all().iter()));
        let map_type = (0..4u32, flag).prop_map(|(motion, flag)| MapType::from_bits_truncate(motion) | flag);
        (address(), address(), size, map_type, prop::option::of(0..3usize), prop::bool::weighted(0.1)).prop_map(
            |(base, begin, size, map_type, parent, has_mapper)| {
                let label =
                    Label::new(begin, |word| Some(liboffload::Variable { name: word.to_string(), declared_at: None }));
                Clause {
                    base,
                    base_pointer: None,
                    begin,
                    size,
                    map_type,
                    parent,
                    has_mapper,
                    is_strided: false,
                    is_lambda_capture: false,
                    label,
                }
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(4000))]

        #[test]
        fn the_fast_path_plans_what_the_general_one_does(
            clause in clause(),
            construct in prop::sample::select(
                &[Construct::Target, Construct::EnterData, Construct::ExitData, Construct::Update][..],
            ),
            shares_memory in prop::bool::weighted(0.1),
        ) {
            let (clauses, mut fast, mut general) = (&OneItem(clause), Plan::default(), Plan::default());
            let planner = |plan| Planner { plan, clauses, construct, shares_memory, keeps_map_types: true };
            match planner(&mut fast).add_plain(&clause) {
                Some(item) => {
                    assert_eq!(planner(&mut general).add_any(0, &clause).unwrap(), Some(item));
                    let contents = |plan: &Plan| format!("{:?} {:?}", plan.batch.items(), plan.map_types);
                    assert_eq!(contents(&fast), contents(&general));
                }
                None => assert!(fast.batch.is_empty() && fast.map_types.is_empty()),
            }
        }
    }
}
