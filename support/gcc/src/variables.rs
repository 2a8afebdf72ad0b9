//! The table in which gcc lists an object's declared variables, as pairs of address and size.

use frontend::loader::Object;
use liboffload::HostRange;

/// Set in the size of a `link` variable.
const LINK: usize = 1 << 63;

/// A global variable that is declared for devices.
#[derive(Clone, Copy)]
pub struct HostVariable {
    /// The host's copy.
    pub range: HostRange,
    /// Whether a device has only a pointer to it, and it is mapped like any other data.
    pub is_link: bool,
}

impl HostVariable {
    pub(crate) fn decode([address, size]: [usize; 2]) -> Option<Self> {
        Some(Self { range: HostRange::new(address, size & !LINK)?, is_link: size & LINK != 0 })
    }
}

/// The variables of a loaded object. Nothing registers its table unless it has GPU code too, so this finds the section
/// through the object's file. Only a gcc that was built with offload targets writes one.
pub fn listed_in(object: &Object) -> Vec<HostVariable> {
    let Some(table) = object.loaded_section(".gnu.offload_vars") else { return Vec::new() };
    let (words, _) = table.as_chunks();
    let (pairs, _) = words.as_chunks::<2>();
    pairs.iter().filter_map(|pair| HostVariable::decode(pair.map(usize::from_ne_bytes))).collect()
}
