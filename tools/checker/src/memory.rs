//! All blocks of device memory, and the checks of copies and releases, which need no look into a kernel.

use crate::block::{Block, BlockInfo, WORD};
use crate::budget::History;
use crate::caller::Origin;
use crate::finding::{Kind, Problem, Severity, Upload};
use crate::range_set::RangeSet;
use liboffload::{DeviceId, DevicePtr, Place};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

/// How many released blocks are remembered, to name them.
const REMEMBERED: usize = 4096;
/// An address further than this before a block is not taken for the start of its array.
const LONGEST_SKIP: usize = 1 << 30;

#[derive(Default)]
pub(crate) struct DeviceMemory {
    /// By address, which no two devices that it follows have in common.
    pub(crate) blocks: BTreeMap<usize, Block>,
    /// With the construct that released each, the latest first.
    pub(crate) released: VecDeque<(BlockInfo, Arc<Origin>)>,
    /// The pages that have, or had, declared variables. Whatever else is on them is a kernel's to use.
    pub(crate) variable_pages: FxHashMap<DeviceId, RangeSet>,
    pub(crate) history: History,
    pub(crate) host: crate::host::HostSide,
    unwatched_kernels: u64,
}

/// The blocks that have any of these addresses, from the last to the first.
pub(crate) fn overlapping(blocks: &BTreeMap<usize, Block>, addresses: Range<usize>) -> impl Iterator<Item = &Block> {
    let before = blocks.range(..addresses.end).rev().map(|(_, block)| block);
    before.take_while(move |block| block.info.addresses.end > addresses.start)
}

impl DeviceMemory {
    pub(crate) fn add(&mut self, mut block: Block) {
        let Range { start, end } = block.info.addresses;
        // A device that is shut down frees its memory unannounced.
        while let Some((&other, _)) =
            self.blocks.range(..end).next_back().filter(|(_, old)| old.info.addresses.end > start)
        {
            self.blocks.remove(&other);
        }
        block.copied_after = self.unwatched_kernels;
        self.blocks.insert(start, block);
    }

    pub(crate) fn note_unwatched_kernel(&mut self) {
        self.unwatched_kernels += 1;
    }

    fn find(&mut self, address: usize, bytes: usize) -> Option<(&mut Block, Range<usize>)> {
        let block = self.blocks.range_mut(..=address).next_back()?.1;
        let range = block.offsets(address..address.saturating_add(bytes));
        (!range.is_empty()).then_some((block, range))
    }

    /// The blocks that have bytes on these pages, from the last to the first.
    pub(crate) fn on_pages(&self, pages: Range<usize>) -> impl Iterator<Item = &Block> {
        overlapping(&self.blocks, pages)
    }

    /// The program has got this address, which for a section that starts late in its array is before the block. Gives
    /// that block's address, and those of the blocks that its pointers newly lead to.
    pub(crate) fn hand_out(&mut self, address: usize) -> Vec<usize> {
        let next = || self.blocks.range(address..).next().filter(|&(start, _)| start - address < LONGEST_SKIP);
        let holder = self.blocks.range(..=address).next_back().filter(|(_, block)| address < block.info.addresses.end);
        let mut reached = Vec::from_iter(holder.or_else(next).map(|(&start, _)| start));
        let mut starts = reached.clone();
        while let Some(address) = reached.pop() {
            if let Some((block, _)) = self.find(address, 1)
                && !std::mem::replace(&mut block.is_handed_out, true)
            {
                let attached = block.pointers.within(block.all()).flat_map(|run| block.on_device(run).as_chunks().0);
                reached.extend(attached.map(|pointer| usize::from_ne_bytes(*pointer)));
                starts.push(block.info.addresses.start);
            }
        }
        starts.dedup();
        starts
    }

    /// Renames a block that is called after a struct, though it only spans some members. A clause for the whole struct
    /// would extend the mapping.
    pub(crate) fn name_spans(&mut self, parts: &[(Range<usize>, String)]) {
        let mut members = BTreeMap::<usize, Vec<_>>::new();
        for (addresses, name) in parts {
            if let Some((block, _)) = self.find(addresses.start, 1)
                && let Some(rest) = block.info.name.as_ref().and_then(|whole| name.strip_prefix(whole))
                && (rest.starts_with('.') || rest.starts_with("->"))
            {
                members.entry(block.info.addresses.start).or_default().push((addresses, name.as_str()));
            }
        }
        for (start, members) in members {
            if let Some(Block { info, .. }) = self.blocks.get_mut(&start)
                && members.iter().any(|(addresses, _)| addresses.start == start)
                && members.iter().any(|(addresses, _)| addresses.end == info.addresses.end)
            {
                info.name = Some(Vec::from_iter(members.iter().map(|&(_, name)| name)).join(", "));
            }
        }
    }

    pub(crate) fn name_parts(&mut self, parts: &[(DevicePtr, String)]) {
        let (mut names, mut seen) = (BTreeMap::<usize, Vec<&str>>::new(), FxHashSet::default());
        for (address, name) in parts {
            if let Some((block, _)) = self.find(address.0, 1).filter(|(block, _)| block.info.name.is_none())
                && seen.insert((block.info.addresses.start, name))
            {
                names.entry(block.info.addresses.start).or_default().push(name);
            }
        }
        for (start, names) in names {
            self.blocks.entry(start).and_modify(|block| block.info.name = Some(names.join(", ")));
        }
    }

