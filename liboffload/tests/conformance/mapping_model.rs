//! Holds the table of mapped ranges against a model that keeps a plain list and searches it.

use crate::support;
use liboffload::mapping::{Counter, IfAbsent, IfPartial, Item, Release, Transfer};
use liboffload::{DeviceKind, Error, HostRange, Lease, Listener};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use std::collections::BTreeSet;
use std::ops::Range;

/// Room for more ranges than the table's index keeps apart as recent.
const HOST_BYTES: usize = 160;
const COUNTERS: [Counter; 2] = [Counter::Dynamic, Counter::Structured];

/// An item whose range is a pair of offsets.
#[derive(Clone, Debug)]
struct Request {
    span: Range<usize>,
    counter: Counter,
    if_absent: IfAbsent,
    if_partial: IfPartial,
    transfer: Transfer,
    release: Release,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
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
    counts: [[u32; 2]; 2],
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

    fn find(&self, request: &Request) -> Result<Option<(usize, Range<usize>)>, Refused> {
        let Request { span, if_absent, if_partial, .. } = request;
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
    fn create(&mut self, requests: &[Request]) {
        let absent = requests.iter().filter(|r| r.if_absent == IfAbsent::Create && self.touching(&r.span).is_empty());
        let mut spans: Vec<Range<usize>> = Vec::new();
        for request in absent {
            let joined = spans.extract_if(.., |span| overlap(span, &request.span));
            let hull = joined.fold(request.span.clone(), |a, b| a.start.min(b.start)..a.end.max(b.end));
            spans.push(hull);
        }
        self.blocks.extend(spans.into_iter().map(|span| Block {
            bytes: vec![None; span.len()],
            span,
            counts: [[0; 2]; 2],
        }));
    }

    fn apply(mut self, verb: Verb, holder: usize, requests: &[Request]) -> Result<Self, Refused> {
        let old = self.blocks.len();
        // What must be present, or may not be extended, is judged by the table before the batch.
        requests.iter().try_for_each(|request| self.find(request).map(drop))?;
        if verb == Verb::Enter {
            self.create(requests);
        }
        let found: Vec<_> = requests.iter().map(|request| self.find(request)).collect::<Result<_, _>>()?;
        let hits = || requests.iter().zip(&found).filter_map(|(request, hit)| Some((request, hit.clone()?)));
        for (at, counter) in hits().map(|(request, (at, _))| (at, request.counter as usize)).collect::<BTreeSet<_>>() {
            let is_deleted =
                hits().any(|(r, hit)| (hit.0, r.counter as usize, r.release) == (at, counter, Release::All));
            let count = &mut self.blocks[at].counts[holder][counter];
            match verb {
                Verb::Enter => *count += 1,
                Verb::Exit => *count = if is_deleted { 0 } else { count.saturating_sub(1) },
                Verb::Upload | Verb::Download => {}
            }
        }
        for (request, (at, span)) in hits().filter(|(request, _)| request.transfer != Transfer::Never) {
            let block = &mut self.blocks[at];
            let is_always = request.transfer == Transfer::Always;
            let device = &mut block.bytes[span.start - block.span.start..span.end - block.span.start];
            match verb {
                Verb::Enter if !is_always && at < old => {}
                Verb::Exit if !is_always && block.counts != [[0; 2]; 2] => {}
                Verb::Enter | Verb::Upload => device.copy_from_slice(&self.host[span]),
                Verb::Exit | Verb::Download => self.host[span].copy_from_slice(device),
            }
        }
        self.blocks.retain(|block| block.counts != [[0; 2]; 2]);
        self.blocks.sort_by_key(|block| block.span.start);
        Ok(self)
    }
}

fn request(verb: Verb) -> impl Strategy<Value = Request> {
    let if_absent = prop_oneof![12 => Just(IfAbsent::Create), 3 => Just(IfAbsent::Skip), 1 => Just(IfAbsent::Fail)];
    let if_partial = select(&[IfPartial::Fail, IfPartial::Clip, IfPartial::Enclose, IfPartial::Skip][..]);
    let transfer = select(&[Transfer::Never, Transfer::OnChange, Transfer::OnChange, Transfer::Always][..]);
    let release = prop_oneof![4 => Just(Release::One), 1 => Just(Release::All)];
    (0..HOST_BYTES / 2, 1..5usize, select(&COUNTERS[..]), if_absent, if_partial, transfer, release).prop_map(
        move |(start, len, counter, if_absent, if_partial, transfer, release)| {
            let span = 2 * start..HOST_BYTES.min(2 * (start + len));
            Request { span, counter, if_absent, if_partial, transfer, release }.order_free(verb)
        },
    )
}

impl Request {
    /// An item that partly overlaps a range made by its own batch is judged in its turn, which the model has no
    /// notion of. So those that could are given a policy that does not depend on the order.
    fn order_free(self, verb: Verb) -> Self {
        match (verb, self.if_absent) {
            (Verb::Enter, IfAbsent::Skip | IfAbsent::Fail) => {
                Self { span: self.span.start..self.span.start + 2, ..self }
            }
            (Verb::Enter, _) => Self { if_partial: IfPartial::Fail, ..self },
            _ => self,
        }
    }
}

fn step() -> impl Strategy<Value = (Verb, usize, Vec<Request>)> {
    let verb =
        select(&[Verb::Enter, Verb::Enter, Verb::Exit, Verb::Exit, Verb::Exit, Verb::Upload, Verb::Download][..]);
    verb.prop_flat_map(|verb| (Just(verb), 0..2usize, prop::collection::vec(request(verb), 1..5)))
}

fn run(lease: &Lease, verb: Verb, host: HostRange, requests: &[Request]) -> liboffload::Result<()> {
    let mut batch = support::batch(requests.iter().map(|request| {
        let mut item = Item::new(HostRange::new(host.start() + request.span.start, request.span.len()).unwrap());
        (item.counter, item.release) = (Some(request.counter), request.release);
        (item.if_absent, item.if_partial) = (request.if_absent, request.if_partial);
        *if matches!(verb, Verb::Enter | Verb::Upload) { &mut item.upload } else { &mut item.download } =
            request.transfer;
        item
    }));
    let queue = lease.borrow_queue()?;
    // SAFETY: every item lies in the test's host memory, and this queue is waited for as it goes back.
    unsafe {
        match verb {
            Verb::Enter => lease.data().enter(&mut batch, &queue, Listener::NONE),
            Verb::Exit => lease.data().exit(&mut batch, &queue, Listener::NONE),
            Verb::Upload | Verb::Download => lease.data().update(&mut batch, &queue, Listener::NONE),
        }
    }
}

fn agree(expected: &[Option<u8>], actual: &[u8]) -> bool {
    expected.len() == actual.len()
        && expected.iter().zip(actual).all(|(want, &got)| want.is_none_or(|want| want == got))
}

fn check(model: &Model, leases: &[Lease; 2], host: &mut [u8]) -> Result<(), TestCaseError> {
    prop_assert!(agree(&model.host, host), "the host has {host:?}, not {:?}", model.host);
    let origin = support::range_of(host).start();
    for (holder, lease) in leases.iter().enumerate() {
        let mappings = lease.data().mappings();
        prop_assert_eq!(mappings.len(), model.blocks.len());
        for (mapping, block) in mappings.iter().zip(&model.blocks) {
            prop_assert_eq!(mapping.range.start() - origin..mapping.range.end() - origin, block.span.clone());
            prop_assert_eq!([mapping.dynamic_count, mapping.structured_count], block.counts[holder]);
            // SAFETY: the range is mapped.
            let bytes =
                unsafe { support::read_device(&lease.borrow_queue().unwrap(), mapping.address, block.span.len()) };
            prop_assert!(agree(&block.bytes, &bytes), "the device has {bytes:?}, not {:?}", block.bytes);
        }
    }
    for offset in 0..HOST_BYTES {
        let found = leases[0].data().find(HostRange::at(origin + offset)).map(|mapping| mapping.range.start() - origin);
        prop_assert_eq!(found, model.touching(&(offset..offset + 1)).first().map(|&at| model.blocks[at].span.start));
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if support::kind() == DeviceKind::Cpu { 300 } else { 30 }, rng_seed: RngSeed::Fixed(0x00ff_10ad), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_table_follows_the_model(steps in prop::collection::vec(step(), 1..100)) {
        let leases = support::with_device(|device| [(); 2].map(|()| device.lease().unwrap()));
        let mut host = [0; HOST_BYTES];
        let mut model = Model { host: Vec::new(), blocks: Vec::new() };
        for (round, (verb, holder, requests)) in steps.into_iter().enumerate() {
            // New host values each round, so that a missing or a surplus copy shows.
            host.iter_mut().enumerate().for_each(|(offset, byte)| *byte = (round * 5 + offset * 3) as u8);
            model.host = host.map(Some).to_vec();
            let outcome = run(&leases[holder], verb, support::range_of(&mut host), &requests);
            match (model.clone().apply(verb, holder, &requests), outcome) {
                (Ok(next), Ok(())) => model = next,
                (Err(Refused), Err(Error::NotPresent { .. } | Error::PartlyPresent(_))) => {}
                (expected, actual) => prop_assert!(false, "round {round}: {actual:?}; model accepts: {}", expected.is_ok()),
            }
            check(&model, &leases, &mut host)?;
        }
    }
}
