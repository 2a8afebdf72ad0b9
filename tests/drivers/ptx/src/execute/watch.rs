//! Notices a warp that waits for memory to change: it polls the same few addresses, and writes nothing.

#[derive(Default)]
pub(super) struct Watch {
    recent: [u64; 4],
    repeats: u32,
    /// Some warp has written what others can see.
    pub(super) has_written: bool,
}

impl Watch {
    const PATIENCE: u32 = 8;

    pub(super) fn poll(&mut self, address: u64) {
        if self.recent.contains(&address) {
            self.repeats = self.repeats.saturating_add(1);
        } else {
            self.recent = [address, self.recent[0], self.recent[1], self.recent[2]];
            self.repeats = 0;
        }
    }

    pub(super) fn sleep(&mut self) {
        self.repeats = Self::PATIENCE;
    }

    pub(super) fn forget(&mut self) {
        self.repeats = 0;
    }

    pub(super) fn write(&mut self) {
        (self.repeats, self.has_written) = (0, true);
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.repeats >= Self::PATIENCE
    }
}
