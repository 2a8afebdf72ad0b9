//! Runs the same batches with nobody listening, when small ones need no plan, and with a listener, and compares them.

use crate::mapping::{fill, on_device};
use crate::support::{self, NOBODY, Recorder, batch, lease, range_of};
use liboffload::mapping::{Attach, Attachment, Counter, IfAbsent, IfPartial, Item, Release, Transfer};
use liboffload::{DeviceKind, EventMask, HostRange, Lease, ListenerRef};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const WORDS: usize = 12;
const WORD: usize = size_of::<usize>();

#[derive(Clone, Copy, Debug)]
enum Action {
    Enter,
    Exit,
    /// Both with one batch, as around a kernel. In between, another batch may delete the first item.
    Region {
        deletes: bool,
    },
}

#[derive(Clone, Debug)]
struct Step {
    action: Action,
    /// Their ranges are offsets.
    items: Vec<Item>,
    /// The offset of a pointer to attach.
    pointer: Option<usize>,
}

/// The table, and all bytes on the device but those of attached pointers, which differ from run to run.
fn contents(lease: &Lease, pointers: &[usize]) -> String {
    let describe = |mapping: liboffload::mapping::Mapping| {
        let words = on_device(lease, mapping.range);
        let words = (mapping.range.start()..).step_by(WORD).zip(words.chunks(WORD));
        let bytes = Vec::from_iter(words.map(|(address, word)| (!pointers.contains(&address)).then(|| word[0])));
        format!("{} {} {} {bytes:?}", mapping.range, mapping.dynamic_count, mapping.structured_count)
    };
    lease.data().mappings().into_iter().map(describe).collect()
}

/// Gives all that can be seen after each call.
fn run(host: &mut [usize], steps: &[Step], listener: ListenerRef<'_>) -> Vec<String> {
    let (lease, start) = (lease(), range_of(host).start());
    let (queue, data) = (lease.borrow_queue().unwrap(), lease.data());
    let pointers = Vec::from_iter(steps.iter().filter_map(|step| Some(start + step.pointer?)));
    let mut seen = Vec::new();
    for (round, step) in (1u8..).zip(steps) {
        host.fill(round.into());
        let placed = |mut item: Item| {
            item.range = HostRange::new(start + item.range.start(), item.range.len()).unwrap();
            item.base = item.range.start();
            item
        };
        let mut own = batch(step.items.iter().copied().map(placed));
        if let Some(offset) = step.pointer {
            own.attach(Attachment::new(start + offset, start, Attach::Always));
        }
        let mut note = |outcome: liboffload::Result<()>, batch: &liboffload::mapping::Batch| {
            let presence = Vec::from_iter((0..batch.items().len()).map(|index| batch.presence(index)));
            let found = outcome.map(|()| (presence, batch.skipped().len()));
            let is_done = found.is_ok();
            seen.push(format!("{found:?} {}", contents(&lease, &pointers)));
            is_done
        };
        // SAFETY: the host's words outlive the queue's work.
        unsafe {
            let is_entered = !matches!(step.action, Action::Exit) && note(data.enter(&mut own, &queue, listener), &own);
            for mapping in data.mappings().into_iter().filter(|_| round % 2 == 0) {
                fill(&lease, &queue, HostRange::new(mapping.range.start(), 1).unwrap(), !round);
            }
            if let Action::Region { deletes: true } = step.action {
                let mut first = own.items()[0];
                first.release = Release::All;
                let mut deletion = batch([first]);
                note(data.exit(&mut deletion, &queue, listener), &deletion);
            }
            if matches!((step.action, is_entered), (Action::Exit, _) | (Action::Region { .. }, true)) {
                note(data.exit(&mut own, &queue, listener), &own);
            }
        }
        queue.synchronize(NOBODY).unwrap();
        seen.push(format!("{host:?}"));
    }
    seen
}

fn item() -> impl Strategy<Value = Item> {
    // Mostly whole arrays of two words, and sometimes a pointer, a part or an overlap.
    let range = prop_oneof![6 => (0..WORDS / 2).prop_map(|array| (2 * array, 2)), 1 => (0..WORDS - 3, 0..4usize)];
    // What is created is always uploaded, so that the device has no uninitialised bytes.
    let upload = prop_oneof![9 => Just(Transfer::OnChange), 1 => Just(Transfer::Always)];
    let download = prop_oneof![7 => Just(Transfer::OnChange), 2 => Just(Transfer::Never), 1 => Just(Transfer::Always)];
    let counter = prop::option::weighted(0.9, select(&[Counter::Dynamic, Counter::Dynamic, Counter::Structured][..]));
    let if_absent = prop_oneof![18 => Just(IfAbsent::Create), 1 => Just(IfAbsent::Skip), 1 => Just(IfAbsent::Fail)];
    let if_partial = select(&[IfPartial::Fail, IfPartial::Clip, IfPartial::Enclose, IfPartial::Skip][..]);
    let release = prop_oneof![3 => Just(Release::One), 1 => Just(Release::All)];
    (range, upload, download, counter, if_absent, if_partial, release).prop_map(
        |((first, words), upload, download, counter, if_absent, if_partial, release)| {
            let mut item = Item::new(HostRange::new(first * WORD, words * WORD).unwrap());
            (item.upload, item.download, item.counter) = (upload, download, counter);
            (item.if_absent, item.if_partial, item.release) = (if_absent, if_partial, release);
            item
        },
    )
}

fn step() -> impl Strategy<Value = Step> {
    let region = prop::bool::weighted(0.2).prop_map(|deletes| Action::Region { deletes });
    let action = prop_oneof![1 => Just(Action::Enter), 3 => Just(Action::Exit), 3 => region];
    let pointer = prop::option::weighted(0.1, (0..WORDS).prop_map(|word| word * WORD));
    (action, prop::collection::vec(item(), 1..4), pointer).prop_map(|(action, items, pointer)| Step {
        action,
        items,
        pointer,
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if support::kind() == DeviceKind::Cpu { 200 } else { 2 },
        rng_seed: RngSeed::Fixed(0x00ff_10ad),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_batch_does_the_same_whether_or_not_anybody_listens(steps in prop::collection::vec(step(), 1..40)) {
        let mut host = [0; WORDS];
        let heard = run(&mut host, &steps, Recorder::new().listener(EventMask::COPY, 0));
        prop_assert_eq!(run(&mut host, &steps, NOBODY), heard);
    }
}
