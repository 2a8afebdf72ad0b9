//! Finds the variable behind an access outside device memory. The access is certainly wrong, but the variable is only
//! the likeliest one.

use crate::block::{BlockInfo, WORD};
use crate::finding::{Kind, Problem, Severity};
use crate::memory::DeviceMemory;
use frontend::plugin::Pointer;
use liboffload::DeviceId;
use liboffload::isolated::{Access, Effect};

/// An address further than this from a pointer or a block is taken to have nothing to do with it.
const REACH: usize = 16 << 30;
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

impl IllegalAccess<'_> {
    /// `touched` has the addresses of the blocks that the kernel has used.
    pub(crate) fn explain(&self, touched: impl Iterator<Item = usize>) -> Problem {
        let (address, verb) = (self.access.address.max(self.access.fault), verb(self.access));
        let (verb, address) =
            if self.access.fault == self.access.instruction { ("calls", self.access.fault) } else { (verb, address) };
        if address < NULL_REACH {
            let name = self.pointers.iter().find(|pointer| pointer.value == 0).and_then(|pointer| pointer.name.clone());
            return Problem::error(Kind::IllegalAddress, name, format!("the kernel {verb} through a null pointer"));
        }
        self.near_a_block(address, verb).or_else(|| self.on_host(address, verb, touched)).unwrap_or_else(|| {
            let text = format!("the kernel {verb} address {address:#x}, which is not in the device's memory");
            Problem::error(Kind::IllegalAddress, None, text)
        })
    }

    fn near_a_block(&self, address: usize, verb: &str) -> Option<Problem> {
        let DeviceMemory { blocks, released, .. } = self.memory;
        // A section that starts far into its array can be nearer to another block than to the array's start.
        let skipped = self.pointers.iter().filter_map(|pointer| {
            let section = pointer.section.filter(|section| (pointer.value..section.0).contains(&address))?;
            blocks.range(..=section.0).next_back()
        });
        if let Some((_, block)) = skipped.min_by_key(|&(&start, _)| start) {
            return Some(block.info.outside(verb, address, Severity::Error));
        }
        let distance = |info: &BlockInfo| {
            info.addresses.start.saturating_sub(address).max(address.saturating_sub(info.addresses.end))
        };
        let live = blocks.values().map(|block| (&block.info, None));
        let all = live.chain(released.iter().map(|(info, releaser)| (info, Some(releaser))));
        let isolated = all.filter(|(info, _)| info.device.kind() == self.device.kind() && distance(info) < REACH);
        // Only a hit counts for a released block, whose neighbour may well have been overrun.
        let (info, releaser) = isolated
            .filter(|(info, gone)| gone.is_none() || distance(info) == 0)
            .min_by_key(|(info, _)| distance(info))?;
        Some(match releaser {
            Some(releaser) => after_release(info, verb, &releaser.site),
            None if info.device == self.device => info.outside(verb, address, Severity::Error),
            None => {
                let text = format!("the kernel on device {} {verb} {info} on device {}", self.device, info.device);
                info.problem(Kind::IllegalAddress, Severity::Error, text)
            }
        })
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
            let state = target.map_or("its target is not mapped".to_owned(), |target| {
                format!("it is not attached to its target, {}", target.info)
            });
            let text = format!("the kernel {verb} host memory through the pointer at byte {offset} of {info}; {state}");
            return Some(info.problem(Kind::UnattachedPointer, Severity::Error, text));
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
