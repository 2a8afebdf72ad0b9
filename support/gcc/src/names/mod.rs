//! The names of list items, which gcc does not pass. A name is given only where it is certain.
//!
//! Each module uses only those above it in this list:
//!
//! | Module | Job |
//! |---|---|
//! | `name` | Names that last as long as the process, and their labels |
//! | `recipe`, `frame` | Where debug information says that a variable is, and following that in the caller's frame |
//! | `scope`, `symbols`, `types` | The variables that are visible at a call |
//! | `places` | Their parts that a list item can name |
//! | `members`, `plain_data` | The pointer at some byte of one, and whether it has any |
//! | `kernel` | The variables of an outlined function, and their slots |
//! | `subjects` | The entries of gcc's arrays that stand for list items |
//! | `text`, `merged` | The list items in the source, and whether the call is that directive's alone |
//! | `fit`, `pairing` | Which entry can be which item, and which must be |
//! | `naming`, `data`, `compute` | The names that hold in every call of a data directive, or of a compute construct |
//! | `by_value` | Names without the source |
//! | `resolve` | All of that, for one site |

mod by_value;
mod compute;
mod data;
mod fit;
mod frame;
mod kernel;
mod members;
mod merged;
mod name;
mod naming;
mod pairing;
mod places;
mod plain_data;
mod recipe;
mod resolve;
mod scope;
mod subjects;
mod symbols;
mod text;
mod types;

pub use members::pointer_in;
pub use name::c_name;
pub(crate) use plain_data::are_plain_data;
pub use text::Sort;

use crate::map::{Direction, ListItem, MapArrays, MapEntry, MapKind, Modifier};
use crate::source::Site;
use frontend::sync::Mutex;
use frontend::{loader, lock};
use host_process::cache::{CacheKey, DirectMapped};
use liboffload::{Error, HostRange, Label};
use resolve::Resolved;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use std::borrow::Cow;
use std::hash::Hasher;

/// The data of a call that is running on this thread.
#[derive(Clone, Copy)]
pub enum Operands<'a> {
    /// The list items of a data construct or directive.
    Data(MapArrays<'a>, Sort),
    /// Those of a compute construct, and the address of its outlined function.
    Compute(MapArrays<'a>, usize),
    /// The one range that a routine acts on.
    Routine {
        /// Its start.
        address: usize,
        /// Its length.
        bytes: usize,
    },
    /// Data that the program has not named in this call.
    Unnamed,
}

impl Operands<'_> {
    /// A label for each entry of the arrays, in their order, or for the routine's range. The list may end early.
    ///
    /// The first time for a site, it reads debug information and the source, so call it under no lock.
    #[inline(never)]
    pub fn labels(self, site: Site) -> Cow<'static, [Label]> {
        if matches!(self, Self::Unnamed) || site.return_address == 0 {
            return Cow::Borrowed(&[]);
        }
        resolved(site, self).labels(site, self)
    }

    /// Gives the core's error the name of the list item that it is about, if it has none.
    #[cold]
    pub fn name_in(self, site: Site, error: &mut Error) {
        let starts_at = |range: HostRange| move |item: ListItem| item.address == range.start();
        let (label, is_it): (_, &dyn Fn(ListItem) -> bool) = match error {
            Error::NotPresent { range, label, .. } => (label, &starts_at(*range)),
            Error::PartlyPresent(overlap) => (&mut overlap.label, &starts_at(overlap.range)),
            &mut Error::OutOfMemory { bytes, ref mut label, .. } => (label, &move |item| item.size == bytes),
            _ => return,
        };
        if label.word() == Label::NONE.word() {
            *label = self.label_where(site, is_it);
        }
    }

    /// The label of the list items that `is_it` accepts, if they have the same one.
    #[cold]
    pub fn label_where(self, site: Site, is_it: impl Fn(ListItem) -> bool) -> Label {
        let labels = self.labels(site);
        let is_data = |entry: &MapEntry| subjects::class_of(entry.code).is_some();
        let labelled = self.entries().into_iter().zip(labels.iter());
        let mut found = labelled.filter(|(entry, _)| is_data(entry) && is_it(entry.item)).map(|(_, &label)| label);
        found.next().filter(|first| found.all(|other| other.word() == first.word())).unwrap_or(Label::NONE)
    }

    /// Those that can have names.
    fn entries(self) -> Vec<MapEntry> {
        const DATA: u8 = 0;
        const { assert!(matches!(MapKind::decode(DATA), Some(MapKind::Data(Direction::None, Modifier::None)))) };
        match self {
            Self::Data(arrays, _) | Self::Compute(arrays, _) => {
                arrays.entries().take(subjects::lasting_entries(arrays)).collect()
            }
            Self::Routine { address, bytes } => {
                vec![MapEntry { code: DATA, item: ListItem { address, size: bytes, alignment: 1 } }]
            }
            Self::Unnamed => Vec::new(),
        }
    }
}

/// What the names of a call's entries depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    return_address: usize,
    /// The loader's, since another library may be loaded at the same address.
    generation: u64,
    /// A hash of the kernel and the map kinds. A section that is empty this time has a kind of its own.
    shape: u64,
}

impl Key {
    fn new(Site { return_address, .. }: Site, operands: Operands<'_>) -> Self {
        let mut shape = FxHasher::default();
        if let Operands::Data(arrays, _) | Operands::Compute(arrays, _) = operands {
            arrays.codes().take(subjects::lasting_entries(arrays)).for_each(|code| shape.write_u8(code));
        }
        if let Operands::Compute(_, kernel) = operands {
            shape.write_usize(kernel);
        }
        Self { return_address, generation: loader::generation(return_address), shape: shape.finish() }
    }
}

impl CacheKey for Key {
    fn slot(self) -> usize {
        self.return_address ^ self.return_address >> 6
    }
}

fn resolved(site: Site, operands: Operands<'_>) -> &'static Resolved {
    static NOTHING: Resolved = Resolved::NOTHING;
    static ALL: Mutex<FxHashMap<Key, &'static Resolved>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
    thread_local! {
        static RECENT: DirectMapped<Key, &'static Resolved, 64> =
            const { DirectMapped::filled_with(Key { return_address: 0, generation: 0, shape: 0 }, &NOTHING) };
    }
    let key = Key::new(site, operands);
    let look_up = || {
        let known = lock(&ALL).get(&key).copied();
        known.unwrap_or_else(|| {
            let new = Resolved::new(site, operands);
            lock(&ALL).entry(key).or_insert_with(|| Box::leak(Box::new(new)))
        })
    };
    RECENT.with(|recent| recent.get_or_insert_with(key, look_up))
}
