//! What is written comes back, and no damage makes the reader panic, invent events or allocate without bound.

use offload_trace::{Activity, Error, Event, Flags, Interval, Language, NameId, Phase, Process, Queue, SiteId};
use offload_trace::{State, Timed, Trace, Writer, monotonic, varint};
use proptest::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;

struct Watchful;

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

// SAFETY: it leaves all the work to the system's allocator.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promise is the one needed.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

fn recorded(write: impl FnOnce(&Writer)) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(&Writer::new(file.reopen().unwrap(), &Process::current(), |error| panic!("{error}")).unwrap());
    std::fs::read(file.path()).unwrap()
}

fn read(bytes: &[u8]) -> Result<(Trace, Vec<Timed>), Error> {
    let trace = Trace::from_bytes(bytes.to_vec())?;
    let events = trace.events()?.collect::<Result<_, _>>()?;
    Ok((trace, events))
}

fn numbered(id: u64) -> Event {
    Event { id, bytes: id * 977, ..Event::new(Phase::Instant, Language::Core, Activity::Upload, 0) }
}

const COUNT: u64 = 6000;

/// Enough for sealed chunks, with the rest in the live one.
static LONG: LazyLock<Vec<u8>> = LazyLock::new(|| {
    recorded(|writer| {
        let mut stream = writer.stream();
        (1..=COUNT).for_each(|id| stream.write(&numbered(id)));
        writer.finish();
    })
});

fn word() -> impl Strategy<Value = u64> {
    prop_oneof![
        0..3u64,
        (0..3u64).prop_map(|below| u64::MAX - below),
        (0..3u64).prop_map(|near| (1 << 63) - 1 + near),
        any::<u64>()
    ]
}

