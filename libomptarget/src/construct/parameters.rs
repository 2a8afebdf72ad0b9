//! The values of a kernel's parameters, and the private copies that some of them point at.

use super::plan::{Address, Plan};
use crate::call::Call;
use crate::clause::{Clause, ClauseList, MapType};
use crate::device::FunctionPointers;
use crate::error::{Error, Result};
use liboffload::mapping::{Copier, SparseCopy};
use liboffload::{DevicePtr, HostRange, MemoryKind, Place, Queue};
use smallvec::SmallVec;

/// The device copies of the `firstprivate` items that do not fit in a word.
pub(super) struct PrivateCopies<'a> {
    call: &'a Call<'a>,
    queue: &'a Queue,
    copies: SmallVec<[(HostRange, DevicePtr); 4]>,
}

impl<'a> PrivateCopies<'a> {
    #[inline]
    pub(super) fn new(call: &'a Call<'a>, queue: &'a Queue) -> Self {
        Self { call, queue, copies: SmallVec::new() }
    }

    /// Fills in the parameters of a plan whose batch has been entered, and makes the copies that they need.
    #[inline]
    pub(super) fn collect_parameters(&mut self, plan: &mut Plan, clauses: &impl ClauseList) -> Result<()> {
        const PASSING: MapType = MapType::PARAMETER.union(MapType::BY_VALUE).union(MapType::PRIVATE);
        let functions = plan.function_pointers.as_deref();
        // Not an iterator, whose `next` would be too large to be inlined.
        for index in 0..clauses.len() {
            let clause = clauses.get(index);
            // The rare arms decode the clause again, so that the others decode only the fields that they use.
            let value = match clause.map_type & PASSING {
                MapType::PARAMETER => match plan.address_of(index, &clause) {
                    Address::Device(address) => address,
                    Address::Host(address) => functions.map_or(address, |known| known.translate_pointer(address)),
                },
                passing if passing.contains(MapType::PARAMETER | MapType::BY_VALUE) => {
                    functions.map_or(clause.base, |known| known.translate_value(clause.base, clauses.get(index).label))
                }
                passing if passing.contains(MapType::PARAMETER) => self.make_copy(&clauses.get(index), functions)?,
                _ => {
                    if clause.is_lambda_capture {
                        self.attach_in_copy(&clauses.get(index), clause.begin)?;
                    }
                    continue;
                }
            };
            plan.parameters.push(value);
        }
        Ok(())
    }

    /// Gives the parameter that points at the copy.
    #[inline(never)]
    fn make_copy(&mut self, clause: &Clause, functions: Option<&FunctionPointers>) -> Result<usize> {
        // With `ATTACH` the item is the pointer at the base, and the section only says what that points into.
        let is_pointer = clause.map_type.contains(MapType::ATTACH);
        let range = Clause { begin: if is_pointer { clause.base } else { clause.begin }, ..*clause }.range()?;
        let (label, listener) = (clause.label, self.call.listener());
        if range.start() == 0 && !range.is_empty() {
            return Err(Error::NullSection { label, size: clause.size });
        }
        let address = self.queue.allocate(range.len(), MemoryKind::Device, label, listener)?;
        self.copies.push((range, address));
        if clause.map_type.intersects(MapType::TO | MapType::ATTACH) {
            let (to, from) = (Place::Device(self.queue.device(), address), Place::Host(range.start()));
            // SAFETY: the source is the program's list item, and the destination was just allocated for it.
            unsafe {
                match functions {
                    Some(known) => {
                        known.copy(SparseCopy { to, from, bytes: range.len(), holes: &[], label }, self.queue, listener)
                    }
                    None => self.queue.copy(to, from, range.len(), label, listener),
                }
            }?;
        }
        if is_pointer {
            self.attach_in_copy(clause, clause.object())?;
        }
        Ok(address.rebase(range.start(), clause.base).0)
    }

    /// If the pointer at the clause's base has a private copy, gives that the device address for `value`.
    fn attach_in_copy(&self, clause: &Clause, value: usize) -> Result<()> {
        if let Some(pointer) = HostRange::new(clause.base, size_of::<usize>())
            && let Some((range, copy)) = self.copies.iter().rfind(|(range, _)| range.contains(pointer))
            && let Some(target) = self.call.lease().data().find(HostRange::at(clause.begin))
        {
            let (pointer, bytes) = (copy.rebase(range.start(), clause.base), target.translate(value).0.to_ne_bytes());
            // SAFETY: the pointer lies inside the private copy.
            unsafe { self.queue.write(pointer, &bytes, clause.label, self.call.listener()) }?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn release(&self) -> Result<()> {
        for &(_, address) in &self.copies {
            // SAFETY: only the kernel used the copy, and that is on this queue.
            unsafe { self.queue.release(address, self.call.listener()) }?;
        }
        Ok(())
    }
}
