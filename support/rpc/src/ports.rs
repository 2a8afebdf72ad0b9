//! The memory that a client and the server share.
//!
//! Each side has one mailbox for each port, which only it writes, and flips to pass the port to the other. The port is
//! the server's while the two differ. The client is given a pointer to each array, so their order is our choice.

use crate::opcode::Opcode;
use std::ptr::with_exposed_provenance_mut as at;
use std::sync::atomic::{AtomicU32, Ordering};

/// What one lane sends or receives at a time.
pub(crate) type Packet = [u64; 8];

/// LLVM 23's client can wake the server through one. All zeros tell it not to.
const DOORBELL_BYTES: usize = 64;
/// Idle mailboxes are compared this many at a time, with no branch. The number of ports is a multiple of it.
const GROUP: usize = 32;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Header {
    pub(crate) lane_mask: u64,
    opcode: u32,
}

impl Header {
    pub(crate) fn opcode(self) -> Opcode {
        Opcode(self.opcode)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) ports: usize,
    pub(crate) lanes: usize,
}

impl Shape {
    pub(crate) fn new(min_ports: usize, lanes: usize) -> Self {
        Self { ports: min_ports.max(1).next_multiple_of(GROUP), lanes }
    }

    pub(crate) fn bytes(self) -> usize {
        self.addresses(0).packets + self.ports * self.lanes * size_of::<Packet>()
    }

    fn addresses(self, doorbell: usize) -> Addresses {
        let client_mailboxes = doorbell + DOORBELL_BYTES;
        let server_mailboxes = client_mailboxes + self.ports * size_of::<u32>();
        let headers = server_mailboxes + self.ports * size_of::<u32>();
        let packets = headers + self.ports * size_of::<Header>();
        Addresses { doorbell, client_mailboxes, server_mailboxes, headers, packets }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub(crate) doorbell: usize,
    pub(crate) client_mailboxes: usize,
    pub(crate) server_mailboxes: usize,
    pub(crate) headers: usize,
    pub(crate) packets: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Ports {
    shape: Shape,
    addresses: Addresses,
}

impl Ports {
    /// # Safety
    /// `start` must be a block of [`Shape::bytes`], aligned to 64, that only a client shares. No copy of the result may
    /// be used once that is freed.
    pub(crate) unsafe fn new(start: usize, shape: Shape) -> Self {
        let addresses = shape.addresses(start);
        // SAFETY: the caller vouches for the block.
        unsafe { at::<u8>(start).write_bytes(0, addresses.packets - start) };
        Self { shape, addresses }
    }

    pub(crate) fn shape(&self) -> Shape {
        self.shape
    }

    pub(crate) fn addresses(&self) -> Addresses {
        self.addresses
    }

    fn mailboxes(&self) -> [&[AtomicU32]; 2] {
        // SAFETY: both arrays are in the block, and each side accesses them atomically.
        [self.addresses.client_mailboxes, self.addresses.server_mailboxes]
            .map(|address| unsafe { std::slice::from_raw_parts(at::<AtomicU32>(address), self.shape.ports) })
    }

    /// The ports that were on the server's side when it looked at them.
    pub(crate) fn waiting(&self) -> impl Iterator<Item = usize> {
        let [clients, servers] = self.mailboxes().map(|mailboxes| mailboxes.as_chunks::<GROUP>().0);
        let any_differ = |client: &[AtomicU32; GROUP], server: &[AtomicU32; GROUP]| {
            let differences = (0..GROUP).map(|i| client[i].load(Ordering::Relaxed) ^ server[i].load(Ordering::Relaxed));
            differences.fold(0, |all, each| all | each) != 0
        };
        (0..clients.len())
            .filter(move |&group| any_differ(&clients[group], &servers[group]))
            .flat_map(|group| group * GROUP..(group + 1) * GROUP)
            .filter(|&port| self.is_waiting(port))
    }

    /// Whether the port is on the server's side. If so, all that the client wrote before is visible.
    pub(crate) fn is_waiting(&self, port: usize) -> bool {
        self.mailboxes()[0][port].load(Ordering::Acquire) != self.server_mailbox(port)
    }

    pub(crate) fn server_mailbox(&self, port: usize) -> u32 {
        self.mailboxes()[1][port].load(Ordering::Relaxed)
    }

    pub(crate) fn hand_back(&self, port: usize) {
        host_process::tsan::release(self.addresses.server_mailboxes);
        self.mailboxes()[1][port].store(self.server_mailbox(port) ^ 1, Ordering::Release);
    }

    /// It means something only while the port is waiting.
    pub(crate) fn header(&self, port: usize) -> Header {
        assert!(port < self.shape.ports);
        // SAFETY: it is in the block, and any bytes are a header.
        unsafe { at::<Header>(self.addresses.headers).add(port).read_volatile() }
    }

    /// The server may use it only while the port is waiting.
    pub(crate) fn packet(&self, port: usize, lane: usize) -> *mut Packet {
        assert!(port < self.shape.ports && lane < self.shape.lanes);
        at::<Packet>(self.addresses.packets).wrapping_add(port * self.shape.lanes + lane)
    }
}
