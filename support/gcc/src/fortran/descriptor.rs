//! Where an array's elements are.

use crate::map::ListItem;
use frontend::abi::slice;
use liboffload::HostRange;
use std::ffi::c_int;

const MAX_RANK: usize = 15;

#[repr(C)]
struct Header {
    data: usize,
    offset: isize,
    element_bytes: usize,
    version: c_int,
    rank: u8,
    kind: u8,
    span: isize,
}

#[repr(C)]
struct Dimension {
    /// In elements.
    stride: isize,
    lower: isize,
    upper: isize,
}

impl Dimension {
    fn extent(&self) -> isize {
        self.upper.saturating_sub(self.lower).saturating_add(1).max(0)
    }
}

/// gfortran's array descriptor.
#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    header: &'a Header,
    dimensions: &'a [Dimension],
    element_bytes: usize,
}

impl<'a> Descriptor<'a> {
    /// The descriptor at `address`.
    ///
    /// # Safety
    /// `address` must be that of a descriptor which lasts for `'a`.
    pub unsafe fn at(address: usize) -> Self {
        let header = std::ptr::with_exposed_provenance::<Header>(address);
        // SAFETY: the caller vouches for the header, which its dimensions follow.
        let (header, dimensions) = unsafe { (&*header, slice(header.add(1).cast(), (*header).rank.into())) };
        Self { header, dimensions, element_bytes: header.element_bytes }
    }

    /// Whether a descriptor of some rank has this size.
    #[inline]
    pub fn is_size(bytes: usize) -> bool {
        let room = bytes.wrapping_sub(size_of::<Header>());
        (1..=MAX_RANK * size_of::<Dimension>()).contains(&room) && room.is_multiple_of(size_of::<Dimension>())
    }

    /// The descriptor at the start of `item`, if the item's size is that of the descriptor and `trailing` more bytes.
    ///
    /// # Safety
    /// Unless its address is 0, the host must be able to read the item's bytes for `'a`.
    pub unsafe fn within(item: ListItem, trailing: usize) -> Option<Self> {
        let room = item.size.checked_sub(size_of::<Header>() + trailing).filter(|_| item.address != 0)?;
        // SAFETY: the item has the bytes of a header, and then is seen to have those of the dimensions.
        unsafe {
            let rank = (*std::ptr::with_exposed_provenance::<Header>(item.address)).rank;
            (rank > 0 && room == usize::from(rank) * size_of::<Dimension>()).then(|| Self::at(item.address))
        }
    }

    /// Corrects it by `data`, the list item that it came with. Returns `None` for an array that has no data.
    pub fn describing(self, data: ListItem) -> Option<Self> {
        let has_data = self.data() != 0 && self.element_bytes > 0;
        has_data.then(|| Self { element_bytes: self.component_bytes(data).unwrap_or(self.element_bytes), ..self })
    }

    /// `p => cells%mass` can leave `p` with the element size of `cells`. The size in a list item for all of `p` shows
    /// it.
    fn component_bytes(self, item: ListItem) -> Option<usize> {
        let last = self.dimensions.last().filter(|_| item.address == self.data())?;
        let (bytes, elements) =
            (item.size.cast_signed().unsigned_abs(), last.stride.checked_mul(last.extent())?.unsigned_abs());
        (!bytes.is_multiple_of(self.element_bytes) && bytes.is_multiple_of(elements)).then(|| bytes / elements)
    }

    /// Whether the array is known to be one component of each element of another.
    pub fn is_component(self) -> bool {
        self.element_bytes != self.header.element_bytes
    }

    /// Whether a list item is either for the first few elements of an array of structs, or for one component of them
    /// all.
    pub fn may_be_component(self, item: ListItem) -> bool {
        const DERIVED_TYPE: u8 = 5;
        let elements = self.dimensions.iter().map(Dimension::extent).product::<isize>() as usize;
        self.header.kind == DERIVED_TYPE
            && item.address == self.data()
            && self.element_bytes > item.alignment
            && item.size == elements * item.alignment
    }

    /// The address of the first element.
    pub fn data(self) -> usize {
        self.header.data
    }

    /// The size of one element.
    pub fn element_bytes(self) -> usize {
        self.element_bytes
    }

    /// What the strides count in, if the array may be one component of each element of another. An allocatable array
    /// that an intrinsic has filled has any value there, so this is no proof.
    pub fn component_span(self, alignment: usize) -> Option<usize> {
        const LARGEST_STRUCT: usize = 1 << 24;
        let span = self.header.span as usize;
        (span > self.element_bytes() && span <= LARGEST_STRUCT && span.is_multiple_of(alignment)).then_some(span)
    }

    /// Whether the elements follow each other, going by the strides.
    pub fn is_contiguous(self) -> bool {
        let next_stride = |stride: isize, dimension: &Dimension| {
            (dimension.stride == stride).then(|| stride.saturating_mul(dimension.extent()))
        };
        self.is_empty() || self.dimensions.iter().try_fold(1, next_stride).is_some()
    }

    fn is_empty(self) -> bool {
        self.dimensions.iter().any(|dimension| dimension.extent() == 0)
    }

    /// The smallest range that has all elements, when a stride of 1 is `span` bytes.
    pub fn hull(self, span: usize) -> Option<HostRange> {
        if self.is_empty() || self.data() == 0 {
            return Some(HostRange::at(self.data()));
        }
        self.hull_from(
            self.data(),
            span,
            self.dimensions.iter().map(|dimension| (dimension.stride, dimension.extent())),
        )
    }

    /// The same for the section in a list item. gcc gives its first element, and its last stride times its last extent.
    pub fn section_hull(self, section: ListItem, span: usize) -> Option<HostRange> {
        let (whole, elements) = (self.hull(span)?, section.size as isize / self.element_bytes as isize);
        let is_last = |dimension: &Dimension| {
            elements.checked_rem(dimension.stride) == Some(0) && elements / dimension.stride > 0
        };
        let Some(last) = self.dimensions.iter().rposition(is_last) else { return Some(whole) };
        let stride = self.dimensions[last].stride;
        let earlier = self.dimensions[..last].iter().map(|dimension| (dimension.stride, dimension.extent()));
        let hull = self.hull_from(section.address, span, earlier.chain([(stride, elements / stride)]))?;
        let start = hull.start().max(whole.start());
        HostRange::new(start, hull.end().min(whole.end()).checked_sub(start)?)
    }

    fn hull_from(self, first: usize, span: usize, shape: impl Iterator<Item = (isize, isize)>) -> Option<HostRange> {
        let (mut lowest, mut highest) = (first, first);
        for (stride, extent) in shape {
            let reach = stride.checked_mul(extent - 1)?.checked_mul(span as isize)?;
            let end = if reach < 0 { &mut lowest } else { &mut highest };
            *end = end.checked_add_signed(reach)?;
        }
        HostRange::new(lowest, (highest - lowest).checked_add(self.element_bytes())?)
    }
}
