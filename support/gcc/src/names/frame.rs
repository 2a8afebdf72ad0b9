//! Follows recipes in the frame of the function that has called the runtime.

use super::recipe::{Recipe, Root, Step};
use crate::source::Site;
use frontend::stack::CallerFrame;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Memory is read in blocks of this size, which divides that of any page.
const BLOCK: usize = 512;

pub(super) struct Frame {
    /// `None` if the function has no unwind table.
    caller: Option<CallerFrame>,
    /// By their addresses; `None` for one that cannot be read.
    blocks: RefCell<FxHashMap<usize, Option<Box<[u8; BLOCK]>>>>,
}

impl Frame {
    /// It must be made on the stack of the call, and used only while that call runs.
    pub(super) fn of(site: Site) -> Self {
        Self { caller: CallerFrame::resuming_at(site.return_address), blocks: RefCell::default() }
    }

    /// Whether recipes that start there can be followed in any caller.
    pub(super) fn can_know(root: Root) -> bool {
        match root {
            Root::Register(number) => CallerFrame::has_register(number),
            Root::EntryValue => false,
            Root::Address(_) | Root::Frame => true,
        }
    }

    pub(super) fn follow(&self, recipe: &Recipe) -> Option<usize> {
        let start = match recipe.root {
            Root::Address(address) => address,
            Root::Register(number) => self.caller.as_ref()?.register(number)?,
            Root::Frame => self.caller.as_ref()?.canonical_address(),
            Root::EntryValue => return None,
        };
        recipe.steps.iter().try_fold(start, |word, &step| match step {
            Step::Add(amount) => Some(word.wrapping_add_signed(amount)),
            Step::Load => self.word_at(word),
        })
    }

    /// Any address will do, since a variable may have no value yet, or a stale one.
    pub(super) fn word_at(&self, address: usize) -> Option<usize> {
        if !host_process::arch::USER_ADDRESSES.contains(&address) || !address.is_multiple_of(size_of::<usize>()) {
            return None;
        }
        let offset = address % BLOCK;
        let mut blocks = self.blocks.borrow_mut();
        let block = blocks.entry(address - offset).or_insert_with_key(|&start| {
            let mut bytes = Box::new([0; BLOCK]);
            (host_process::read_own_memory(start, &mut *bytes) == Some(BLOCK)).then_some(bytes)
        });
        Some(usize::from_ne_bytes(*block.as_ref()?[offset..].first_chunk()?))
    }
}
