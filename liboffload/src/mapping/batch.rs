//! A construct's items, the last call's results for them, and reusable working memory.

use super::copier::Copier;
use super::item::{Attachment, Item};
use super::lookup::{Lookup, Presence};
use super::plan::Plan;
use crate::table::{EntryId, SharedPresentCache};
use crate::{DevicePtr, Overlap};
use std::sync::Arc;

/// The items and attachments of one construct. Reuse it, since it keeps its memory.
#[derive(Default)]
pub struct Batch {
    pub(super) items: Vec<Item>,
    pub(super) attachments: Vec<Attachment>,
    /// One for each item, after a call.
    pub(super) lookups: Vec<Lookup>,
    pub(super) last_call: LastCall,
    pub(super) plan: Plan,
    pub(super) cache: SharedPresentCache,
    /// If not, the cache is empty and need not be locked.
    pub(super) may_have_cached: bool,
    /// Set during a call of [`enter_briefly`](super::DataEnvironment::enter_briefly).
    pub(super) is_brief: bool,
    pub(super) pinned_until_exit: PinnedUntilExit,
}

/// The entries that `enter_briefly` has pinned until the exit, since no counter holds them.
#[derive(Default)]
pub(super) struct PinnedUntilExit {
    /// The id of their table.
    pub(super) table_id: u64,
    pub(super) entries: Vec<EntryId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LastCall {
    Enter,
    /// An `enter_briefly` that holds its ranges in the present cache alone.
    CachedEnter,
    #[default]
    Other,
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forgets the items and attachments.
    #[inline]
    pub fn clear(&mut self) {
        self.items.clear();
        self.attachments.clear();
        self.lookups.clear();
        self.plan.skipped.clear();
        self.forget_last_call();
    }

    #[inline]
    pub(super) fn forget_last_call(&mut self) {
        if std::mem::take(&mut self.last_call) == LastCall::CachedEnter {
            self.abandon_cached_hold();
        }
    }

    #[cold]
    fn abandon_cached_hold(&mut self) {
        self.end_cached_hold();
    }

    /// Adds an item, and returns its index.
    #[inline]
    pub fn push(&mut self, item: Item) -> usize {
        self.forget_last_call();
        self.items.push(item);
        self.items.len() - 1
    }

    /// Adds an attachment. Only `enter` acts on it.
    #[inline]
    pub fn attach(&mut self, attachment: Attachment) {
        self.attachments.push(attachment);
    }

    /// The items, in the order in which they were added.
    #[inline]
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The same, to change their policies before a call.
    #[inline]
    pub fn items_mut(&mut self) -> &mut [Item] {
        self.forget_last_call();
        &mut self.items
    }

    /// Keeps the item at `index` from being copied back. An exit still acts on what the entry before it found.
    pub fn cancel_download(&mut self, index: usize) {
        self.items[index].download = super::Transfer::Never;
    }

    /// Has `copier` make the downloads, and the uploads whose source is [lasting](super::Source::Lasting), until another
    /// is set.
    pub fn set_copier(&mut self, copier: Option<Arc<dyn Copier>>) {
        self.plan.copier = copier;
    }

    /// Whether there is nothing to do.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.attachments.is_empty()
    }

    /// What the last call found for the item at `index`.
    #[inline]
    pub fn presence(&self, index: usize) -> Presence {
        self.lookups.get(index).map_or(Presence::Absent, |lookup| lookup.presence)
    }

    /// The device address for `host`, by the host-to-device offset of the item at `index`. `None` if that is absent.
    #[inline]
    pub fn translate(&self, index: usize, host: usize) -> Option<DevicePtr> {
        self.lookups.get(index)?.translate(host)
    }

    /// The items that the last call left out under [`IfPartial::Skip`](super::IfPartial::Skip), by index.
    #[inline]
    pub fn skipped(&self) -> &[(usize, Overlap)] {
        &self.plan.skipped
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.forget_last_call();
    }
}
