//! What the runtime says where gcc tells it too little to be sure.

use frontend::lock;
use frontend::sync::Mutex;
use gcc_abi::declared::Doubt;
use gcc_abi::source::Site;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::mem::{Discriminant, discriminant};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Warning {
    #[error(
        "a variable without a data clause has the value {0}, which is also the address {0:#x} in mapped data. It is \
         taken as a number; if it is a pointer, give it a data clause such as present(p[:n]). Building with \
         -fPIE -pie settles this, and for most C and C++ so does -g"
    )]
    NumberOrPointer(usize),

    #[error(
        "an async kernel changed a pointer into mapped data, and the host's pointer stays as it was; if the host needs \
         the new value, use an index or leave out async"
    )]
    PointerNotReturned,

    #[error(
        "a dummy array of {bytes} bytes ends {excess} bytes beyond the mapped data. It is taken as a slice with a step, \
         which gcc gives too great a size; if it is none, map all of it"
    )]
    PerhapsSlice { bytes: usize, excess: usize },

    #[error(
        "an array may be a pointer to one component of each element of another, and is mapped as if it were not; if it \
         is, map that other array first"
    )]
    PerhapsComponents,

    #[error(
        "a clause has the data of a member of a struct that is not present, so the kernel uses the host's; put the \
         struct in a clause too, such as copyin(this[:1]), or build with -g"
    )]
    AbsentStruct,

    #[error(
        "a clause has the data of a member of a struct that is not present, and whose size is unknown. The kernel gets \
         its first {0} bytes and must use no later member; put the struct in a clause too, or build with -g"
    )]
    PartOfStruct(usize),

    #[error(
        "an array is only partly present, through the data construct around this one. The kernel must keep to that \
         section; to say that it does, put the section in a present clause"
    )]
    OnlySection,

    #[error(transparent)]
    Declared(Doubt),
}

impl Warning {
    /// Prints it, unless a warning of this kind has been printed for `site`.
    #[cold]
    pub(crate) fn once_for(self, site: Site) {
        static PRINTED: Mutex<FxHashSet<(usize, Discriminant<Warning>)>> =
            Mutex::new(FxHashSet::with_hasher(FxBuildHasher));
        let is_new = lock(&PRINTED).insert((site.return_address, discriminant(&self)));
        if is_new {
            frontend::line(format_args!("warning: acc directive at {site}: {self}"));
        }
    }
}
