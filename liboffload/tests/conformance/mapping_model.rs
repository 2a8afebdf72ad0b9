//! Holds the table of mapped ranges against a model that keeps a plain list and searches it.

use crate::support;
use liboffload::mapping::{Counter, IfAbsent, IfPartial, Item, Release, Transfer};
use liboffload::{Device, DeviceKind, Error, HostRange, Lease, Listener};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use std::collections::BTreeSet;
use std::ops::Range;

/// Small enough for random items to overlap often.
const HOST_BYTES: usize = 160;
const MAX_MODEL_LEASES: usize = 70;
const COUNTERS: [Counter; 2] = [Counter::Dynamic, Counter::Structured];

/// An item whose range is a pair of offsets.
#[derive(Clone, Debug)]
struct ModelItem {
    span: Range<usize>,
    counter: Counter,
    if_absent: IfAbsent,
    if_partial: IfPartial,
    transfer: Transfer,
    release: Release,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Enter,
    Exit,
    Upload,
    Download,
}

#[derive(Clone, Debug, PartialEq)]
struct Block {
    span: Range<usize>,
    /// `None` where nothing has been written.
    bytes: Vec<Option<u8>>,
    /// By lease, and then by counter.
    counts: Vec<[u32; 2]>,
}

impl Block {
    fn is_held(&self) -> bool {
        self.counts.iter().any(|&counts| counts != [0; 2])
    }
}

#[derive(Clone, Debug)]
struct Model {
    host: Vec<Option<u8>>,
    blocks: Vec<Block>,
}

struct Refused;

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Model {
    fn touching(&self, span: &Range<usize>) -> Vec<usize> {
        (0..self.blocks.len()).filter(|&at| overlap(&self.blocks[at].span, span)).collect()
    }

    fn find(&self, item: &ModelItem) -> Result<Option<(usize, Range<usize>)>, Refused> {
        let ModelItem { span, if_absent, if_partial, .. } = item;
        let clip = |at: usize| span.start.max(self.blocks[at].span.start)..span.end.min(self.blocks[at].span.end);
        match (&self.touching(span)[..], if_absent, if_partial) {
            ([], IfAbsent::Fail, _) => Err(Refused),
            ([], ..) => Ok(None),
            (&[at], ..) if clip(at) == *span => Ok(Some((at, clip(at)))),
            (&[at], _, IfPartial::Clip) => Ok(Some((at, clip(at)))),
            (&[at], _, IfPartial::Enclose) if clip(at) == self.blocks[at].span => Ok(Some((at, clip(at)))),
            (_, _, IfPartial::Enclose | IfPartial::Skip) => Ok(None),
            _ => Err(Refused),
        }
    }

    /// Adds the absent spans, joined where they overlap.
    fn create(&mut self, items: &[ModelItem]) {
        let absent = items.iter().filter(|r| r.if_absent == IfAbsent::Create && self.touching(&r.span).is_empty());
        let mut spans: Vec<Range<usize>> = Vec::new();
        for item in absent {
            let joined = spans.extract_if(.., |span| overlap(span, &item.span));
            let hull = joined.fold(item.span.clone(), |a, b| a.start.min(b.start)..a.end.max(b.end));
            spans.push(hull);
        }
        self.blocks.extend(spans.into_iter().map(|span| Block {
            bytes: vec![None; span.len()],
            span,
            counts: vec![[0; 2]; MAX_MODEL_LEASES],
        }));
    }

    fn end_lease(&mut self, lease_index: usize) {
        for block in &mut self.blocks {
            block.counts[lease_index] = [0; 2];
        }
        self.blocks.retain(Block::is_held);
    }

    fn apply(mut self, action: Action, lease_index: usize, items: &[ModelItem]) -> Result<Self, Refused> {
        let old = self.blocks.len();
        // What must be present, or may not be extended, is judged by the table before the batch.
        items.iter().try_for_each(|item| self.find(item).map(drop))?;
        if action == Action::Enter {
            self.create(items);
        }
        let found: Vec<_> = items.iter().map(|item| self.find(item)).collect::<Result<_, _>>()?;
        let hits = || items.iter().zip(&found).filter_map(|(item, hit)| Some((item, hit.clone()?)));
        for (at, counter) in hits().map(|(item, (at, _))| (at, item.counter as usize)).collect::<BTreeSet<_>>() {
            let is_deleted =
                hits().any(|(r, hit)| (hit.0, r.counter as usize, r.release) == (at, counter, Release::All));
            let count = &mut self.blocks[at].counts[lease_index][counter];
            match action {
                Action::Enter => *count += 1,
                Action::Exit => *count = if is_deleted { 0 } else { count.saturating_sub(1) },
                Action::Upload | Action::Download => {}
            }
        }
        for (item, (at, span)) in hits().filter(|(item, _)| item.transfer != Transfer::Never) {
            let block = &mut self.blocks[at];
            let is_held = block.is_held();
            let is_always = item.transfer == Transfer::Always;
            let device = &mut block.bytes[span.start - block.span.start..span.end - block.span.start];
            match action {
                Action::Enter if !is_always && at < old => {}
                Action::Exit if !is_always && is_held => {}
                Action::Enter | Action::Upload => device.copy_from_slice(&self.host[span]),
                Action::Exit | Action::Download => self.host[span].copy_from_slice(device),
            }
        }
        self.blocks.retain(Block::is_held);
        self.blocks.sort_by_key(|block| block.span.start);
        Ok(self)
    }
}

