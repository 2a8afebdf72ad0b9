//! The server's side of one call. Whatever it receives or sends has one item for each active lane, in their order.

use crate::opcode::Opcode;
use crate::ports::{Packet, Ports};
use std::future::poll_fn;
use std::task::Poll;

const PACKET_BYTES: usize = size_of::<Packet>();
/// A run of bytes starts with its length, and goes on through as many packets as the longest lane's needs.
const LENGTH_BYTES: usize = size_of::<u64>();

pub(crate) struct Port {
    pub(crate) ports: Ports,
    pub(crate) index: usize,
    pub(crate) opcode: Opcode,
    lanes: Vec<usize>,
    pub(crate) state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    /// The client's first packets are there.
    Opened,
    /// The server has read the client's packets, and still has the port.
    Received,
    HandedBack,
}

impl Port {
    /// The port must be waiting, and have no other call.
    pub(crate) fn open(ports: Ports, index: usize) -> Self {
        let header = ports.header(index);
        let lanes = (0..ports.shape().lanes).filter(|lane| header.lane_mask >> lane & 1 != 0).collect();
        Self { ports, index, opcode: header.opcode(), lanes, state: State::Opened }
    }

    pub(crate) fn close(self) {
        if self.state != State::HandedBack {
            self.ports.hand_back(self.index);
        }
    }

    pub(crate) fn lane_count(&self) -> usize {
        self.lanes.len()
    }