    /// The bytes that a copy makes the same on a device and on the host, if it is between a mapping's two sides.
    fn mirrored(&mut self, to: Place, from: Place, bytes: usize) -> Option<(&mut Block, Range<usize>)> {
        let ((Place::Host(host), Place::Device(device, address)) | (Place::Device(device, address), Place::Host(host))) =
            (to, from)
        else {
            return None;
        };
        self.find(address.0, bytes).filter(|(block, range)| {
            (block.info.device, block.info.host) == (device, Some(host.wrapping_sub(range.start)))
        })
    }

    pub(crate) fn overwrite(&mut self, address: usize, bytes: usize) {
        if let Some((block, range)) = self.find(address, bytes) {
            block.unwritten.remove(range.clone());
            block.copied.remove(range);
        }
    }

    pub(crate) fn before_copy(&mut self, to: Place, from: Place, bytes: usize) -> Vec<Problem> {
        let (kernels, mut problems) = (self.unwatched_kernels, Vec::new());
        match (self.mirrored(to, from, bytes), to, from) {
            (Some((block, range)), Place::Host(_), _) => {
                problems.extend(overwritten(block, range.clone(), kernels));
                problems.extend(unwritten_download(block, range.clone()));
                block.copied.remove(range);
            }
            (None, Place::Device(_, address), Place::Host(_)) if bytes == size_of::<usize>() => {
                if let Some((block, range)) = self.find(address.0, bytes) {
                    block.pointers.insert(range);
                }
            }
            // The results go elsewhere, and so are not lost.
            (None, _, Place::Device(_, address)) => {
                if let Some((block, range)) = self.find(address.0, bytes) {
                    block.copied.remove(range);
                }
            }
            _ => {}
        }
        if let Place::Device(_, address) = to {
            self.overwrite(address.0, bytes);
        }
        problems
    }

    pub(crate) fn after_copy(&mut self, to: Place, from: Place, bytes: usize) {
        let kernels = self.unwatched_kernels;
        if let Some((block, range)) = self.mirrored(to, from, bytes) {
            if range == block.all() {
                (block.writer, block.copied_after) = (None, kernels);
            }
            block.take_snapshot(range);
        }
    }

    pub(crate) fn release(&mut self, address: usize, origin: Arc<Origin>) -> Vec<Problem> {
        let Some(block) = self.blocks.remove(&address) else { return Vec::new() };
        let writer = match &block.writer {
            Some(writer) => Some(format!("the kernel at {}", writer.site)),
            None => (!block.is_watched() && block.copied_after < self.unwatched_kernels).then(|| "a kernel".to_owned()),
        };
        let problem = writer.filter(|_| !block.is_handed_out).and_then(|writer| {
            let offset = block.first_change(block.on_device(block.all()), block.all())?;
            let text = format!("{} is released without a download, though {writer} changed byte {offset}", block.info);
            Some(block.info.problem(Kind::DiscardedResults, Severity::Warning, text))
        });
        self.released.truncate(REMEMBERED - 1);
        self.released.push_front((block.info, origin));
        Vec::from_iter(problem)
    }

    /// Forgets the mappings, and gives a problem for each, at the construct that made it.
    pub(crate) fn take_mapped(&mut self) -> Vec<(Arc<Origin>, Problem)> {
        let left = |(_, Block { info, .. }): (usize, Block)| {
            let problem = info.problem(Kind::LeftMapped, Severity::Warning, format!("{info} is still mapped at exit"));
            (info.origin, problem)
        };
        self.blocks.extract_if(.., |_, block| block.info.host.is_some() && !block.is_declared()).map(left).collect()
    }
}

/// It is certain only if the device has nothing new to bring. A watched kernel's write takes the bytes that the host
/// had changed before out of the snapshot, but an unwatched one may have written the old value again.
fn overwritten(block: &Block, range: Range<usize>, unwatched_kernels: u64) -> Option<Problem> {
    let (host, mut from, mut both_changed) = (block.on_host()?, range.start, None);
    let is_sure = block.is_watched() || block.copied_after == unwatched_kernels;
    while let Some(offset) = block.first_change(host, from..range.end) {
        let start = (block.info.addresses.start + offset) / WORD * WORD;
        let word = block.offsets(start..start + WORD);
        from = word.end;
        if is_sure && block.is_unchanged_on_device(word.clone()) {
            let text = format!("the download of {} undoes the host's change to byte {offset}", block.info);
            return Some(block.host_change(block.info.problem(Kind::OverwrittenHostData, Severity::Error, text)));
        }
        if both_changed.is_none() && !block.is_handed_out && host[word.clone()] != *block.on_device(word) {
            both_changed = Some(offset);
        }
        if both_changed.is_some() && !is_sure {
            break;
        }
    }
    let text = format!(
        "the download of {} replaces byte {}, which the host has changed since the last copy, as a kernel may have",
        block.info, both_changed?
    );
    let upload = if block.info.len() > WORD { Upload::Part } else { Upload::Whole };
    Some(Problem { upload, ..block.info.problem(Kind::OverwrittenHostData, Severity::Warning, text) })
}

fn unwritten_download(block: &mut Block, range: Range<usize>) -> Option<Problem> {
    // Less than a word is most likely a struct's padding.
    let offset =
        if block.info.len() < WORD { block.first_unwritten::<4>(range) } else { block.first_unwritten::<WORD>(range) }?;
    let text = format!("the download of {} brings byte {offset}, which nothing on the device wrote", block.info);
    Some(block.info.problem(Kind::UnwrittenDownload, Severity::Warning, text))
}
