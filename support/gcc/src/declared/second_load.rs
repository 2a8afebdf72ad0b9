//! Loads objects a second time, and binds them to each other.

use super::binary::{Binary, Role};
use super::helper_load::HelperLoad;
use super::obstacles::Obstacle;
use super::relocations::Relocation;
use frontend::loader::{self, Hold, patch};
use frontend::snapshot::Ranges;
use host_process::arch::USER_ADDRESSES;
use host_process::arch::code::RelocationKind;
use host_process::shared_object::{KeepOpen, LoadError, SharedObject, prepare_second_load};
use std::rc::Rc;
use std::sync::Arc;

const WORD: usize = size_of::<usize>();

/// A device's own load of an object.
pub(super) struct SecondLoad {
    /// From an address in the first load to the same place in this one.
    pub(super) distance: usize,
    pub(super) loaded: Loaded,
}

/// Dropping it unloads it.
pub(super) enum Loaded {
    Here(#[expect(dead_code, reason = "it is only kept")] SharedObject),
    InHelper(HelperLoad),
}

/// By the extents of the first loads.
#[derive(Clone, Default)]
pub(super) struct SecondLoads(pub(super) Ranges<Arc<SecondLoad>>);

impl SecondLoads {
    /// The same place in the second load of its object, or `address` itself if that has none.
    #[inline]
    pub(super) fn translate(&self, address: usize) -> usize {
        self.0.at(address).map_or(address, |(_, load)| address.wrapping_add(load.distance))
    }

    /// These, and one for each of the `binaries`.
    pub(super) fn with(&self, binaries: &[Rc<Binary>]) -> Result<Self, Obstacle> {
        let failure = |binary: &Binary, reason| Obstacle::Load(binary.object.path().display().to_string(), reason);
        let (mut all, mut holds) = (self.clone(), Vec::new());
        for binary in binaries {
            holds.push(Hold::on(binary.object.extent().start()));
            all.0.insert(binary.object.extent(), Arc::new(load(binary).map_err(|reason| failure(binary, reason))?));
        }
        for binary in binaries {
            all.bind(binary).map_err(|error| failure(binary, error.to_string()))?;
        }
        Ok(all)
    }

    /// Makes the second load use what the first does, or the second load of that. Left to the loader, a library would
    /// use the host's copy of its own variables.
    fn bind(&self, binary: &Binary) -> std::io::Result<()> {
        let mut words = Vec::new();
        for relocation in binary.relocations() {
            let (first, second) = (relocation.address, self.translate(relocation.address));
            let in_both = |offset| Some((second + offset, loader::read_word(first + offset)?));
            match relocation.kind {
                RelocationKind::None | RelocationKind::Relative => {}
                // A thread has one set of these, whichever load it runs.
                RelocationKind::ThreadLocal { words: count } => {
                    words.extend((0..count * WORD).step_by(WORD).filter_map(in_both))
                }
                RelocationKind::Symbol | RelocationKind::Lazy | RelocationKind::Resolved => {
                    // The loader knows versions of symbols, but does not search the libraries opened with the first load.
                    let found = || loader::read_word(second).filter(|&word| word >= USER_ADDRESSES.start);
                    let target = binary.stored_by(relocation).or_else(|| match binary.target_of(relocation) {
                        Some(target) if self.0.at(target).is_some() => Some(target),
                        target => found().or(target).or_else(|| loader::read_word(first)),
                    });
                    words.extend(target.map(|target| (second, self.translate(target))));
                }
                // The loader has copied the library's initial value, whose pointers lead to the host's variables.
                RelocationKind::Copy => {
                    let bytes = binary.symbol_at(first).map_or(0, |symbol| symbol.range.len());
                    // SAFETY: the variable is in the second load, which nothing uses yet.
                    let initial =
                        unsafe { frontend::abi::slice::<u8>(std::ptr::with_exposed_provenance(second), bytes) };
                    for (address, &word) in (second..).step_by(WORD).zip(initial.as_chunks().0) {
                        let word = usize::from_ne_bytes(word);
                        words.extend(self.0.at(word).map(|_| (address, self.translate(word))));
                    }
                }
            }
        }
        let object =
            loader::object_at(self.translate(binary.object.extent().start())).ok_or(std::io::ErrorKind::NotFound)?;
        // SAFETY: the loader has written to the same words, and nothing has the second load's address yet.
        unsafe { patch::relocate(&object, &words) }
    }
}

/// Fails with the reason if a second load would not be the first one's code, or could not be bound.
pub(super) fn check_loadable(binary: &Binary) -> Result<(), String> {
    // gcc 12 leaves the loader relative addresses to store among the constants, if the program has PTX.
    let can_be_bound = |relocation: &Relocation| match relocation.kind {
        RelocationKind::None => true,
        RelocationKind::Relative => binary.role(relocation.address) != Some(Role::Code),
        _ => binary.is_writable(relocation.address),
    };
    if !binary.relocations().iter().all(can_be_bound) {
        return Err("its code is not position-independent".to_owned());
    }
    if !binary.file.is_source_of(&binary.object) {
        return Err("its file has been replaced".to_owned());
    }
    Ok(())
}

fn load(binary: &Binary) -> Result<SecondLoad, String> {
    let edits = prepare_second_load(&binary.file)?;
    check_loadable(binary)?;
    // SAFETY: it has no constructors or destructors, and is kept for as long as the first load is there.
    match unsafe { SharedObject::load_edited(&binary.file, &edits, KeepOpen::IfCheap) } {
        Ok(loaded) => {
            Ok(SecondLoad { distance: loaded.base().wrapping_sub(binary.object.bias()), loaded: Loaded::Here(loaded) })
        }
        Err(LoadError::Damaged(reason) | LoadError::Refused(reason)) => Err(reason),
    }
}
