//! The array of dimensions that a strided list item points at. It has no length, and ends with one for the element.

use crate::abi::clang::producer::Generation;

/// Far more than programs use; it only bounds the search for the last one.
const MAX_DIMENSIONS: usize = 64;

/// One dimension of a strided section, outermost first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Dimension {
    /// Up to clang 22 the first index, and from 23 its distance in bytes.
    pub(super) offset: usize,
    pub(super) count: usize,
    /// In bytes.
    pub(super) stride: usize,
}

pub(super) struct Shape {
    pub(super) dimensions: Vec<Dimension>,
    /// In bytes.
    pub(super) element: usize,
}

impl Shape {
    /// `None` if that generation cannot have made the array. `size` is the list item's. It reads no more of `array` than
    /// that generation would have passed.
    pub(super) fn parse(generation: Generation, size: usize, array: impl Iterator<Item = Dimension>) -> Option<Self> {
        let limit = if generation == Generation::Clang23 { size } else { usize::MAX };
        let mut dimensions: Vec<Dimension> = Vec::new();
        for next in array.take(limit.min(MAX_DIMENSIONS)) {
            let is_counted_last = size == dimensions.len() + 1;
            let (element, is_last) = match generation {
                // The size is the number of dimensions if the last length is a constant, and that length in bytes if not.
                Generation::UpTo22 => {
                    let inner_bytes = dimensions.last().and_then(|inner| inner.count.checked_mul(next.stride));
                    (next.stride, next.count == 1 && (is_counted_last || inner_bytes == Some(size)))
                }
                // The size is always the number of dimensions.
                Generation::Clang23 => (next.count, next.stride == 1 && is_counted_last),
            };
            let is_element = || dimensions.iter().all(|outer| outer.stride.is_multiple_of(element));
            if is_last && next.offset == 0 && element != 0 && !dimensions.is_empty() && is_element() {
                return Some(Self { dimensions, element });
            }
            dimensions.push(next);
        }
        None
    }
}

/// # Safety
/// The result must not be read past the array's end.
pub(super) unsafe fn at(address: usize) -> impl Iterator<Item = Dimension> {
    // SAFETY: the caller's promise is the one needed.
    (0..).map(move |index| unsafe { std::ptr::with_exposed_provenance::<Dimension>(address).add(index).read() })
}

/// The array and whatever follows it, for when it is not known where it ends. `None` if the system will not say what can
/// be read.
pub(super) fn with_what_follows(address: usize) -> Option<Vec<Dimension>> {
    let mut copy = vec![Dimension::default(); MAX_DIMENSIONS];
    let to = libc::iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: size_of_val(&*copy) };
    // The call stops at the first piece that is not mapped.
    let from: [_; MAX_DIMENSIONS] = std::array::from_fn(|index| libc::iovec {
        iov_base: std::ptr::with_exposed_provenance_mut::<Dimension>(address).wrapping_add(index).cast(),
        iov_len: size_of::<Dimension>(),
    });
    // SAFETY: the system checks the source, and the copy has room for all of it.
    let bytes = unsafe { libc::process_vm_readv(libc::getpid(), &raw const to, 1, from.as_ptr(), from.len() as _, 0) };
    copy.truncate(usize::try_from(bytes).ok()? / size_of::<Dimension>());
    Some(copy)
}
