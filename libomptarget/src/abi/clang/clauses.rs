//! The parallel arrays in which clang passes a construct's list items.

use super::error::AbiError;
use super::map_bits::{Bases, MapBits, RawItem};
use super::mapper::{self, Mapper};
use super::{flang, producer, strided};
use crate::clause::{Clause, ClauseList, Pointee};
use crate::error::{Error, Result};
use crate::runs::Runs;
use crate::site::Site;
use std::cell::Cell;
use std::ffi::c_char;
use std::hint::black_box;
use std::ptr;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Arrays {
    pub(super) bases: *const Cell<usize>,
    pub(super) begins: *const usize,
    pub(super) sizes: *const i64,
    pub(super) bits: *const MapBits,
    pub(super) names: *const *const c_char,
    pub(super) mappers: *const Option<Mapper>,
}

#[derive(Clone, Copy)]
pub(super) struct Clauses<'a> {
    /// Each has `len` items; only `names` and `mappers` may be null.
    arrays: &'a Arrays,
    len: usize,
    bases: Bases,
}

impl<'a> Clauses<'a> {
    /// # Safety
    /// The arrays must be as clang makes them for a construct that is running, with `count` items.
    #[inline]
    pub(super) unsafe fn new(count: i32, arrays: &'a Arrays, bases: Bases) -> Result<Self, AbiError> {
        let is_whole =
            || !(arrays.bases.is_null() || arrays.begins.is_null() || arrays.sizes.is_null() || arrays.bits.is_null());
        match usize::try_from(count) {
            Ok(0) => Ok(Self { arrays, len: 0, bases }),
            Ok(len) if is_whole() => {
                // SAFETY: the array has that many items.
                MapBits::check(unsafe { std::slice::from_raw_parts(arrays.bits, len) })?;
                Ok(Self { arrays, len, bases })
            }
            _ => Err(AbiError::BadClauseList(count)),
        }
    }

    /// Leaves out the last item, with which clang 23 keeps a place for the launch environment.
    #[inline]
    pub(super) fn without_environment(self) -> Result<Self, AbiError> {
        match self.len.checked_sub(1) {
            Some(len) if self.raw(len).0.bits == MapBits::ENVIRONMENT => Ok(Self { len, ..self }),
            _ => Err(AbiError::BadClauseList(self.len as i32)),
        }
    }

    /// The address of an item's place in the array of bases.
    pub(super) fn base_slot(&self, index: usize) -> usize {
        self.arrays.bases.wrapping_add(index).addr()
    }

    pub(super) fn set_base(&self, index: usize, address: usize) {
        assert!(index < self.len);
        // SAFETY: the array has this item.
        unsafe { &*self.arrays.bases.add(index) }.set(address);
    }

    #[inline]
    pub(super) fn raw(&self, index: usize) -> (RawItem, Option<Mapper>) {
        assert!(index < self.len);
        let Arrays { bases, begins, sizes, bits, names, mappers } = *self.arrays;
        // SAFETY: the arrays that are there have this item.
        unsafe {
            let item = RawItem {
                base: (*bases.add(index)).get(),
                begin: *begins.add(index),
                size: *sizes.add(index),
                bits: *bits.add(index),
                name: if names.is_null() { ptr::null() } else { *names.add(index) },
            };
            (item, if mappers.is_null() { None } else { *mappers.add(index) })
        }
    }
}

// SAFETY: the caller of `new` vouched for the items.
unsafe impl ClauseList for Clauses<'_> {
    #[inline]
    fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Clause {
        let (item, mapper) = self.raw(index);
        // SAFETY: the caller of `new` vouched for the item.
        unsafe {
            // `black_box` keeps the compiler from having every item pass through the memory that `amend` returns in.
            let item = if flang::may_need_amending(&item) { *black_box(&flang::amend(*self, index)) } else { item };
            Clause { has_mapper: mapper.is_some(), ..item.decode(self.bases) }
        }
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = Clause> {
        (0..self.len).map(|index| self.get(index))
    }

    /// The program reads it from the array of bases.
    fn return_device_address(&self, index: usize, address: usize) {
        // SAFETY: the caller of `new` vouched for the item.
        if !unsafe { flang::return_descriptor(*self, index, address) } {
            self.set_base(index, address);
        }
    }

    fn pointee(&self, index: usize) -> Option<Pointee> {
        // SAFETY: as above.
        unsafe { flang::pointee(*self, index) }
    }

    unsafe fn run_mapper(&self, index: usize, section: &Clause, visit: &mut dyn FnMut(&mut Clause)) {
        let (whole, mapper) = self.raw(index);
        let bits = whole.bits.with_map_type(section.map_type);
        let item = RawItem { begin: section.begin, size: section.size, bits, ..whole };
        // SAFETY: the mapper came with the item, and the caller vouches that the section is part of that.
        unsafe { mapper::run(mapper.expect("the item has a mapper"), item, self.bases, visit) };
    }

    fn strided_runs(&self, index: usize, site: Site, warn: impl Fn(Error)) -> Result<Runs<1>> {
        let generation = producer::generation_at(site.return_address)?;
        // SAFETY: the list is from a clang of that generation.
        Ok(unsafe { strided::runs(self, index, generation, |problem| warn(problem.into())) }?)
    }
}