fn item(action: Action) -> impl Strategy<Value = ModelItem> {
    let if_absent = prop_oneof![12 => Just(IfAbsent::Create), 3 => Just(IfAbsent::Skip), 1 => Just(IfAbsent::Fail)];
    let if_partial = select(&[IfPartial::Fail, IfPartial::Clip, IfPartial::Enclose, IfPartial::Skip][..]);
    let transfer = select(&[Transfer::Never, Transfer::OnChange, Transfer::OnChange, Transfer::Always][..]);
    let release = prop_oneof![4 => Just(Release::One), 1 => Just(Release::All)];
    (0..HOST_BYTES / 2, 1..5usize, select(&COUNTERS[..]), if_absent, if_partial, transfer, release).prop_map(
        move |(start, len, counter, if_absent, if_partial, transfer, release)| {
            let span = 2 * start..HOST_BYTES.min(2 * (start + len));
            ModelItem { span, counter, if_absent, if_partial, transfer, release }.order_free(action)
        },
    )
}

impl ModelItem {
    /// An item that partly overlaps a range made by its own batch is judged in its turn, which the model has no
    /// notion of. So those that could are given a policy that does not depend on the order.
    fn order_free(self, action: Action) -> Self {
        match (action, self.if_absent) {
            (Action::Enter, IfAbsent::Skip | IfAbsent::Fail) => {
                Self { span: self.span.start..self.span.start + 2, ..self }
            }
            (Action::Enter, _) => Self { if_partial: IfPartial::Fail, ..self },
            _ => self,
        }
    }
}

/// A call, the index of its lease, and its items.
type Step = (Action, usize, Vec<ModelItem>);

fn step() -> impl Strategy<Value = Step> {
    let action = select(
        &[Action::Enter, Action::Enter, Action::Exit, Action::Exit, Action::Exit, Action::Upload, Action::Download][..],
    );
    action.prop_flat_map(|action| (Just(action), 0..MAX_MODEL_LEASES, prop::collection::vec(item(action), 1..5)))
}

fn run(lease: &Lease, action: Action, host: HostRange, items: &[ModelItem]) -> liboffload::Result<()> {
    let mut batch = support::batch(items.iter().map(|model| {
        let mut item = Item::new(HostRange::new(host.start() + model.span.start, model.span.len()).unwrap());
        (item.counter, item.release) = (Some(model.counter), model.release);
        (item.if_absent, item.if_partial) = (model.if_absent, model.if_partial);
        match action {
            Action::Enter | Action::Upload => item.upload = model.transfer,
            Action::Exit | Action::Download => item.download = model.transfer,
        }
        item
    }));
    let queue = lease.borrow_queue()?;
    // SAFETY: every item lies in the test's host memory, and this queue is waited for as it goes back.
    unsafe {
        match action {
            Action::Enter => lease.data().enter(&mut batch, &queue, Listener::NONE),
            Action::Exit => lease.data().exit(&mut batch, &queue, Listener::NONE),
            Action::Upload | Action::Download => lease.data().update(&mut batch, &queue, Listener::NONE),
        }
    }
}

