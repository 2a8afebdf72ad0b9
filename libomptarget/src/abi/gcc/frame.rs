//! The array that a region's function gets: a slot for each entry of gcc's arrays, and the private copies.

use gcc_abi::frame::{Frame, FrameSize, FrameWriter};
use gcc_abi::map::ListItem;

const WORD: usize = size_of::<usize>();

/// How to find the value of one slot. A `parameter` is an index into the construct's parameters.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Value(usize),
    /// The device address for `host`.
    Mapped {
        host: usize,
        parameter: usize,
    },
    /// The address of a private copy, whose bytes come from `source`.
    Private {
        item: ListItem,
        source: usize,
    },
    /// Like `Mapped` if the item is present, and otherwise like `Private`. A dummy array's bounds are such items too.
    Descriptor {
        item: ListItem,
        source: usize,
        parameter: usize,
    },
    Pointer(PointerSlot),
}

/// The address of a pointer that is set to its pointee's device address.
#[derive(Clone, Copy)]
pub(super) struct PointerSlot {
    /// The pointer's, on the host.
    pub(super) address: usize,
    /// The slot of the descriptor that it is in, and its offset there.
    pub(super) holder: Option<(usize, usize)>,
    pub(super) pointee: Pointee,
    /// For one that is in no descriptor. If it is absent, it gets a private copy.
    pub(super) parameter: Option<usize>,
    /// Whether it gets one even where the region uses the host's data.
    pub(super) is_private: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Pointee {
    Null,
    /// It points `bias` bytes before what an earlier slot points at.
    Slot {
        index: usize,
        bias: usize,
    },
    Parameter {
        index: usize,
        host: usize,
    },
}

/// Where a region's data is.
#[derive(Clone, Copy)]
pub(super) enum Addresses<'a> {
    /// On the host, as when the region runs there or shares its memory.
    Host,
    /// Where these parameters say. Those of absent items are their host addresses.
    Device(&'a [usize]),
}

impl Addresses<'_> {
    #[inline]
    fn of(self, parameter: usize, host: usize) -> usize {
        match self {
            Self::Host => host,
            Self::Device(parameters) => parameters[parameter],
        }
    }
}

impl Slot {
    #[inline]
    pub(super) fn private(item: ListItem) -> Self {
        Self::Private { item, source: item.address }
    }
}

/// Enough room for [`write`].
#[inline]
pub(super) fn size(slots: &[Slot]) -> FrameSize {
    let mut size = FrameSize::new(slots.len());
    for slot in slots {
        match slot {
            Slot::Private { item, .. } | Slot::Descriptor { item, .. } => size.add_copy(item.size, item.alignment),
            Slot::Pointer(_) => size.add_copy(WORD, WORD),
            Slot::Value(_) | Slot::Mapped { .. } => {}
        }
    }
    size
}

/// `shares_memory` says that the host's own descriptors and pointers are right for the region.
///
/// # Safety
/// The sources of the slots must be readable, and the writer must have the room that [`size`] gives.
#[inline]
pub(super) unsafe fn write(
    writer: &mut FrameWriter<'_>,
    slots: &[Slot],
    addresses: Addresses<'_>,
    shares_memory: bool,
) {
    for slot in slots {
        // SAFETY: the caller vouches for the source.
        let mut copy = |item, source| unsafe { writer.copy(ListItem { address: source, ..item }) }.kernel_address;
        let value = match *slot {
            Slot::Value(value) => value,
            Slot::Mapped { host, parameter } => addresses.of(parameter, host),
            Slot::Private { item, source } => copy(item, source),
            Slot::Descriptor { item, source, parameter } => match addresses.of(parameter, item.address) {
                address if address == item.address && !shares_memory => copy(item, source),
                address => address,
            },
            Slot::Pointer(pointer) => write_pointer(writer, pointer, addresses, shares_memory),
        };
        writer.push(value);
    }
}

/// A pointer that is present has been attached already.
fn write_pointer(
    writer: &mut FrameWriter<'_>,
    pointer: PointerSlot,
    addresses: Addresses<'_>,
    shares_memory: bool,
) -> usize {
    let value = match pointer.pointee {
        Pointee::Null => 0,
        Pointee::Slot { index, bias } => writer.slot(index).wrapping_sub(bias),
        Pointee::Parameter { index, host } => addresses.of(index, host),
    };
    if let Some((holder, offset)) = pointer.holder {
        let address = writer.slot(holder).wrapping_add(offset);
        writer.set_if_private(address, value);
        return address;
    }
    match pointer.parameter.map_or(pointer.address, |parameter| addresses.of(parameter, pointer.address)) {
        address if address == pointer.address && (pointer.is_private || !shares_memory) => {
            writer.word(value).kernel_address
        }
        address => address,
    }
}

/// Makes the slots take their private copies from the result, for a region that runs after the host has gone on.
///
/// # Safety
/// The sources of the slots must be readable.
pub(super) unsafe fn capture(slots: &mut [Slot]) -> Frame {
    let mut captured = Frame::default();
    let mut writer = captured.writer(size(slots));
    for slot in slots {
        if let Slot::Private { item, source } | Slot::Descriptor { item, source, .. } = slot {
            // SAFETY: the caller vouches for the source.
            *source = unsafe { writer.copy(*item) }.address;
        }
    }
    captured
}
