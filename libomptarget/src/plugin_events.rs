//! A construct or routine in the terms of `offload-plugin.h`.

use crate::invocation::{Construct, Invocation, Mode};
use crate::site::{Position, Site};
use frontend::plugin::host::{self, ConstructKind, Location, Source};
use liboffload::ListenerRef;
use std::ptr;

/// Runs `work` with the plugins added to `listener`, and between their events for the construct, if the invocation is one.
#[inline]
pub(crate) fn around<T>(
    invocation: &Invocation,
    listener: ListenerRef<'_>,
    work: impl FnOnce(ListenerRef<'_>) -> T,
) -> T {
    let Some(mut call) = host::Call::new(&invocation.on.device.plugins, || location(invocation.site)) else {
        return listener.on_this_thread(work);
    };
    if invocation.mode == Mode::Deferred {
        call.mode = host::Mode::Nowait;
    }
    call.run(invocation.construct.map(|construct| (kind(construct), construct.name())), listener, work)
}

fn kind(construct: Construct) -> ConstructKind {
    match construct {
        Construct::Target => ConstructKind::Compute,
        Construct::EnterData => ConstructKind::EnterData,
        Construct::ExitData => ConstructKind::ExitData,
        Construct::Update => ConstructKind::Update,
    }
}

fn location(site: Site) -> &'static Location {
    let Some(position) = site.position else { return host::location_of_call(site.return_address) };
    let source = |Position { file, function, line, column }| Source { file, function, line, column };
    host::location(site.return_address, ptr::from_ref(position).addr(), || {
        site.decode().map(source).unwrap_or_default()
    })
}