fn agree(expected: &[Option<u8>], actual: &[u8]) -> bool {
    expected.len() == actual.len()
        && expected.iter().zip(actual).all(|(want, &got)| want.is_none_or(|want| want == got))
}

fn check(model: &Model, leases: &[Lease], host: &mut [u8]) -> Result<(), TestCaseError> {
    prop_assert!(agree(&model.host, host), "the host has {host:?}, not {:?}", model.host);
    let origin = support::range_of(host).start();
    for (lease_index, lease) in leases.iter().enumerate() {
        let mappings = lease.data().mappings();
        prop_assert_eq!(mappings.len(), model.blocks.len());
        for (mapping, block) in mappings.iter().zip(&model.blocks) {
            prop_assert_eq!(mapping.range.start() - origin..mapping.range.end() - origin, block.span.clone());
            prop_assert_eq!([mapping.dynamic_count, mapping.structured_count], block.counts[lease_index]);
            let mut holders = block.counts.iter().enumerate().filter(|(_, counts)| **counts != [0; 2]);
            prop_assert_eq!(mapping.is_held_by_others, holders.any(|(index, _)| index != lease_index));
        }
    }
    for (mapping, block) in leases[0].data().mappings().iter().zip(&model.blocks) {
        // SAFETY: the range is mapped.
        let bytes =
            unsafe { support::read_device(&leases[0].borrow_queue().unwrap(), mapping.address, block.span.len()) };
        prop_assert!(agree(&block.bytes, &bytes), "the device has {bytes:?}, not {:?}", block.bytes);
    }
    for offset in 0..HOST_BYTES {
        let found = leases[0].data().find(HostRange::at(origin + offset)).map(|mapping| mapping.range.start() - origin);
        prop_assert_eq!(found, model.touching(&(offset..offset + 1)).first().map(|&at| model.blocks[at].span.start));
    }
    Ok(())
}

/// After a step whose flag is set, its lease ends and a new one takes its place.
fn follow_steps(device: &Device, lease_count: usize, steps: Vec<(Step, bool)>) -> Result<(), TestCaseError> {
    let mut leases: Vec<_> = (0..lease_count).map(|_| device.lease().unwrap()).collect();
    let mut host = [0; HOST_BYTES];
    let mut model = Model { host: Vec::new(), blocks: Vec::new() };
    for (round, ((action, lease_index, items), ends_lease)) in steps.into_iter().enumerate() {
        let lease_index = lease_index % lease_count;
        // New host values each round, so that a missing or a surplus copy shows.
        for (offset, byte) in host.iter_mut().enumerate() {
            *byte = (round * 5 + offset * 3) as u8;
        }
        model.host = host.map(Some).to_vec();
        let outcome = run(&leases[lease_index], action, support::range_of(&mut host), &items);
        match (model.clone().apply(action, lease_index, &items), outcome) {
            (Ok(next), Ok(())) => model = next,
            (Err(Refused), Err(Error::NotPresent { .. } | Error::PartlyPresent(_))) => {}
            (expected, actual) => prop_assert!(false, "round {round}: {actual:?}; model accepts: {}", expected.is_ok()),
        }
        if ends_lease {
            leases[lease_index] = device.lease().unwrap();
            model.end_lease(lease_index);
        }
        check(&model, &leases, &mut host)?;
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if support::kind() == DeviceKind::Cpu { 300 } else { 30 }, rng_seed: RngSeed::Fixed(0x00ff_10ad), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_table_follows_the_model(
        lease_count in prop_oneof![6 => Just(2), 3 => Just(5), 1 => Just(MAX_MODEL_LEASES)],
        steps in prop::collection::vec((step(), prop::bool::weighted(0.04)), 1..100),
    ) {
        support::with_device(|device| follow_steps(device, lease_count, steps))?;
    }
}
