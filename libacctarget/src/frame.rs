//! A kernel's arguments.

use crate::call::{Call, Target};
use crate::clause::{Clause, Kind, Motion};
use crate::error::Result;
use crate::plan::{self, Argument, Plan};
use crate::scalars::{Flow, Scalars};
use liboffload::DevicePtr;
use liboffload::mapping::Presence;
use std::mem::MaybeUninit;
use std::ptr;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Chunk(#[expect(dead_code, reason = "it is reached through pointers")] [MaybeUninit<u8>; 64]);

/// A kernel's arguments, and the private copies that some of them point at.
#[derive(Default)]
pub(crate) struct Frame {
    pub(crate) words: Vec<usize>,
    storage: Vec<Chunk>,
    pub(crate) scalars: Scalars,
}

/// A frame's private copies, as they were before a kernel could change them.
pub(crate) struct Snapshot(Vec<Chunk>);

impl Frame {
    pub(crate) fn private_capacity(&self) -> usize {
        self.storage.capacity() * size_of::<Chunk>()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot(self.storage.clone())
    }

    /// The copies stay where they are, since the words point at them.
    pub(crate) fn restore(&mut self, snapshot: &Snapshot) {
        self.storage.copy_from_slice(&snapshot.0);
    }

    /// For a kernel that uses the frame where it is.
    #[inline]
    pub(crate) fn fill(&mut self, call: &Call<'_>, target: Target<'_>, plan: &Plan, clauses: &[Clause]) -> Result<()> {
        if plan.has_only_arrays {
            let translate = |(item, &Clause { address, .. })| {
                plan.batch.translate(item, address).map_or(address, |on_device| on_device.0)
            };
            self.words.clear();
            self.words.extend(clauses.iter().enumerate().map(translate));
            return Ok(());
        }
        let start = self.reserve(private_bytes(plan, clauses)?);
        self.fill_at(call, target, plan, clauses, start, 0)
    }

    /// How much memory the frame needs on a GPU.
    pub(crate) fn device_bytes(plan: &Plan, clauses: &[Clause]) -> Result<usize> {
        let bytes =
            private_bytes(plan, clauses)?.next_multiple_of(size_of::<usize>()) + clauses.len() * size_of::<usize>();
        Ok(bytes.next_multiple_of(size_of::<Chunk>()))
    }

    /// For a kernel that uses a copy of the frame at `block`. Gives the bytes to put there, and where the words will be.
    pub(crate) fn fill_for_device(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        plan: &Plan,
        clauses: &[Clause],
        block: DevicePtr,
    ) -> Result<(&[u8], DevicePtr)> {
        let bytes = Self::device_bytes(plan, clauses)?;
        let start = self.reserve(bytes);
        self.fill_at(call, target, plan, clauses, start, block.0.wrapping_sub(start))?;
        let words = bytes - size_of_val(&*self.words);
        // SAFETY: the storage has that many bytes, of which the private copies leave the last to the words.
        unsafe {
            ptr::copy_nonoverlapping(
                self.words.as_ptr(),
                ptr::with_exposed_provenance_mut(start + words),
                self.words.len(),
            );
            Ok((std::slice::from_raw_parts(ptr::with_exposed_provenance(start), bytes), block.offset(words)))
        }
    }

    /// Private copies start at `free`, and the kernel sees each `shift` bytes further on.
    #[inline]
    fn fill_at(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        plan: &Plan,
        clauses: &[Clause],
        mut free: usize,
        shift: usize,
    ) -> Result<()> {
        let translate = |item, host| plan.batch.translate(item, host).map(|address| address.0);
        let seen = |private: usize| private.wrapping_add(shift);
        // The last private copy. The next pointer may lie in it, as a descriptor's does, or point at it, as that of a
        // dummy argument does.
        let mut last = (0..0, 0);
        self.words.clear();
        for (clause, &argument) in clauses.iter().zip(&plan.arguments) {
            // Most arguments are mapped, and need none of what follows.
            if let Argument::Mapped(item) = argument {
                self.words
                    .push(translate(item, clause.address).filter(|_| clause.address != 0).unwrap_or(clause.address));
                continue;
            }
            let mut copy = |bytes: usize| {
                let start = seen(free).next_multiple_of(clause.alignment.max(align_of::<usize>())).wrapping_sub(shift);
                free = start + bytes;
                // SAFETY: the clause has that many bytes, and `reserve` has made room for them.
                unsafe {
                    ptr::copy_nonoverlapping::<u8>(
                        ptr::with_exposed_provenance(clause.address),
                        ptr::with_exposed_provenance_mut(start),
                        bytes,
                    )
                };
                start
            };
            // SAFETY: the address is always that of a pointer inside a private copy.
            let set_pointer =
                |address, value| unsafe { ptr::with_exposed_provenance_mut::<usize>(address).write_unaligned(value) };
            self.words.push(match argument {
                Argument::Unchanged | Argument::Mapped(_) => clause.address,
                _ if clause.address == 0 => 0,
                Argument::MappedOrCopied(item) if plan.batch.presence(item) != Presence::Absent => {
                    translate(item, clause.address).unwrap_or(0)
                }
                Argument::MappedOrCopied(_) | Argument::Copied => {
                    last = (clause.address..clause.address + clause.size, copy(clause.size));
                    match (clause.kind, plan::translated_pointer(target, clause)?) {
                        (Kind::Data(_) | Kind::Private, Some(value)) => set_pointer(last.1, value),
                        (Kind::Data(motion), None) if call.is_queued_on_cpu() => {
                            let flow = if motion == Motion::BOTH { Flow::InAndOut } else { Flow::In };
                            self.scalars.add(clause.address, last.1, clause.size, flow);
                        }
                        _ => {}
                    }
                    seen(last.1)
                }
                Argument::Pointer(item) => {
                    let (value, _) = clause.pointee();
                    let in_last = |host: usize| last.0.contains(&host).then(|| last.1 + (host - last.0.start));
                    let on_device = in_last(value).map(seen).or_else(|| translate(item, value));
                    let is_inside = last.0.contains(&(clause.address + size_of::<usize>() - 1));
                    let cell = match in_last(clause.address).filter(|_| is_inside) {
                        Some(cell) => cell,
                        None => {
                            last = (clause.address..clause.address + size_of::<usize>(), copy(size_of::<usize>()));
                            last.1
                        }
                    };
                    on_device.inspect(|&value| set_pointer(cell, value));
                    seen(cell)
                }
            });
        }
        Ok(())
    }

    /// Makes room, and gives its address.
    #[inline]
    fn reserve(&mut self, bytes: usize) -> usize {
        self.storage.resize(bytes.div_ceil(size_of::<Chunk>()), Chunk([MaybeUninit::new(0); _]));
        self.storage.as_mut_ptr().expose_provenance()
    }
}

/// Enough for every private copy that may be needed.
#[inline]
fn private_bytes(plan: &Plan, clauses: &[Clause]) -> Result<usize> {
    let mut bytes = 0;
    for (clause, argument) in clauses.iter().zip(&plan.arguments) {
        bytes += match argument {
            Argument::Unchanged | Argument::Mapped(_) => continue,
            Argument::MappedOrCopied(_) | Argument::Copied => clause.range()?.len(),
            Argument::Pointer(_) => size_of::<usize>(),
        } + clause.alignment.max(align_of::<usize>());
    }
    Ok(bytes)
}