    /// It needs no waker, since the server polls each call whose port is waiting.
    async fn turn(&self) {
        poll_fn(|_| if self.ports.is_waiting(self.index) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    pub(crate) async fn receive(&mut self) -> Vec<Packet> {
        if self.state == State::Received {
            self.ports.hand_back(self.index);
        }
        self.turn().await;
        self.state = State::Received;
        // SAFETY: it is the server's turn.
        self.lanes.iter().map(|&lane| unsafe { self.ports.packet(self.index, lane).read() }).collect()
    }

    pub(crate) async fn send(&mut self, packets: &[Packet]) {
        self.turn().await;
        for (&lane, &packet) in self.lanes.iter().zip(packets) {
            // SAFETY: it is the server's turn.
            unsafe { self.ports.packet(self.index, lane).write(packet) };
        }
        self.ports.hand_back(self.index);
        self.state = State::HandedBack;
    }

    /// Sends what `result` gives for each lane's request, as a packet's first word.
    pub(crate) async fn reply<T, E>(
        &mut self,
        requests: impl IntoIterator<Item = T>,
        mut result: impl FnMut(T) -> Result<i64, E>,
    ) -> Result<(), E> {
        let packets = requests.into_iter().map(|request| Ok(packet_of([result(request)?.cast_unsigned()])));
        self.send(&packets.collect::<Result<Vec<_>, E>>()?).await;
        Ok(())
    }

    pub(crate) async fn receive_bytes(&mut self) -> Vec<Vec<u8>> {
        let first = self.receive().await;
        let mut runs: Vec<_> = first.iter().map(|packet| bytes_of(packet)[LENGTH_BYTES..].to_vec()).collect();
        let is_short = |run: &Vec<u8>, first: &Packet| run.len() < first[0] as usize;
        while runs.iter().zip(&first).any(|(run, first)| is_short(run, first)) {
            for ((run, first), packet) in runs.iter_mut().zip(&first).zip(self.receive().await) {
                if is_short(run, first) {
                    run.extend(bytes_of(&packet));
                }
            }
        }
        runs.iter_mut().zip(&first).for_each(|(run, first)| run.truncate(first[0] as usize));
        runs
    }

    pub(crate) async fn send_bytes(&mut self, runs: &[Vec<u8>]) {
        let framed: Vec<_> = runs.iter().map(|run| [&run.len().to_le_bytes(), &run[..]].concat()).collect();
        for start in (0..framed.iter().map(Vec::len).max().unwrap_or(LENGTH_BYTES)).step_by(PACKET_BYTES) {
            let packets: Vec<_> = framed.iter().map(|run| packet_from(run.get(start..).unwrap_or_default())).collect();
            self.send(&packets).await;
        }
    }
}

/// A packet that starts with `words`.
pub(crate) fn packet_of<const N: usize>(words: [u64; N]) -> Packet {
    std::array::from_fn(|index| words.get(index).copied().unwrap_or(0))
}

/// A packet with as many of `bytes` as fit.
fn packet_from(bytes: &[u8]) -> Packet {
    let (mut padded, len) = ([0; PACKET_BYTES], bytes.len().min(PACKET_BYTES));
    padded[..len].copy_from_slice(&bytes[..len]);
    std::array::from_fn(|index| u64::from_le_bytes(padded.as_chunks().0[index]))
}

pub(crate) fn bytes_of(packet: &Packet) -> [u8; PACKET_BYTES] {
    packet.map(u64::to_le_bytes).as_flattened().try_into().expect("a packet is its words")
}

/// Up to the first zero, or all of them.
pub(crate) fn c_string(bytes: &[u8]) -> std::ffi::CString {
    let text = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
    std::ffi::CString::new(text).expect("it ends before the first zero")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ports::Shape;
    use proptest::prelude::*;
    use std::collections::BTreeMap;
    use std::ptr::with_exposed_provenance_mut as at;
    use std::task::{Context, Waker};

    const INDEX: usize = 33;

    /// Plays a wavefront that sends a run from each of its lanes, and gives what it gets back for `rounds` packets.
    fn echo(runs: &BTreeMap<usize, Vec<u8>>, rounds: usize) -> Vec<Vec<u8>> {
        let shape = Shape::new(64, 64);
        let mut memory = vec![u64::MAX; shape.bytes() / 8];
        // SAFETY: the memory outlives the ports, and only this thread uses it.
        let ports = unsafe { Ports::new(memory.as_mut_ptr().expose_provenance(), shape) };
        // SAFETY: the port's mailbox and header are in the memory.
        let hand_over = || unsafe { *at::<u32>(ports.addresses().client_mailboxes).add(INDEX) ^= 1 };
        // SAFETY: as above.
        unsafe { *at::<u64>(ports.addresses().headers).add(2 * INDEX) = runs.keys().map(|lane| 1 << lane).sum() };
        let mut server = std::pin::pin!(async {
            let mut port = Port::open(ports, INDEX);
            let runs = port.receive_bytes().await;
            port.send_bytes(&runs).await;
            port.close();
        });
        let mut echoes = vec![Vec::new(); runs.len()];
        for round in 0..2 * rounds - 1 {
            for (&lane, run) in runs {
                let framed = [&run.len().to_le_bytes(), &run[..]].concat();
                // SAFETY: the port is on the client's side.
                unsafe { *ports.packet(INDEX, lane) = packet_from(framed.get(round * 64..).unwrap_or_default()) };
            }
            hand_over();
            assert_eq!(Vec::from_iter(ports.waiting()), [INDEX]);
            let has_ended = server.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready();
            assert_eq!((has_ended, ports.waiting().count()), (round == 2 * rounds - 2, 0));
            for (echo, &lane) in echoes.iter_mut().zip(runs.keys()).filter(|_| round + 1 >= rounds) {
                // SAFETY: as above.
                echo.extend(bytes_of(unsafe { &*ports.packet(INDEX, lane) }));
            }
        }
        echoes
    }

    proptest! {
        #[test]
        fn each_of_64_lanes_has_a_run_of_its_own_length(
            runs in prop::collection::btree_map(0..64usize, prop::collection::vec(any::<u8>(), 0..200), 1..8),
        ) {
            let rounds = runs.values().map(|run| (8 + run.len()).div_ceil(64)).max().unwrap();
            for (run, echo) in runs.values().zip(echo(&runs, rounds)) {
                prop_assert!(echo.starts_with(&[&run.len().to_le_bytes(), &run[..]].concat()));
            }
        }
    }
}
