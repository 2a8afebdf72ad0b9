//! The kernels and `indirect` functions of all the libraries on a device.

use super::function_pointers::{self, FunctionPointers, Origin};
use super::loaded::{LoadedKernel, LoadedLibrary};
use crate::error::{Error, Result};
use frontend::snapshot::Map;
use liboffload::DevicePtr;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A kernel, or why its library could not give it.
type KernelOrError = Arc<Result<LoadedKernel>>;

/// A snapshot of [`Libraries`], which constructs read without a lock.
#[derive(Clone, Default)]
pub(super) struct CodeTable {
    kernels: Map<usize, KernelOrError>,
    /// `None` if there have been no `indirect` functions or virtual tables.
    pub(super) function_pointers: Option<Arc<FunctionPointers>>,
    /// Why a library could not be loaded, if any could not.
    failure: Option<Error>,
    has_code: bool,
}

impl CodeTable {
    #[inline]
    pub(super) fn kernel(&self, construct_id: usize) -> Result<&LoadedKernel> {
        match self.kernels.get(&construct_id) {
            Some(kernel) => kernel.as_ref().as_ref().map_err(Error::clone),
            None => Err(self.failure.clone().unwrap_or(Error::UnknownRegion)),
        }
    }

    /// Fails if every region will be left to the host, in which case data must stay there too.
    #[inline]
    pub(super) fn check_usable(&self) -> Result<()> {
        match &self.failure {
            Some(failure) if !self.has_code => Err(failure.clone()),
            _ => Ok(()),
        }
    }
}

/// A device's libraries, by the generation that each one's registration began.
#[derive(Default)]
pub(super) struct Libraries {
    loaded: BTreeMap<u64, LoadedLibrary>,
    failures: BTreeMap<u64, Error>,
    kernels: Definitions<KernelOrError>,
    indirect_functions: Definitions<DevicePtr>,
    /// The same by device address.
    functions_on_host: Definitions<Origin>,
}

impl Libraries {
    pub(super) fn has(&self, generation: u64) -> bool {
        self.loaded.contains_key(&generation)
    }

    pub(super) fn add(&mut self, generation: u64, library: LoadedLibrary) {
        self.kernels.add(generation, &library.kernels);
        self.indirect_functions.add(generation, &library.indirect_functions);
        self.functions_on_host.add(generation, &by_device_address(&library, Origin::Loaded));
        if let Err(error) = &library.image {
            self.failures.insert(generation, error.clone());
        }
        self.loaded.insert(generation, library);
    }

    pub(super) fn remove(&mut self, generation: u64) -> Option<LoadedLibrary> {
        let library = self.loaded.remove(&generation)?;
        self.kernels.remove(generation, &library.kernels);
        self.indirect_functions.remove(generation, &library.indirect_functions);
        let closed = by_device_address(&library, Origin::Closed);
        self.functions_on_host.remove(generation, &closed);
        // Under the last generation, so that any loaded image's address comes first.
        self.functions_on_host.add(u64::MAX, &closed);
        self.failures.remove(&generation);
        Some(library)
    }

    pub(super) fn last_first(&mut self) -> impl Iterator<Item = &mut LoadedLibrary> {
        self.loaded.values_mut().rev()
    }

    pub(super) fn code_table(&self) -> CodeTable {
        let function_pointers = || FunctionPointers {
            on_device: self.indirect_functions.chosen.clone(),
            on_host: self.functions_on_host.chosen.clone(),
        };
        let has_any = self.indirect_functions.chosen.len() + self.functions_on_host.chosen.len() > 0;
        CodeTable {
            kernels: self.kernels.chosen.clone(),
            function_pointers: has_any.then(function_pointers).map(Arc::new),
            failure: self.failures.values().next().cloned(),
            has_code: self.loaded.len() > self.failures.len(),
        }
    }
}

fn by_device_address(library: &LoadedLibrary, origin: fn(usize) -> Origin) -> Vec<(usize, Origin)> {
    let pairs = library.indirect_functions.iter();
    pairs
        .filter(|&&(host, _)| function_pointers::is_unmistakable(host))
        .map(|&(host, device)| (device.0, origin(host)))
        .collect()
}

/// Where several libraries define the same thing, the first one's is used, as on the host.
struct Definitions<T: Clone> {
    /// By host address and generation.
    all: BTreeMap<(usize, u64), T>,
    chosen: Map<usize, T>,
}

impl<T: Clone> Default for Definitions<T> {
    fn default() -> Self {
        Self { all: BTreeMap::new(), chosen: Map::new() }
    }
}

impl<T: Clone> Definitions<T> {
    fn add(&mut self, generation: u64, own: &[(usize, T)]) {
        for (host, definition) in own {
            self.all.insert((*host, generation), definition.clone());
            self.choose(*host);
        }
    }

    fn remove(&mut self, generation: u64, own: &[(usize, T)]) {
        for &(host, _) in own {
            self.all.remove(&(host, generation));
            self.choose(host);
        }
    }

    fn choose(&mut self, host: usize) {
        match self.all.range((host, 0)..=(host, u64::MAX)).next() {
            Some((_, first)) => self.chosen.insert_cow(host, first.clone()),
            None => self.chosen.remove_cow(&host),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::Definitions;

    #[test]
    fn a_later_librarys_definition_serves_once_the_first_has_gone() {
        let mut definitions = Definitions::default();
        let (first, second) = ([(8, 'a')], [(8, 'b'), (9, 'c')]);
        definitions.add(2, &second);
        definitions.add(1, &first);
        let both = definitions.chosen.clone();
        definitions.remove(1, &first);
        assert_eq!([both.get(&8), definitions.chosen.get(&8)], [Some(&'a'), Some(&'b')]);
        definitions.remove(2, &second);
        assert_eq!(definitions.chosen.len(), 0);
    }
}
