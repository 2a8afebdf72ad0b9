//! What the compilers other than clang cannot compile.

use crate::clause::{Construct, Effect};
use crate::directive::{Directive, Item, Shape, Timing};
use crate::fortran;

impl Directive {
    /// Whether this major version of gcc compiles it rightly, as OpenMP.
    pub fn suits_gcc(&self, version: u32) -> bool {
        self.items.iter().all(|&item| gcc_compiles(version, self.construct, item))
    }

    /// Whether it can be written in Fortran.
    pub fn suits_fortran(&self) -> bool {
        fortran::has_form(self)
    }

    /// flang has `depend` only on `target`.
    pub fn suits_flang(&self) -> bool {
        self.suits_fortran() && (self.construct == Construct::Kernel || self.timing == Timing::Blocking)
    }
}

fn gcc_compiles(version: u32, construct: Construct, Item { shape, clause }: Item) -> bool {
    let has_pointee = matches!(shape, Shape::Pointee | Shape::RecordAndPointee);
    let has_present_modifier = clause.effect.contains(Effect::PRESENT) && !clause.text.is_empty();
    if version >= 14 {
        // 16 crashes on the first. With the second it does not pass the map type, which matters if the body unmaps the data.
        return !(has_pointee && clause.effect.contains(Effect::ALWAYS)
            || has_present_modifier && construct == Construct::Region);
    }
    !has_present_modifier
        && match construct {
            // 12 crashes on it.
            Construct::Region => !has_pointee,
            // 12 gives the kernel the last section's address in place of `r`, so these fail on libgomp too.
            Construct::Kernel => !has_pointee && !matches!(shape, Shape::Member | Shape::Members),
            _ => true,
        }
}
