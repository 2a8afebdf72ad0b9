//! The `data` and `host_data` constructs.

use crate::call::Request;
use crate::clause::{Clause, Kind};
use crate::device::Session;
use crate::error::{Error, Result};
use crate::plan::{Argument, Phase, Plan};
use crate::prof::{Pair, Reason};
use crate::source::Site;
use liboffload::HostRange;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

/// A region that has begun.
struct Region {
    request: Request,
    /// After a shutdown, the region has nothing left to end.
    session: Weak<Session>,
    plan: Box<Plan>,
    earlier: Regions,
}

type Regions = Option<Box<Region>>;

thread_local! {
    /// Without a destructor, so that it still works while the thread or the process ends.
    static LATEST: Cell<ManuallyDrop<Regions>> = const { Cell::new(ManuallyDrop::new(None)) };
}

#[inline]
fn with_regions<T>(work: impl FnOnce(&mut Regions) -> T) -> T {
    let mut regions = LATEST.take();
    let result = work(&mut regions);
    LATEST.set(regions);
    result
}

/// Those of `regions` that the caller at `site` has begun, with their places in the list.
fn own(regions: &Regions, site: Site) -> impl Iterator<Item = (usize, &Region)> {
    let all = std::iter::successors(regions.as_deref(), |region| region.earlier.as_deref());
    all.enumerate().filter(move |(_, region)| region.request.site.shares_frame_with(site))
}

/// `hand_back` gets the index and device address of each `use_device` clause.
pub(crate) fn begin(request: Request, clauses: &[Clause], hand_back: impl Fn(usize, usize)) -> Result<()> {
    let mut plan = Plan::take();
    let session = request.run(|call| {
        call.context.around(Pair::EnterData, Reason::Explicit, || {
            call.submit(|target| {
                plan.enter(call, target, Phase::Region, clauses)?;
                for (index, (clause, argument)) in clauses.iter().zip(&plan.arguments).enumerate() {
                    if let (Kind::UseDevice(_), &Argument::Mapped(item)) = (clause.kind, argument) {
                        plan.batch.translate(item, clause.address).inspect(|address| hand_back(index, address.0));
                    }
                }
                Ok(())
            })
        })?;
        Ok(Arc::downgrade(call.session))
    })?;
    with_regions(|regions| *regions = Some(Box::new(Region { request, session, plan, earlier: regions.take() })));
    Ok(())
}

/// gcc does not say which region ends. It is the thread's latest, unless another fiber has begun one since.
pub(crate) fn end(site: Site) -> Result<()> {
    let take = |mut regions: &mut Regions| {
        let place = own(regions, site).next().map_or(0, |(place, _)| place);
        for _ in 0..place {
            regions = &mut regions.as_mut()?.earlier;
        }
        let mut region = regions.take()?;
        *regions = region.earlier.take();
        Some(region)
    };
    let Region { request, session, mut plan, .. } = *with_regions(take).ok_or(Error::NoDataRegion)?;
    if session.strong_count() > 0 {
        request.run(|call| {
            call.context.around(Pair::ExitData, Reason::Explicit, || call.submit(|target| plan.leave(call, target)))
        })?;
    }
    plan.recycle();
    Ok(())
}

/// The lowest section that `is_wanted` accepts, of those that the regions around `site` in its function have in clauses.
fn lowest_section(site: Site, is_wanted: impl Fn(usize) -> bool) -> Option<HostRange> {
    with_regions(|regions| {
        let sections = own(regions, site).flat_map(|(_, region)| region.plan.batch.items()).map(|item| item.range);
        sections
            .filter(|section| !section.is_empty() && is_wanted(section.start()))
            .min_by_key(|section| section.start())
    })
}

/// One of those sections that starts in `array`.
pub(crate) fn enclosing_section(site: Site, array: HostRange) -> Option<HostRange> {
    lowest_section(site, |start| (array.start()..array.end()).contains(&start))
}

/// The start of the first of them after `address`.
pub(crate) fn next_section(site: Site, address: usize) -> Option<usize> {
    lowest_section(site, |start| start > address).map(HostRange::start)
}
