//! Trace records, laid out as `ompt_record_ompt_t`.

use super::subvolumes::Subvolumes;
use crate::clause::MapType;
use crate::invocation::Construct;
use crate::omp_tools::{DATA_OP, DATA_OP_EMI, Endpoint, MAP, MAP_EMI, SUBMIT, SUBMIT_EMI, TARGET, TARGET_EMI};
use liboffload::Timing;
use liboffload::mapping::Batch;
use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint};

/// The `kind` of a native record, which no event has.
pub(super) const NATIVE: c_uint = 0;

/// The plain and the `_emi` number of each event that has a record.
pub(super) const TRACED_EVENTS: [[c_uint; 2]; 4] =
    [[TARGET.0, TARGET_EMI.0], [DATA_OP.0, DATA_OP_EMI.0], [SUBMIT.0, SUBMIT_EMI.0], [MAP.0, MAP_EMI.0]];

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Record {
    pub(super) kind: c_uint,
    /// In a buffer's first record, how many the buffer has. To the tool, this is padding.
    pub(super) count: u32,
    pub(super) time: u64,
    thread: u64,
    pub(super) target_id: u64,
    pub(super) body: Body,
}

// SAFETY: its pointers are to constant strings, or to arrays that are kept with it.
unsafe impl Send for Record {}

impl Record {
    pub(super) fn new(kind: c_uint, time: u64, target_id: u64, body: Body) -> Self {
        thread_local!(static THREAD: Cell<u64> = const { Cell::new(0) });
        if THREAD.get() == 0 {
            THREAD.set(host_process::thread::id() as u64);
        }
        Self { kind, count: 0, time, thread: THREAD.get(), target_id, body }
    }

    /// Completes the record of a data operation or a kernel.
    pub(super) fn with_times(mut self, Timing { start, end }: Timing) -> Self {
        self.time = start;
        match self.kind {
            NATIVE => (self.body.native.start_time, self.body.native.end_time) = (start, end),
            kind if kind == SUBMIT.0 || kind == SUBMIT_EMI.0 => self.body.kernel.end_time = end,
            _ => self.body.data.end_time = end,
        }
        self
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) union Body {
    pub(super) target: Target,
    pub(super) data: Data,
    pub(super) kernel: Kernel,
    pub(super) map: Map,
    pub(super) native: Native,
}

const _: () = assert!(size_of::<Record>() == 104);

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Target {
    pub(super) kind: c_int,
    pub(super) endpoint: Endpoint,
    pub(super) device: c_int,
    pub(super) task_id: u64,
    pub(super) target_id: u64,
    pub(super) code: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Data {
    pub(super) operation_id: u64,
    pub(super) kind: c_int,
    pub(super) from: usize,
    pub(super) from_device: c_int,
    pub(super) to: usize,
    pub(super) to_device: c_int,
    pub(super) bytes: usize,
    pub(super) end_time: u64,
    pub(super) code: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Kernel {
    pub(super) operation_id: u64,
    pub(super) requested_teams: c_uint,
    pub(super) granted_teams: c_uint,
    pub(super) end_time: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Map {
    pub(super) target_id: u64,
    pub(super) len: c_uint,
    pub(super) hosts: *const usize,
    pub(super) devices: *const usize,
    pub(super) sizes: *const usize,
    pub(super) flags: *const c_uint,
    pub(super) code: usize,
}

/// An `ompt_record_abstract_t`, and then the operation's id.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Native {
    pub(super) class: c_int,
    pub(super) name: *const c_char,
    pub(super) start_time: u64,
    pub(super) end_time: u64,
    pub(super) hardware_id: u64,
    pub(super) operation_id: u64,
}

/// What a record points at.
pub(super) enum Arrays {
    Map(MapItems),
    Rectangle(Subvolumes),
}

impl Arrays {
    pub(super) fn words(&self) -> &[usize] {
        match self {
            Self::Map(items) => &items.words,
            Self::Rectangle(subvolumes) => subvolumes.words(),
        }
    }

    /// Points `record`, whose arrays these are, at `start`, where the words are or will be copied to.
    pub(super) fn link(&mut self, record: &mut Record, start: *const usize) {
        match self {
            Self::Map(items) => {
                // SAFETY: only a map's record has these arrays.
                let code = unsafe { record.body.map.code };
                record.body.map = items.describe(start, record.target_id, code);
            }
            Self::Rectangle(subvolumes) => {
                (record.body.data.from, record.body.data.to) = subvolumes.describe(start.expose_provenance());
            }
        }
    }
}

/// The four arrays of a map event, one after the other.
#[derive(Clone)]
pub(super) struct MapItems {
    len: usize,
    words: Vec<usize>,
}

impl MapItems {
    /// `kinds` has the map type of each of the batch's items that maps something.
    pub(super) fn new(construct: Construct, batch: &Batch, kinds: &[Option<MapType>]) -> Self {
        let mapped = || batch.items().iter().enumerate().zip(kinds).filter_map(|(item, kind)| Some((item, (*kind)?)));
        let mut words: Vec<usize> = mapped().map(|((_, item), _)| item.range.start()).collect();
        let len = words.len();
        words.extend(
            mapped().map(|((index, item), _)| batch.translate(index, item.range.start()).unwrap_or_default().0),
        );
        words.extend(mapped().map(|((_, item), _)| item.range.len()));
        let flags: Vec<usize> = mapped().map(|(_, kind)| map_flags(construct, kind)).collect();
        words.extend(flags.chunks(2).map(|pair| pair[0] | pair.get(1).unwrap_or(&0) << 32));
        Self { len, words }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn describe_in_place(&mut self, target_id: u64, code: usize) -> Map {
        let start = self.words.as_mut_ptr();
        self.describe(start, target_id, code)
    }

    /// Describes the arrays as they lie in a copy of the words at `start`.
    fn describe(&self, start: *const usize, target_id: u64, code: usize) -> Map {
        let array = |index| start.wrapping_add(index * self.len);
        Map {
            target_id,
            len: self.len as c_uint,
            hosts: array(0),
            devices: array(1),
            sizes: array(2),
            flags: array(3).cast(),
            code,
        }
    }
}

/// `ompt_target_map_flag_t`.
fn map_flags(construct: Construct, kind: MapType) -> usize {
    const ALLOCATE: usize = 0x4;
    const RELEASE: usize = 0x8;
    const FLAGS: [(MapType, usize); 7] = [
        (MapType::TO, 0x1),
        (MapType::FROM, 0x2),
        (MapType::DELETE, 0x10),
        (MapType::IMPLICIT, 0x20),
        (MapType::ALWAYS, 0x40),
        (MapType::PRESENT, 0x80),
        (MapType::CLOSE, 0x100),
    ];
    let plain = match construct {
        _ if kind.intersects(MapType::MOTION | MapType::DELETE) => 0,
        Construct::ExitData => RELEASE,
        _ => ALLOCATE,
    };
    FLAGS.iter().filter(|(ours, _)| kind.contains(*ours)).fold(plain, |flags, (_, theirs)| flags | theirs)
}
