//! flang 22 maps a combined construct's `private` arrays `tofrom`. With `nowait`, the copy back would undo what the host has
//! written there since, and that may be the stack frame of another procedure by then.

use crate::call::Call;
use crate::invocation::Construct;
use crate::warning;
use frontend::abi::slice;
use liboffload::mapping::{Batch, Presence, Transfer};
use std::ptr::with_exposed_provenance;

/// Each is copied twice, so larger items are left alone.
const MAX_BYTES: usize = 1 << 20;

/// An item as it was before the kernel.
struct Before {
    index: usize,
    device_address: usize,
    on_device: Vec<u8>,
    on_host: Vec<u8>,
}

/// The `tofrom` items that one region has put on a CPU device.
pub(super) struct NewCopies(Vec<Before>);

impl NewCopies {
    /// # Safety
    /// The batch must have been entered on a CPU device, with its uploads done.
    #[cold]
    pub(super) unsafe fn note(batch: &Batch) -> Self {
        let items = batch.items().iter().enumerate().filter(|&(index, item)| {
            batch.presence(index) == Presence::Created
                && (item.upload, item.download) == (Transfer::OnChange, Transfer::OnChange)
                && item.range.len() <= MAX_BYTES
        });
        let before = items.filter_map(|(index, item)| {
            let (host, device_address) = (item.range.start(), batch.translate(index, item.range.start())?.0);
            // SAFETY: the item is mapped, and a CPU device's memory is in this process.
            let [on_device, on_host] = [device_address, host].map(|at| unsafe { bytes(at, item.range.len()) }.to_vec());
            Some(Before { index, device_address, on_device, on_host })
        });
        Self(before.collect())
    }

    /// Cancels the copy back of each that the kernel left as it was, if the host's bytes are no longer the same.
    ///
    /// # Safety
    /// It must be the same batch, still entered, and the kernel must have ended.
    #[cold]
    pub(super) unsafe fn keep_the_hosts_changes(self, call: &Call, batch: &mut Batch) {
        for Before { index, device_address, on_device, on_host } in self.0 {
            let host_address = batch.items()[index].range.start();
            // SAFETY: as in `note`.
            let [device, host] = [device_address, host_address].map(|at| unsafe { bytes(at, on_host.len()) });
            if device == on_device && host != on_device {
                batch.cancel_download(index);
                if host != on_host {
                    let problem = "the host wrote to an array while this nowait region had it mapped, so it is not copied \
                                   back. flang maps private arrays too, which can corrupt the stack; add map(alloc:) for them";
                    warning::once(call.invocation.site, Construct::Target.name(), problem);
                }
            }
        }
    }
}

/// # Safety
/// They must be readable.
unsafe fn bytes<'a>(address: usize, len: usize) -> &'a [u8] {
    // SAFETY: the caller vouches for them.
    unsafe { slice(with_exposed_provenance(address), len) }
}
