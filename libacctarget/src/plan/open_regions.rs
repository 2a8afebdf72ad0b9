//! Each thread's stack of `data` and `host_data` constructs that have begun and not ended.

use super::Plan;
use crate::call::CallRequest;
use crate::session::Session;
use gcc_abi::source::Site;
use liboffload::HostRange;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Weak;

pub(crate) struct OpenRegion {
    pub(crate) request: CallRequest,
    /// After a shutdown, the region has nothing left to end.
    pub(crate) session: Weak<Session>,
    pub(crate) plan: Box<Plan>,
}

struct Node {
    region: OpenRegion,
    earlier: Stack,
}

type Stack = Option<Box<Node>>;

thread_local! {
    /// Without a destructor, so that it still works while the thread or the process ends.
    static LATEST: Cell<ManuallyDrop<Stack>> = const { Cell::new(ManuallyDrop::new(None)) };
}

#[inline]
fn with_stack<T>(work: impl FnOnce(&mut Stack) -> T) -> T {
    let mut stack = LATEST.take();
    let result = work(&mut stack);
    LATEST.set(stack);
    result
}

/// The regions that the function at `site` has begun, latest first, each with its depth in the stack.
fn begun_by(stack: &Stack, site: Site) -> impl Iterator<Item = (usize, &OpenRegion)> {
    let nodes = std::iter::successors(stack.as_deref(), |node| node.earlier.as_deref());
    nodes.map(|node| &node.region).enumerate().filter(move |(_, region)| region.request.site.shares_frame_with(site))
}

pub(crate) fn push(region: OpenRegion) {
    with_stack(|stack| *stack = Some(Box::new(Node { region, earlier: stack.take() })));
}

/// gcc does not say which region ends. It is the thread's latest, unless another fiber has begun one since.
pub(crate) fn pop(site: Site) -> Option<OpenRegion> {
    with_stack(|mut stack| {
        let depth = begun_by(stack, site).next().map_or(0, |(depth, _)| depth);
        for _ in 0..depth {
            stack = &mut stack.as_mut()?.earlier;
        }
        let Node { region, earlier } = *stack.take()?;
        *stack = earlier;
        Some(region)
    })
}

/// The lowest section whose start `is_wanted` accepts, in the clauses of the regions that the function at `site` has
/// begun.
fn lowest_section(site: Site, is_wanted: impl Fn(usize) -> bool) -> Option<HostRange> {
    with_stack(|stack| {
        let sections = begun_by(stack, site).flat_map(|(_, region)| region.plan.batch.items()).map(|item| item.range);
        sections
            .filter(|section| !section.is_empty() && is_wanted(section.start()))
            .min_by_key(|section| section.start())
    })
}

/// One of those sections that starts in `array`.
pub(super) fn section_in(site: Site, array: HostRange) -> Option<HostRange> {
    lowest_section(site, |start| (array.start()..array.end()).contains(&start))
}

/// The start of the first of those sections after `address`.
pub(super) fn next_section(site: Site, address: usize) -> Option<usize> {
    lowest_section(site, |start| start > address).map(HostRange::start)
}
