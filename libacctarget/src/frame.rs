//! A kernel's arguments.

use crate::call::{Call, Target};
use crate::clause::{Clause, Kind, Motion};
use crate::compute::Kernel;
use crate::error::Result;
use crate::plan::{Argument, Plan};
use crate::pointers::ReturnedPointers;
use crate::scalars::{Flow, Scalars};
use liboffload::mapping::{Item, Presence, Transfer};
use liboffload::{DevicePtr, Label, Listener, Place};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Chunk(#[expect(dead_code, reason = "it is reached through pointers")] [MaybeUninit<u8>; 64]);

/// A kernel's arguments, and the private copies that some of them point at.
#[derive(Default)]
pub(crate) struct Frame {
    words: Vec<usize>,
    storage: Vec<Chunk>,
    scalars: Scalars,
    pointers: ReturnedPointers,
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
        self.fill_at(call, target, plan, clauses, start, 0);
        Ok(())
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
        self.fill_at(call, target, plan, clauses, start, block.0.wrapping_sub(start));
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

    /// Fetches the pointers that a GPU's kernel gives back, from the frame's copy at `block`.
    ///
    /// # Safety
    /// `block` must be what the frame was filled for.
    pub(crate) unsafe fn return_pointers(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        block: DevicePtr,
    ) -> Result<()> {
        if self.pointers.is_empty() || call.is_async() {
            return Ok(());
        }
        let (queue, bytes) = (target.queue, size_of_val(&*self.storage));
        let (host, device) =
            (Place::Host(self.storage.as_mut_ptr().expose_provenance()), Place::Device(queue.device(), block));
        // SAFETY: the block is as large as the storage, and the host is still in the construct.
        unsafe {
            queue.copy(host, device, bytes, Label::NONE, Listener::NONE)?;
            queue.synchronize(target.listener)?;
            self.pointers.write_back();
        }
        Ok(())
    }

    /// Private copies start at `free`, and the kernel sees each `shift` bytes further on.
    #[inline]
    fn fill_at(
        &mut self,
        call: &Call<'_>,
        target: Target<'_>,
        plan: &Plan,
        clauses: &[Clause],
        free: usize,
        shift: usize,
    ) {
        let translate = |item, host| plan.batch.translate(item, host).map(|address| address.0);
        let is_present = |item| plan.batch.presence(item) != Presence::Absent;
        let mut copies = Copies { free, shift, last: (0..0, 0) };
        self.words.clear();
        self.pointers.clear();
        for (clause, &argument) in clauses.iter().zip(&plan.arguments) {
            self.words.push(match argument {
                _ if clause.address == 0 => 0,
                Argument::Unchanged => clause.address,
                Argument::Mapped(item) => translate(item, clause.address).unwrap_or(clause.address),
                Argument::MappedOrCopied(item) | Argument::MappedOrPointer(item, _) if is_present(item) => {
                    translate(item, clause.address).unwrap_or(0)
                }
                Argument::MappedOrCopied(_) | Argument::Copied => {
                    let copy = copies.reserve(clause, clause.size);
                    match clause.kind {
                        Kind::Data(motion) if call.is_queued_on_cpu() => {
                            let flow = if motion == Motion::BOTH { Flow::InAndOut } else { Flow::In };
                            self.scalars.add(clause.address, copy, clause.size, flow);
                        }
                        _ => copies.fill_last(),
                    }
                    copies.seen(copy)
                }
                Argument::Pointer(item) | Argument::MappedOrPointer(_, item) => {
                    let (copy, value) = copies.pointer(clause, |host| translate(item, host));
                    if matches!(clause.kind, Kind::Data(motion) if motion.download != Transfer::Never)
                        && clause.size == size_of::<usize>()
                    {
                        self.pointers.add(clause.address, copy, value);
                    }
                    copies.seen(copy)
                }
            });
        }
        if !self.pointers.is_empty() {
            self.expect_pointers(call, target, plan);
        }
        // SAFETY: the clauses have those bytes, and `reserve` has made room for them.
        unsafe { self.scalars.capture() };
    }

    #[inline(never)]
    fn expect_pointers(&mut self, call: &Call<'_>, target: Target<'_>, plan: &Plan) {
        if call.is_async() {
            return self.pointers.only_warn(call.context.site);
        }
        let window = |(index, item): (usize, &Item)| match item.range {
            range if range.is_empty() => target.lease.data().find(range).map(|found| (found.range, found.address)),
            range => Some((range, plan.batch.translate(index, range.start())?)),
        };
        self.pointers.translate_by(plan.batch.items().iter().enumerate().filter_map(window));
    }

    /// Runs a kernel that uses the frame where it is.
    ///
    /// # Safety
    /// The kernel must be the one that the frame was filled for.
    #[inline]
    pub(crate) unsafe fn run(&mut self, kernel: Kernel) {
        // SAFETY: the copies are the frame's own, and the host's variables are valid as OpenACC requires.
        unsafe {
            self.scalars.around(|| kernel(self.words.as_ptr()));
            if !self.pointers.is_empty() {
                self.pointers.write_back();
            }
        }
    }

    /// Makes room, and gives its address.
    #[inline]
    fn reserve(&mut self, bytes: usize) -> usize {
        self.storage.resize(bytes.div_ceil(size_of::<Chunk>()), Chunk([MaybeUninit::new(0); _]));
        self.storage.as_mut_ptr().expose_provenance()
    }
}

/// Hands out a frame's storage, which has room for every clause.
struct Copies {
    free: usize,
    /// How much further on the kernel sees each copy.
    shift: usize,
    /// The host's bytes and the address of the last copy. The next pointer may lie in it, as a descriptor's does, or point
    /// at it, as that of a dummy argument does.
    last: (Range<usize>, usize),
}

impl Copies {
    #[inline]
    fn seen(&self, copy: usize) -> usize {
        copy.wrapping_add(self.shift)
    }

    #[inline]
    fn reserve(&mut self, clause: &Clause, bytes: usize) -> usize {
        let alignment = clause.alignment.max(align_of::<usize>());
        let start = self.seen(self.free).next_multiple_of(alignment).wrapping_sub(self.shift);
        (self.free, self.last) = (start + bytes, (clause.address..clause.address + bytes, start));
        start
    }

    #[inline]
    fn fill_last(&self) {
        let (host, copy) =
            (ptr::with_exposed_provenance(self.last.0.start), ptr::with_exposed_provenance_mut(self.last.1));
        // SAFETY: the clause has that many bytes, and there is room for them.
        unsafe { ptr::copy_nonoverlapping::<u8>(host, copy, self.last.0.len()) };
    }

    /// Where the last copy has the byte at `host`.
    #[inline]
    fn in_last(&self, host: usize) -> Option<usize> {
        self.last.0.contains(&host).then(|| self.last.1 + (host - self.last.0.start))
    }

    /// Gives the address of a pointer's copy, and its value there.
    #[inline]
    fn pointer(&mut self, clause: &Clause, translate: impl FnOnce(usize) -> Option<usize>) -> (usize, usize) {
        let (host, _) = clause.pointee();
        // Only a clause that is nothing but a pointer belongs with the one before it.
        let in_last = |address| self.in_last(address).filter(|_| clause.is_pointer());
        let value = in_last(host).map(|copy| self.seen(copy)).or_else(|| translate(host)).unwrap_or(host);
        let copy = in_last(clause.address + size_of::<usize>() - 1).and(in_last(clause.address)).unwrap_or_else(|| {
            let copy = self.reserve(clause, holder_bytes(clause));
            self.fill_last();
            copy
        });
        // SAFETY: that is the address of a pointer inside a private copy.
        unsafe { ptr::with_exposed_provenance_mut::<usize>(copy).write_unaligned(value) };
        (copy, value)
    }
}

/// The size of a pointer, or of the object that starts with it.
#[inline]
fn holder_bytes(clause: &Clause) -> usize {
    if clause.is_pointer() { size_of::<usize>() } else { clause.size }
}

/// Enough for every private copy that may be needed.
#[inline]
fn private_bytes(plan: &Plan, clauses: &[Clause]) -> Result<usize> {
    let mut bytes = 0;
    for (clause, argument) in clauses.iter().zip(&plan.arguments) {
        bytes += match argument {
            Argument::Unchanged | Argument::Mapped(_) => continue,
            Argument::MappedOrCopied(_) | Argument::Copied => clause.range()?.len(),
            Argument::Pointer(_) | Argument::MappedOrPointer(..) => holder_bytes(clause),
        } + clause.alignment.max(align_of::<usize>());
    }
    Ok(bytes)
}