prop_compose! {
    fn event()(codes in (prop_oneof![4 => 1..=4u64, 1 => Just(7)], 0..3u64, 0..19u64), words in [word(), word(), word(), word(), word(), word(), word()],
               small in any::<(i32, i32, u32, u32, u8)>(), queue in any::<Option<(u16, i32)>>()) -> Event {
        let (phase, language) = (Phase::from_code(codes.0).unwrap(), Language::from_code(codes.1).unwrap());
        let [id, address, bytes, host, parent, start, end] = words;
        let common = Event { id, address, ..Event::new(phase, language, Activity::from_code(codes.2).unwrap(), small.0) };
        let (site, name, flags) = (SiteId(small.2), NameId(small.3), Flags::from_bits_truncate(small.4));
        let queue = queue.map(|(position, number)| Queue { position, number });
        match phase {
            Phase::End => common,
            Phase::Hashed => Event { hash: bytes, ..common },
            Phase::Executed => Event { bytes, execution: Interval { start, end }, ..common },
            _ => Event { bytes, host, parent, site, name, flags, queue, peer: small.1, ..common },
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_events_come_back_in_order(events in prop::collection::vec((0..3usize, event()), 0..200), rounds in 1..20usize) {
        let events = events.repeat(rounds);
        let bytes = recorded(|writer| {
            let mut streams = [(); 3].map(|()| writer.stream());
            events.iter().for_each(|(stream, event)| streams[*stream].write(event));
        });
        let (trace, heard) = read(&bytes).unwrap();
        assert_eq!(trace.status().state, State::Unfinished);
        assert!(heard.is_sorted_by_key(|timed| timed.time));
        for stream in 0..3 {
            let written = events.iter().filter(|(own, _)| *own == stream).map(|(_, event)| *event);
            assert!(heard.iter().filter(|timed| timed.stream == stream).map(|timed| timed.event).eq(written));
        }
    }

    #[test]
    fn a_cut_leaves_the_events_before_it(kept in 1000..LONG.len()) {
        let (trace, events) = read(&LONG[..kept]).unwrap();
        assert_eq!(trace.status().missing_bytes, (LONG.len() - kept) as u64);
        assert!(events.iter().zip(1..).all(|(timed, id)| timed.event == numbered(id)));
        // After the live chunk, no event takes more than 20 bytes.
        assert!(events.len() >= kept.saturating_sub(34 << 10) / 20);
    }

    #[test]
    fn damage_is_an_error_or_harmless(changes in prop::collection::vec((prop_oneof![64..400usize, 64..LONG.len()], 1..=255u8), 1..4)) {
        let mut bytes = LONG.clone();
        changes.iter().for_each(|&(offset, flip)| bytes[offset] ^= flip);
        if let Ok((_, events)) = read(&bytes) {
            assert!(events.iter().take(COUNT as usize).zip(1..).all(|(timed, id)| timed.event == numbered(id)));
        }
    }
}

/// The live chunk is early in the file, and its events are the last.
#[test]
fn a_cut_between_two_events_of_the_last_chunk_leaves_no_gap() {
    for kept in LONG.len() - 60..LONG.len() - 20 {
        assert!(read(&LONG[..kept]).unwrap().1.iter().zip(1..).all(|(timed, id)| timed.event == numbered(id)));
    }
}

#[test]
fn no_header_field_makes_it_allocate_more_than_the_file_has() {
    for offset in (8..400).step_by(4) {
        let mut bytes = LONG.clone();
        bytes[offset..offset + 4].fill(0xff);
        LARGEST.set(0);
        _ = Trace::from_bytes(bytes).map(|trace| trace.events().map(Iterator::count));
        assert!(LARGEST.get() < LONG.len(), "{} bytes after damage at {offset}", LARGEST.get());
    }
}

#[test]
fn times_are_those_of_the_monotonic_clock() {
    let mut windows = Vec::new();
    let bytes = recorded(|writer| {
        let mut stream = writer.stream();
        for id in 0..2000 {
            std::thread::sleep(std::time::Duration::from_millis(if id % 500 == 0 { 20 } else { 0 }));
            let before = monotonic();
            stream.write(&numbered(id));
            windows.push(before - 100_000..monotonic() + 100_000);
        }
    });
    assert!(read(&bytes).unwrap().1.iter().zip(windows).all(|(timed, window)| window.contains(&timed.time)));
}

/// These follow `docs/trace-format.md`, and use nothing of the writer.
fn record(kind: u64, fields: &[u64]) -> Vec<u8> {
    let numbers = |numbers: &[u64]| {
        let mut bytes = Vec::new();
        numbers.iter().for_each(|&number| varint::encode(number, |byte| bytes.push(byte)));
        bytes
    };
    [numbers(&[kind, numbers(fields).len() as u64]), numbers(fields)].concat()
}

fn chunk(kind: u32, payload: &[u8]) -> Vec<u8> {
    let (used, capacity) = (payload.len() as u32, payload.len().next_multiple_of(8));
    let start = [kind, capacity as u32, 0].map(u32::to_le_bytes).concat();
    let rest = [crc32fast::hash(&start), 0, used, used, crc32fast::hash(payload)].map(u32::to_le_bytes).concat();
    [&start, &rest, payload, &vec![0; capacity - payload.len()]].concat()
}

fn file(chunks: &[Vec<u8>]) -> Vec<u8> {
    let chunks = [chunk(1, &record(1, &[4711])), chunks.concat()].concat();
    let words = [1 | 1 << 32, 64 + chunks.len() as u64, 0, 0.5f64.to_bits(), 0, 0, 0].map(u64::to_le_bytes);
    [b"\x89OFLTRC\n", words.as_flattened(), &chunks].concat()
}

#[test]
fn what_a_later_release_may_add_is_passed_over() {
    let events = [
        record(6, &[100, 5000]),
        record(200, &[10, 1, 2, 3]),
        // An unknown activity, whose id counts for the next.
        record(3, &[10, 99 * 4, 0, 2 * 5]),
        record(2, &[20, 16 * 4 + 1, 2 * 3, 2 * 2, 0, 77, 78]),
    ];
    let (trace, heard) =
        read(&file(&[chunk(9, b"new"), chunk(1, &record(50, &[1])), chunk(2, &events.concat())])).unwrap();
    let expected = Event { id: 7, ..Event::new(Phase::End, Language::OpenAcc, Activity::Kernel, 3) };
    assert_eq!(Vec::from_iter(heard.iter().map(|timed| (timed.time, timed.event))), [(5020, expected)]);
    let mut again = trace.events().unwrap();
    again.by_ref().for_each(drop);
    assert_eq!((again.skipped(), trace.process().id), (2, 4711));
}

#[test]
fn a_length_beyond_its_chunk_is_damage() {
    for (bad, cause) in [
        (chunk(1, &record(2, &[u64::MAX])), "a definition is malformed"),
        (chunk(2, &[3, 0xff, 0xff, 0xff, 0xff, 0x7f]), "an event is malformed"),
    ] {
        let message = read(&file(&[bad])).err().unwrap().to_string();
        assert!(message.starts_with("it is damaged at byte 136") && message.ends_with(cause), "{message}");
    }
}
