//! The variable through which an image's code finds the ports. Its size tells the versions of LLVM apart.

use crate::ports::Ports;
use crate::usage;
use liboffload::ImageFormat;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};

pub(crate) const VARIABLE: &str = "__llvm_rpc_client";
/// Up to LLVM 19 the variable was a pointer with this name, and the opcodes and some operations were different.
const LLVM_19_VARIABLE: &str = "__llvm_libc_rpc_client";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    /// There is no client, or no code uses it.
    Unused,
    Used,
    Llvm19,
}

impl Presence {
    pub(crate) fn in_image(image: &[u8]) -> Self {
        if ImageFormat::of(image) == ImageFormat::Ptx {
            return if memchr::memmem::find(image, VARIABLE.as_bytes()).is_some() { Self::Used } else { Self::Unused };
        }
        let Ok(file) = ElfFile64::<LittleEndian>::parse(image) else { return Self::Unused };
        let mut symbols = file.symbols().chain(file.dynamic_symbols()).filter(|symbol| !symbol.is_undefined());
        let presence = symbols.find_map(|symbol| match symbol.name().ok()? {
            VARIABLE => usage::is_used(&file, &symbol).then_some(Self::Used),
            LLVM_19_VARIABLE => Some(Self::Llvm19),
            _ => None,
        });
        presence.unwrap_or(Self::Unused)
    }
}

/// Each has the number of ports, pointers to the inbox, outbox, headers and packets, and a lock bit for each possible port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Llvm20To22,
    /// It has a pointer to the doorbell before the others.
    Llvm23,
}

/// The client and the server have the same record, each with the other's mailboxes as its inbox.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Client,
    Server,
}

impl Layout {
    pub(crate) fn of_size(bytes: usize) -> Option<Self> {
        match bytes {
            552 => Some(Self::Llvm20To22),
            2096 => Some(Self::Llvm23),
            _ => None,
        }
    }

    pub(crate) fn max_ports(self) -> usize {
        match self {
            Self::Llvm20To22 => 4096,
            Self::Llvm23 => 16384,
        }
    }

    /// The record's words.
    pub(crate) fn encode(self, ports: &Ports, side: Side) -> Vec<usize> {
        let addresses = ports.addresses();
        let mut words = vec![ports.shape().ports];
        words.extend((self == Self::Llvm23).then_some(addresses.doorbell));
        words.extend(match side {
            Side::Client => [addresses.server_mailboxes, addresses.client_mailboxes],
            Side::Server => [addresses.client_mailboxes, addresses.server_mailboxes],
        });
        words.extend([addresses.headers, addresses.packets]);
        words.resize(words.len() + self.max_ports() / usize::BITS as usize, 0);
        words
    }
}
