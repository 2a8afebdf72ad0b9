//! When list items get their names, which gcc does not pass.

use crate::device::Device;
use crate::error::Error;
use crate::invocation::Construct;
use crate::site::Site;
use crate::{loading, ompt};
use frontend::plugin::{self, Language};
use gcc_abi::map::MapArrays;
use gcc_abi::names::{Operands, Sort};
use gcc_abi::source;
use liboffload::Label;
use std::borrow::Cow;

/// Whether it is known that nobody listens. This is all that a steady path pays for names.
#[inline]
pub(super) fn are_unwanted() -> bool {
    plugin::are_idle(Language::OpenMp) && !ompt::has_tools()
}

/// For a construct without a block.
#[inline]
pub(super) fn of_standalone(arrays: MapArrays<'_>, construct: Construct) -> Operands<'_> {
    Operands::Data(arrays, if construct == Construct::Update { Sort::Update } else { Sort::EnterOrExit })
}

/// One for each entry if anybody hears the construct. A deferred one cannot wait until it runs to find that out, since its
/// caller's frame is needed.
#[cold]
pub(super) fn labels(site: Site, device: &'static Device, operands: Operands<'_>) -> Cow<'static, [Label]> {
    // The first use of a device starts the tools. The construct will try again, and report a failure.
    let is_heard = loading::ready(device, site).is_ok() && (ompt::has_tools() || plugin::is_heard(Language::OpenMp));
    if is_heard { operands.labels(call_of(site)) } else { Cow::Borrowed(&[]) }
}

/// What an error's names come from. A directive has it only until its entry point returns, or it is deferred.
pub(super) struct RunningCall(pub(super) Operands<'static>);

// SAFETY: a directive gives it up before it goes to another thread.
unsafe impl Send for RunningCall {}

impl RunningCall {
    #[cold]
    pub(super) fn name_in(&self, error: &mut Error, site: Site) {
        match error {
            Error::Core(core) | Error::OutOfMemory(core, _) => self.0.name_in(call_of(site), core),
            Error::BadSize { label, begin, .. } => {
                *label = self.0.label_where(call_of(site), |item| item.address == *begin)
            }
            _ => {}
        }
    }
}

fn call_of(site: Site) -> source::Site {
    source::Site { return_address: site.return_address, ..source::Site::default() }
}
