//! Writes an image's variables while it is being set up.

use super::symbols::Symbols;
use liboffload::{DevicePtr, Image, Label, Listener, MemoryKind, Queue, Result};

pub(super) struct Globals<'a> {
    pub(super) queue: &'a Queue,
    pub(super) image: &'a Image,
    pub(super) symbols: &'a Symbols<'a>,
    /// The device memory that the image's variables point at.
    pub(super) blocks: Vec<DevicePtr>,
}

impl Globals<'_> {
    /// Does nothing if the optimiser has dropped the variable.
    pub(super) fn set(&self, name: &str, words: &[usize]) -> Result<()> {
        if self.symbols.has(name) {
            let (variable, bytes) = (self.image.global(name)?, bytes_of(words));
            // SAFETY: no more is written than the variable has.
            unsafe {
                self.queue.write(
                    variable.address,
                    &bytes[..variable.bytes.min(bytes.len())],
                    Label::NONE,
                    Listener::NONE,
                )
            }?;
        }
        Ok(())
    }

    /// The memory lasts as long as the image.
    pub(super) fn allocate(&mut self, bytes: usize) -> Result<DevicePtr> {
        let block = self.queue.allocate(bytes, MemoryKind::Device, Label::NONE, Listener::NONE)?;
        self.blocks.push(block);
        Ok(block)
    }

    /// Puts `words` in device memory that lasts as long as the image. Gives null if there are none.
    pub(super) fn array(&mut self, words: &[usize]) -> Result<DevicePtr> {
        if words.is_empty() {
            return Ok(DevicePtr(0));
        }
        let block = self.allocate(size_of_val(words))?;
        // SAFETY: the block was made for them.
        unsafe { self.queue.write(block, &bytes_of(words), Label::NONE, Listener::NONE) }?;
        Ok(block)
    }
}

fn bytes_of(words: &[usize]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
