//! Finds the variable behind an access outside device memory. The access is certainly wrong, but the variable is only
//! the likeliest one.

use crate::block::{Block, BlockInfo, WORD};
use crate::finding::{Kind, Problem, Severity};
use crate::members::Member;
use crate::memory::DeviceMemory;
use frontend::plugin::Pointer;
use liboffload::DeviceId;
use liboffload::isolated::{Access, Effect};
use std::ops::Range;

/// An address further than this from a pointer or a block is taken to have nothing to do with it.
const REACH: usize = 16 << 30;
/// A block that the kernel is not known to use is named only if it is this many times nearer.
const MUCH_NEARER: usize = 64;
/// Nothing is ever mapped below this.
const NULL_REACH: usize = 64 << 10;
/// How much of each block is searched for a pointer.
const SEARCHED_BYTES: usize = 64 << 20;

pub(crate) struct IllegalAccess<'a> {
    pub(crate) memory: &'a DeviceMemory,
    pub(crate) device: DeviceId,
    pub(crate) pointers: &'a [Pointer],
    pub(crate) access: &'a Access,
}

pub(crate) fn verb(access: &Access) -> &'static str {
    if access.effect == Effect::Read { "reads" } else { "writes" }
}

impl<'a> IllegalAccess<'a> {
    /// `touched` has the addresses of the blocks that the kernel has used. Gives that of the block that it overran too.
    pub(crate) fn explain(&self, touched: impl Iterator<Item = usize>) -> (Option<usize>, Problem) {
        let touched = Vec::from_iter(touched);
        let (address, verb) = (self.access.address.max(self.access.fault), verb(self.access));
        let (verb, address) =
            if self.access.fault == self.access.instruction { ("calls", self.access.fault) } else { (verb, address) };
        if address < NULL_REACH {
            let name = self.pointers.iter().find(|pointer| pointer.value == 0).and_then(|pointer| pointer.name.clone());
            return (
                None,
                Problem::error(Kind::IllegalAddress, name, format!("the kernel {verb} through a null pointer")),
            );
        }
        if let Some(problem) = self.in_a_block(address, verb) {
            return (None, problem);
        }
        if let Some(info) = self.overrun_block(address, &touched) {
            return (Some(info.addresses.start), info.outside(verb, address, Severity::Error));
        }
        let problem = self.on_host(address, verb, touched.into_iter()).unwrap_or_else(|| {
            let text = format!("the kernel {verb} address {address:#x}, which is not in the device's memory");
            Problem::error(Kind::IllegalAddress, None, text)
        });
        (None, problem)
    }

    /// For an address in another device's block, or in one that has been released. Blocks lie so far apart that an
    /// overrun hardly ever hits one.
    fn in_a_block(&self, address: usize, verb: &str) -> Option<Problem> {
        let DeviceMemory { blocks, released, .. } = self.memory;
        let is_hit = |info: &BlockInfo| info.device.kind() == self.device.kind() && info.pages().contains(&address);
        let mut others = blocks.values().filter(|block| block.info.device != self.device && !block.is_declared());
        if let Some(Block { info, .. }) = others.find(|block| is_hit(&block.info)) {
            let text = format!("the kernel on device {} {verb} {info} on device {}", self.device, info.device);
            return Some(info.problem(Kind::IllegalAddress, Severity::Error, text));
        }
        released.iter().find(|(info, _)| is_hit(info)).map(|(info, releaser)| after_release(info, verb, &releaser.site))
    }

