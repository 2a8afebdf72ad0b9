//! Source locations and variable names, which clang passes as strings of fields between semicolons.

use crate::loader;
use liboffload::{Label, Variable};
use std::ffi::{CStr, c_char};
use std::fmt;

/// libomp's `ident_t`.
#[repr(C)]
pub(crate) struct Identifier {
    reserved: [i32; 4],
    /// `;file;function;line;column;;`
    text: *const c_char,
}

// SAFETY: every one is constant.
unsafe impl Sync for Identifier {}

/// For this runtime's own calls to libomp. The flag says that the caller is compiled code.
pub(crate) static HERE: Identifier = Identifier { reserved: [0, 2, 0, 0], text: c";unknown;unknown;0;0;;".as_ptr() };

/// A construct's place in the source, not yet decoded. Only the ABI makes one that is not `UNKNOWN`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Location(*const Identifier);

// SAFETY: it points at constant data of the program.
unsafe impl Send for Location {}
// SAFETY: as above.
unsafe impl Sync for Location {}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) file: String,
    pub(crate) function: String,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Location {
    pub(crate) const UNKNOWN: Self = Self(std::ptr::null());

    /// Tells it from the others of the libraries that are loaded.
    pub(crate) fn address(self) -> usize {
        self.0.addr()
    }

    /// `None` without debug information.
    pub(crate) fn position(self) -> Option<Position> {
        // SAFETY: a location is null or points at an identifier, whose text is null or a C string.
        let text = unsafe { text_at(self.0.as_ref()?.text) }?;
        let (file, function, line, column) = fields(&text)?;
        Some(Position { file: file.to_owned(), function: function.to_owned(), line, column })
    }
}

/// The place in the program that called the runtime.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) location: Location,
    pub(crate) return_address: usize,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { file, line, .. }) = self.location.position() {
            return write!(f, "{file}:{line}");
        }
        // One byte back is still inside the call, which is what `addr2line` needs.
        f.write_str(&loader::describe(self.return_address.wrapping_sub(1)))
    }
}

/// The label for a list item's `;expression;file;line;column;;`, which is at `name` unless that is 0.
#[inline]
pub(crate) fn label(name: usize) -> Label {
    Label::new(name, |name| {
        // SAFETY: the word is from a construct's names, and labels are forgotten when their library is unloaded.
        let text = unsafe { text_at(std::ptr::with_exposed_provenance(name)) }?;
        let (name, file, line, _) = fields(&text)?;
        Some(Variable { name: name.to_owned(), declared_at: Some(format!("{file}:{line}")) })
    })
}

/// The label for a variable of an image.
pub(crate) fn symbol_label(name: &'static CStr) -> Label {
    Label::new(name.as_ptr().expose_provenance(), |name| {
        // SAFETY: the word is the C string above.
        let name = unsafe { text_at(std::ptr::with_exposed_provenance(name)) }?;
        Some(Variable { name, declared_at: None })
    })
}

unsafe fn text_at(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches that it is null or a C string.
    unsafe { frontend::abi::string(text) }.map(|text| text.to_string_lossy().into_owned())
}

fn fields(text: &str) -> Option<(&str, &str, u32, u32)> {
    let mut from_end = text.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';');
    let (column, line) = (from_end.next()?.parse().ok()?, from_end.next()?.parse().ok()?);
    let (second, first) = (from_end.next()?, from_end.next()?);
    (line != 0).then_some((first, second, line, column))
}

#[cfg(test)]
mod fuzz {
    proptest::proptest! {
        #[test]
        fn fields_are_the_whole_of_their_text(text in ";?([a/é]{0,2};){0,4}([0-9]{0,11};){0,2};?") {
            if let Some((first, second, line, _)) = super::fields(&text) {
                assert!(text.starts_with(&format!(";{first};{second};")) && !second.contains(';') && line > 0);
            }
        }
    }
}
