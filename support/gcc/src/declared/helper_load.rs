//! Loads objects in the helper process of an isolated device, and binds them as they are bound here.
//!
//! The helper gets only the objects that kernels get to, and the languages' own libraries. So a library such as MPI's
//! is not loaded there, and its constructors do not run.

use super::binaries::{Binaries, Owner};
use super::binary::{Binary, Role};
use super::isolation::load_failure;
use super::obstacles::Obstacle;
use super::second_load::{Loaded, SecondLoad, SecondLoads, check_loadable};
use frontend::loader::{self, Scope, patch};
use frontend::lock;
use frontend::snapshot::Ranges;
use frontend::sync::Mutex;
use host_process::arch::code::RelocationKind;
use host_process::shared_object::prepare_unbound_load;
use liboffload::{Image, Kernel, Lease, Listener};
use rustc_hash::FxHashMap;
use std::ffi::CString;
use std::rc::Rc;
use std::sync::Arc;

const WORD: usize = size_of::<usize>();

/// How many pairs of address and value one call to the helper takes.
const PAIRS_PER_CALL: usize = 4000;

/// An object in the helper.
pub(super) struct HelperLoad {
    _image: Image,
    /// What the core launches for each of its kernels, by the address of that in this process.
    pub(super) adapters: Mutex<FxHashMap<usize, Kernel>>,
}

impl SecondLoads {
    /// These, and one in the helper for each of `objects` that has none.
    pub(super) fn with_in_helper(
        &self,
        objects: &[Rc<Binary>],
        binaries: &Binaries,
        lease: &Lease,
    ) -> Result<Self, Obstacle> {
        let mut all = self.clone();
        let is_new = |binary: &Binary| self.0.at(binary.object.extent().start()).is_none();
        for binary in objects.iter().filter(|binary| is_new(binary)) {
            let loaded = load(binary, lease).map_err(|reason| load_failure(binary, reason))?;
            all.0.insert(binary.object.extent(), Arc::new(loaded));
        }
        let mut binder = Binder { loads: &all, binaries, lease, libraries: Ranges::default() };
        for binary in objects {
            let mut words = binder.words_for(binary);
            // An earlier load may call one of the new ones. Its variables have values of their own by now.
            let is_new_slot = |address| {
                let target = binary.relocation_at(address).and_then(|slot| binary.target_of(slot));
                binary.role(address) == Some(Role::Slots)
                    && target.is_some_and(|target| self.0.at(target).is_none() && all.0.at(target).is_some())
            };
            words.retain(|&(address, _)| is_new(binary) || is_new_slot(address));
            binder.store(&words).map_err(|reason| load_failure(binary, reason))?;
        }
        Ok(all)
    }

    /// The helper's load of the object at `address`.
    pub(super) fn in_helper(&self, address: usize) -> Option<&HelperLoad> {
        match &self.0.at(address)?.1.loaded {
            Loaded::InHelper(load) => Some(load),
            Loaded::Here(_) => None,
        }
    }
}

impl HelperLoad {
    pub(super) fn adapter(
        &self,
        function: usize,
        make: impl FnOnce() -> liboffload::Result<Kernel>,
    ) -> liboffload::Result<Kernel> {
        if let Some(known) = lock(&self.adapters).get(&function) {
            return Ok(known.clone());
        }
        let new = make()?;
        Ok(lock(&self.adapters).entry(function).or_insert(new).clone())
    }
}

fn load(binary: &Binary, lease: &Lease) -> Result<SecondLoad, String> {
    check_loadable(binary)?;
    let bytes = prepare_unbound_load(&binary.file)?;
    // SAFETY: it has no constructors, destructors or imports.
    let image = unsafe { lease.load_image(&bytes, &[], Listener::NONE) }.map_err(|error| error.to_string())?;
    let distance = image.address().0.wrapping_sub(binary.object.bias());
    Ok(SecondLoad { distance, loaded: Loaded::InHelper(HelperLoad { _image: image, adapters: Mutex::default() }) })
}

