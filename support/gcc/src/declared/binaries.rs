//! The objects that one survey has opened.

use super::binary::Binary;
use frontend::loader::{self, Object};
use frontend::snapshot::Ranges;
use std::cell::RefCell;
use std::rc::Rc;

/// They have no declared variables and use none. Their state is the same on the host and on a device.
const RUNTIME_LIBRARIES: [&str; 22] = [
    "ld-linux",
    "linux-vdso.",
    "libc.",
    "libm.",
    "libmvec.",
    "libdl.",
    "libpthread.",
    "librt.",
    "libgcc_s.",
    "libstdc++.",
    "libgfortran.",
    "libquadmath.",
    "libatomic.",
    "libgomp.",
    "libgomp-",
    "libomp.",
    "libasan.",
    "liblsan.",
    "libtsan.",
    "libubsan.",
    "liboffload-heap.",
    "liboffload-interposer.",
];

#[derive(Clone)]
pub(super) enum Owner {
    Program(Rc<Binary>),
    /// A part of the program whose file cannot be read.
    Unreadable,
    /// This library, a language's, or no object at all.
    Runtime,
}

#[derive(Default)]
pub(super) struct Binaries(RefCell<Ranges<Owner>>);

impl Binaries {
    pub(super) fn open(&self, object: Object) -> Owner {
        let file_name = object.name().to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let is_this_library = !object.is_executable() && object.holds(Self::open as *const () as usize);
        let is_runtime = RUNTIME_LIBRARIES.iter().any(|name| file_name.starts_with(name.as_bytes()));
        let extent = object.extent();
        let owner = if is_this_library || is_runtime || object.is_second_load() {
            Owner::Runtime
        } else {
            Binary::open(object).map_or(Owner::Unreadable, |binary| Owner::Program(Rc::new(binary)))
        };
        self.0.borrow_mut().insert(extent, owner.clone());
        owner
    }

    pub(super) fn owner_of(&self, address: usize) -> Owner {
        let known = self.0.borrow().at(address).map(|(_, owner)| owner.clone());
        known.unwrap_or_else(|| loader::object_at(address).map_or(Owner::Runtime, |object| self.open(object)))
    }

    pub(super) fn at(&self, address: usize) -> Option<Rc<Binary>> {
        match self.owner_of(address) {
            Owner::Program(binary) => Some(binary),
            Owner::Unreadable | Owner::Runtime => None,
        }
    }

    /// The function or variable at `address`, for a message.
    pub(super) fn describe(&self, address: usize) -> String {
        let name = self.at(address).and_then(|binary| Some(format!("'{}'", binary.name_at(address)?)));
        name.unwrap_or_else(|| loader::describe(address))
    }
}
