//! Keeps track of which objects have come and gone.

use frontend::loader::unloads::{self, Lifetime, Stage};
use frontend::loader::{self, Listing, Object, ObjectCursor};
use frontend::snapshot::Ranges;
use liboffload::HostRange;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A watched object that has been unloaded.
#[derive(Clone)]
pub(super) struct Departure {
    pub(super) extent: HostRange,
    /// For the threads that race to clear up after it.
    pub(super) is_handled: Arc<AtomicBool>,
}

#[derive(Clone, Default)]
pub(super) struct Watched {
    /// The executable.
    program: Option<HostRange>,
    /// The other code that has called the runtime. It is forgotten when any library is unloaded.
    callers: Ranges,
    /// How many libraries had been unloaded then. `None` while one is on its way out.
    unloads: Option<u64>,
    loads: u64,
    cursor: ObjectCursor,
    /// The objects that have been reported, with their names.
    seen: Ranges<Arc<CStr>>,
    watched: Ranges<(Lifetime, Departure)>,
}

impl Watched {
    /// Whether the code at `caller` was there at the last update, and no watched object has gone since.
    #[inline]
    pub(super) fn knows(&self, caller: usize) -> bool {
        self.unloads == Some(unloads::count()) && (self.is_in_program(caller) || self.callers.at(caller).is_some())
    }

    pub(super) fn is_latest(&self) -> bool {
        self.unloads == Some(unloads::count()) && self.loads == loader::load_count()
    }

    #[inline]
    pub(super) fn is_in_program(&self, address: usize) -> bool {
        self.program.is_some_and(|program| (program.start()..program.end()).contains(&address))
    }

    pub(super) fn is_watched(&self, address: usize) -> bool {
        self.watched.at(address).is_some()
    }

    /// Makes [`Self::update`] report when the object at `address` has gone.
    pub(super) fn watch(&mut self, address: usize) {
        if !self.is_watched(address)
            && let Some(object) = loader::object_at(address)
        {
            let departure = Departure { extent: object.extent(), is_handled: Arc::default() };
            // SAFETY: `update` has waited for the loader.
            self.watched.insert(object.extent(), (unsafe { Lifetime::of(&object) }, departure));
        }
    }

    /// Returns the objects that have come since the last time, and the watched ones that have gone.
    pub(super) fn update(&mut self, caller: usize) -> (Vec<Object>, Vec<Departure>) {
        let unloads = Some(unloads::count());
        let may_have_lost = std::mem::replace(&mut self.unloads, unloads) != unloads;
        self.loads = loader::load_count();
        let listing = self.cursor.advance();
        loader::finish_loading();
        let mut departures = Vec::new();
        if may_have_lost || matches!(listing, Listing::All(_)) {
            self.callers = Ranges::default();
            departures = self.take_departures(&listing);
        }
        let (Listing::Added(mut arrivals) | Listing::All(mut arrivals)) = listing;
        arrivals.retain(|object| {
            !self.is_watched(object.extent().start()) && (object.holds(caller) || !self.has_seen(object))
        });
        for object in &arrivals {
            self.seen.insert(object.extent(), object.name().into());
            self.program = self.program.or_else(|| object.is_executable().then(|| object.extent()));
        }
        self.add_caller(caller);
        (arrivals, departures)
    }

    fn take_departures(&mut self, listing: &Listing) -> Vec<Departure> {
        // A library that was built without the C library's start-up files does not say when it goes.
        let mut listed = Ranges::default();
        if let Listing::All(objects) = listing {
            objects.iter().filter(|object| self.has_seen(object)).for_each(|object| listed.insert(object.extent(), ()));
        }
        let mut departures = Vec::new();
        for (extent, (lifetime, departure)) in self.watched.clone().entries() {
            let stage = lifetime.stage();
            if stage == Stage::Unloaded || !listed.is_empty() && listed.at(extent.start()).is_none() {
                self.watched.remove_within(*extent);
                self.seen.remove_within(*extent);
                departures.push(departure.clone());
            } else if stage == Stage::Finalized {
                self.unloads = None;
            }
        }
        departures
    }

    fn add_caller(&mut self, caller: usize) {
        match loader::object_at(caller) {
            Some(program) if program.is_executable() => {}
            Some(library) => {
                // SAFETY: its code is running.
                unsafe { unloads::watch(&library) };
                self.callers.insert(library.extent(), ());
            }
            // Generated code is in no object.
            None => HostRange::new(caller, 1).into_iter().for_each(|code| self.callers.insert(code, ())),
        }
    }

    fn has_seen(&self, object: &Object) -> bool {
        let extent = object.extent();
        self.seen.at(extent.start()).is_some_and(|(known, name)| (*known, &**name) == (extent, object.name()))
    }
}
