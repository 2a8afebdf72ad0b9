//! `dyn_groupprivate`: memory that each team gets for itself, in a size that is known only at the launch.

/// What a team of a CPU device can have without a fallback. It is more than any GPU has, and about a core's own cache.
pub(crate) const CPU_LIMIT: u32 = 1 << 20;

/// What is to happen if the device does not have that much.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fallback {
    Abort,
    Null,
    DefaultMemory,
}

/// A construct's clause. Without one, it asks for no bytes.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) bytes: u32,
    pub(crate) fallback: Fallback,
}

/// What each team gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grant {
    /// That many bytes of the memory that is meant for it, which on a GPU is shared memory.
    Native(u32),
    /// That many bytes of ordinary device memory.
    DefaultMemory(u32),
    Null,
}

impl Request {
    /// `None` if it is more than `limit`, and the program is to stop.
    #[inline]
    pub(crate) fn grant(self, limit: u32) -> Option<Grant> {
        match self.fallback {
            _ if self.bytes <= limit => Some(Grant::Native(self.bytes)),
            Fallback::Abort => None,
            Fallback::Null => Some(Grant::Null),
            Fallback::DefaultMemory => Some(Grant::DefaultMemory(self.bytes)),
        }
    }
}

impl Grant {
    #[inline]
    pub(crate) fn bytes(self) -> u32 {
        match self {
            Self::Native(bytes) | Self::DefaultMemory(bytes) => bytes,
            Self::Null => 0,
        }
    }
}
