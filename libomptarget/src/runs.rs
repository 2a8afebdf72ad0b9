//! Splits a strided or rectangular section into contiguous runs of bytes, in `N` arrays at once.

/// One dimension of the section.
#[derive(Clone, Copy)]
pub(crate) struct Axis<const N: usize> {
    pub(crate) count: usize,
    /// In bytes, for each array.
    pub(crate) strides: [usize; N],
}

/// Where a subvolume lies in one array, in elements, outermost dimension first.
pub(crate) struct Placement<'a> {
    pub(crate) offsets: &'a [usize],
    /// The whole array's.
    pub(crate) dimensions: &'a [usize],
}

/// Yields where each run starts in each array.
pub(crate) struct Runs<const N: usize> {
    run_bytes: usize,
    /// Outermost first, each with the index that `next` is at.
    axes: Vec<(Axis<N>, usize)>,
    next: Option<[usize; N]>,
}

impl<const N: usize> Runs<N> {
    /// Inner dimensions that leave no gap in any array become part of the run.
    pub(crate) fn new(starts: [usize; N], element: usize, mut axes: Vec<Axis<N>>) -> Self {
        let is_empty = element == 0 || axes.iter().any(|axis| axis.count == 0);
        let mut run_bytes = element;
        while let Some(axis) = axes.pop_if(|axis| axis.count == 1 || axis.strides == [run_bytes; N]) {
            run_bytes = run_bytes.saturating_mul(axis.count);
        }
        Self { run_bytes, axes: axes.into_iter().map(|axis| (axis, 0)).collect(), next: (!is_empty).then_some(starts) }
    }

    pub(crate) fn run_bytes(&self) -> usize {
        self.run_bytes
    }
}

impl<const N: usize> Iterator for Runs<N> {
    type Item = [usize; N];

    fn next(&mut self) -> Option<[usize; N]> {
        let current = self.next.take()?;
        let mut at = current;
        for (axis, index) in self.axes.iter_mut().rev() {
            if *index + 1 < axis.count {
                *index += 1;
                self.next = Some(std::array::from_fn(|array| at[array].wrapping_add(axis.strides[array])));
                break;
            }
            at = std::array::from_fn(|array| at[array].wrapping_sub(axis.strides[array].wrapping_mul(*index)));
            *index = 0;
        }
        Some(current)
    }
}