struct Binder<'a> {
    loads: &'a SecondLoads,
    binaries: &'a Binaries,
    lease: &'a Lease,
    /// The distance to the helper's load of each language's library, if it could be loaded.
    libraries: Ranges<Option<usize>>,
}

impl Binder<'_> {
    /// Each address in `binary` that is to be bound, with its value in the helper. What kernels cannot get to is null.
    fn words_for(&mut self, binary: &Binary) -> Vec<(usize, usize)> {
        let mut words = Vec::new();
        let this_library = loader::object_at(relocate as *const () as usize).expect("this code is loaded").extent();
        for relocation in binary.relocations() {
            match relocation.kind {
                RelocationKind::None | RelocationKind::Relative | RelocationKind::ThreadLocal { .. } => {}
                RelocationKind::Symbol | RelocationKind::Lazy | RelocationKind::Resolved => {
                    let target =
                        binary.real_target_of(relocation, this_library).and_then(|target| self.in_helper(target));
                    words.push((relocation.address, target.unwrap_or(0)));
                }
                // Since the loader copied it, nothing has used the library's own, which so has the initial value.
                RelocationKind::Copy => {
                    let bytes = binary.symbol_at(relocation.address).map_or(0, |symbol| symbol.range.len());
                    let Some(source) = definition_in_library(binary.name_of(relocation)) else { continue };
                    for offset in (0..bytes).step_by(WORD) {
                        let mut word = loader::read_word(source + offset).unwrap_or(0).to_ne_bytes();
                        word[WORD.min(bytes - offset)..].fill(0);
                        let word = usize::from_ne_bytes(word);
                        words.push((relocation.address + offset, self.in_helper(word).unwrap_or(word)));
                    }
                }
            }
        }
        words
    }

    /// The same place in the helper.
    fn in_helper(&mut self, address: usize) -> Option<usize> {
        if self.loads.0.at(address).is_some() {
            return Some(self.loads.translate(address));
        }
        if self.libraries.at(address).is_none() {
            let extent = loader::object_at(address)?.extent();
            let is_languages = matches!(self.binaries.owner_of(address), Owner::Runtime);
            let there = is_languages.then(|| self.lease.library_address(address).ok()).flatten();
            self.libraries.insert(extent, there.map(|there| there.0.wrapping_sub(address)));
        }
        self.libraries.at(address)?.1.map(|distance| address.wrapping_add(distance))
    }

    fn store(&self, words: &[(usize, usize)]) -> Result<(), String> {
        for pairs in words.chunks(PAIRS_PER_CALL) {
            let flat = Vec::from_iter(pairs.iter().flat_map(|&(at, value)| [self.loads.translate(at), value]));
            // SAFETY: `check_loadable` has seen that the addresses are writable, and the values are right for them.
            match unsafe { self.lease.call_in_helper(relocate, &flat) }.map_err(|error| error.to_string())? {
                0 => {}
                code => return Err(std::io::Error::from_raw_os_error(code as _).to_string()),
            }
        }
        Ok(())
    }
}

fn definition_in_library(name: &[u8]) -> Option<usize> {
    let name = CString::new(name).ok()?;
    let libraries = patch::objects_naming(&name).into_iter().filter(|object| !object.is_executable());
    libraries.into_iter().find_map(|library| Scope::address_from(library.name(), &name).filter(|&at| library.holds(at)))
}

/// Runs in the helper. Gives 0, or the system's error code.
///
/// # Safety
/// The words must be pairs of address and value, at least one, that [`patch::relocate`] may store in one object.
unsafe extern "C" fn relocate(words: *const usize, count: usize) -> usize {
    // SAFETY: the helper passes the words of the call.
    let (pairs, _) = unsafe { frontend::abi::slice(words, count) }.as_chunks();
    let pairs = Vec::from_iter(pairs.iter().map(|&[address, value]| (address, value)));
    let Some(object) = loader::object_at(pairs[0].0) else { return libc::EFAULT as usize };
    // SAFETY: the caller's promise is the one needed.
    unsafe { patch::relocate(&object, &pairs) }
        .map_or_else(|error| error.raw_os_error().unwrap_or(libc::EFAULT) as _, |()| 0)
}
