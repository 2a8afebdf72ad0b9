//! The tables in which a CPU kernel looks up the device's version of a virtual table or of an `indirect` function.
//!
//! An isolated device's kernels run in its helper, which has its own copy of these statics. So a launch changes them.

use super::selection::MAX_DEVICES;
use arc_swap::ArcSwapOption;
use frontend::snapshot::Map;
use liboffload::{ArrayFunction, DevicePtr, Geometry, ImageId, Kernel, Lease, Listener, Result};
use std::ffi::c_int;
use std::sync::Arc;

/// By host address and image. Where several images have the same thing, the first one's is used, as on the host.
type Table = Map<(usize, usize), usize>;

static TABLES: [ArcSwapOption<Table>; MAX_DEVICES] = [const { ArcSwapOption::const_empty() }; MAX_DEVICES];

/// A launch on an isolated device takes a limited number of words.
const PAIRS_IN_A_LAUNCH: usize = 2048;

/// One image's part of its device's table.
pub(crate) struct IndirectCalls {
    editor: Kernel,
    device: usize,
    image: usize,
    hosts: Vec<usize>,
}

impl IndirectCalls {
    /// `pairs` has a host and a device address each.
    pub(crate) fn add(lease: &Lease, device: c_int, image: ImageId, pairs: &[(usize, DevicePtr)]) -> Result<Self> {
        let editor = lease.library_kernel("indirect calls", edit_table as ArrayFunction)?;
        let hosts = pairs.iter().map(|&(host, _)| host).collect();
        let calls = Self { editor, device: device as usize, image: image.0 as usize, hosts };
        calls.edit(lease, pairs.iter().map(|&(host, address)| [host, address.0]).collect())?;
        Ok(calls)
    }

    pub(crate) fn remove(self, lease: &Lease) -> Result<()> {
        self.edit(lease, self.hosts.iter().map(|&host| [host, 0]).collect())
    }

    /// What device code calls. An address that is not in the table, such as one of the device's own, stays as it is.
    #[inline(never)]
    pub(crate) fn translate(device: usize, host: usize) -> usize {
        let table = TABLES[device].load();
        let found = table.as_ref().and_then(|table| table.range((host, 0)..=(host, usize::MAX)).next());
        found.map_or(host, |(_, &address)| address)
    }

    fn edit(&self, lease: &Lease, pairs: Vec<[usize; 2]>) -> Result<()> {
        let queue = lease.borrow_queue()?;
        for piece in pairs.chunks(PAIRS_IN_A_LAUNCH) {
            let words = [&[self.device, self.image], piece.as_flattened()].concat();
            // SAFETY: the words are as `edit_table` takes them.
            unsafe { queue.launch(&self.editor, Geometry::default(), &words, Listener::NONE) }?;
        }
        queue.synchronize(Listener::NONE)
    }
}

/// The words are the device's number and the image's, and then pairs of addresses. A null one removes its host address.
unsafe extern "C" fn edit_table(words: *const usize, count: usize) {
    // SAFETY: the core passes the words of the launch.
    let words = unsafe { std::slice::from_raw_parts(words, count) };
    let (&[device, image], pairs) = words.as_chunks().0.split_first().expect("a launch names its table");
    TABLES[device].rcu(|table| {
        let mut table = table.as_deref().cloned().unwrap_or_default();
        for &[host, address] in pairs {
            match address {
                0 => table.remove_cow(&(host, image)),
                _ => table.insert_cow((host, image), address),
            };
        }
        Some(Arc::new(table))
    });
}