    /// The nearest block, of those that the kernel is known to use if one of them is near.
    fn overrun_block(&self, address: usize, touched: &[usize]) -> Option<&BlockInfo> {
        let blocks = &self.memory.blocks;
        let holder = |address: usize| {
            blocks
                .range(..=address)
                .next_back()
                .map(|(_, block)| block)
                .filter(|block| address <= block.info.addresses.end)
        };
        // An array starts at the kernel's pointer, which can be far before its section.
        let distance = |block: &Block, pointer: usize| {
            let Range { start, end } = block.info.addresses;
            let before = if pointer < start {
                address.abs_diff(pointer).min(address.abs_diff(start))
            } else {
                start.saturating_sub(address)
            };
            let is_skipped = (pointer..start).contains(&address);
            let distance = if address < start { before } else { address.saturating_sub(end) };
            let reach = if block.is_declared() { block.info.len().max(NULL_REACH) } else { REACH };
            (block.info.device == self.device && (distance < reach || is_skipped)).then_some(distance)
        };
        let nearest = |candidates: &mut dyn Iterator<Item = (&'a Block, usize)>| {
            let near = candidates.filter_map(|(block, pointer)| Some((distance(block, pointer)?, &block.info)));
            near.min_by_key(|&(distance, _)| distance)
        };
        let whole = |block: &'a Block| (block, block.info.addresses.start);
        let passed = self.pointers.iter().filter_map(|pointer| {
            Some((holder(pointer.section.map_or(pointer.value, |section| section.0))?, pointer.value))
        });
        let used = nearest(&mut passed.chain(touched.iter().filter_map(|start| blocks.get(start)).map(whole)));
        let any = nearest(&mut blocks.values().map(whole));
        // The kernel can reach other blocks too, through attached pointers.
        let is_much_nearer = |&(distance, _): &(usize, _)| used.is_none_or(|(other, _)| distance < other / MUCH_NEARER);
        Some(any.filter(is_much_nearer).or(used)?.1)
    }

    fn on_host(&self, address: usize, verb: &str, touched: impl Iterator<Item = usize>) -> Option<Problem> {
        let DeviceMemory { blocks, released, .. } = self.memory;
        let distance =
            |value: usize| address.checked_sub(value).filter(|&distance| distance < REACH && value >= NULL_REACH);
        let arguments = self.pointers.iter().filter(|pointer| pointer.section.is_none());
        let argument =
            arguments.filter_map(|pointer| Some((distance(pointer.value)?, pointer))).min_by_key(|found| found.0);
        let members = touched.filter_map(|start| blocks.get(&start)).flat_map(|block| {
            let first =
                (block.info.addresses.start.next_multiple_of(WORD) - block.info.addresses.start).min(block.info.len());
            let words = block.on_device(first..block.info.len().min(SEARCHED_BYTES)).as_chunks().0.iter().enumerate();
            words.filter_map(move |(index, word)| {
                Some((distance(usize::from_ne_bytes(*word))?, &block.info, first + index * WORD))
            })
        });
        let member = members.min_by_key(|found| found.0);

        if let Some((_, info, offset)) = member.filter(|member| argument.is_none_or(|argument| member.0 < argument.0)) {
            let target = blocks.values().find(|block| block.info.device == self.device && block.info.mirrors(address));
            let state = target.map_or("it is not attached, and its target is not mapped".to_owned(), |target| {
                format!("it is not attached to its target, {}", target.info)
            });
            let text = format!("the kernel {verb} host memory through the pointer at byte {offset} of {info}; {state}");
            let member = Some(Member { data_bytes: info.len(), offset });
            return Some(Problem { member, ..info.problem(Kind::UnattachedPointer, Severity::Error, text) });
        }
        let (offset, Pointer { name, .. }) = argument?;
        // The host may have put something else at the same address since.
        let is_same = |info: &BlockInfo| match (&info.name, name) {
            (Some(section), Some(name)) => section.split('[').next() == name.split('[').next(),
            _ => true,
        };
        let earlier =
            released.iter().find(|(info, _)| info.device == self.device && info.mirrors(address) && is_same(info));
        Some(earlier.map_or_else(
            || {
                let pointer = name.as_ref().map_or("a pointer".to_owned(), |name| format!("'{name}'"));
                let text = format!(
                    "the kernel {verb} byte {offset} of the host memory that {pointer} points to, which is not mapped"
                );
                Problem::error(Kind::UnmappedAccess, name.clone(), text)
            },
            |(info, releaser)| after_release(info, verb, &releaser.site),
        ))
    }
}

fn after_release(info: &BlockInfo, verb: &str, site: &str) -> Problem {
    info.problem(Kind::AfterRelease, Severity::Error, format!("the kernel {verb} {info}, which was released at {site}"))
}
