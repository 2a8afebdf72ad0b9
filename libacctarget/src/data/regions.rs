//! The `data` and `host_data` constructs.

use crate::call::CallRequest;
use crate::clause::{ClauseList, Kind};
use crate::diagnostics::{Error, Result};
use crate::plan::open_regions::{self, OpenRegion};
use crate::plan::{Argument, Phase, Plan};
use crate::prof::{EventPair, Reason};
use frontend::plugin::ProgramEvent;
use gcc_abi::source::Site;
use std::sync::Arc;

/// `set_device_address` gets the index and the device address of each `use_device` clause.
pub(crate) fn begin(
    request: CallRequest,
    list: ClauseList<'_>,
    set_device_address: impl Fn(usize, usize),
) -> Result<()> {
    let mut plan = Plan::take();
    let session = request.run(|call| {
        let enter = || call.submit(|target| plan.enter(call, target, Phase::Region, list));
        if call.context.around(EventPair::EnterData, Reason::Explicit, enter)?.is_some() {
            for (index, (clause, &argument)) in list.clauses.iter().zip(&plan.arguments).enumerate() {
                if let (Kind::UseDevice(_), Argument::Mapped(item)) = (clause.kind(), argument)
                    && let Some(address) = plan.batch.translate(item, clause.address())
                {
                    set_device_address(index, address.0);
                    ProgramEvent::AddressForLibrary(address).tell();
                }
            }
        }
        Ok(Arc::downgrade(call.session))
    })?;
    open_regions::push(OpenRegion { request, session, plan });
    Ok(())
}

pub(crate) fn end(site: Site) -> Result<()> {
    let OpenRegion { request, session, mut plan } = open_regions::pop(site).ok_or(Error::NoDataRegion)?;
    if session.strong_count() > 0 {
        request.run(|call| {
            call.context
                .around(EventPair::ExitData, Reason::Explicit, || call.submit(|target| plan.leave(call, target)))
        })?;
    }
    plan.recycle();
    Ok(())
}
