//! Source locations and variable names, which clang and flang pass as strings of fields between semicolons.

use super::flang;
use crate::host::libomp::Ident;
use crate::site::{EncodedPosition, Position, Site};
use frontend::abi::Caller;
use liboffload::{Label, Variable};
use std::ffi::c_char;

/// An `ident_t` whose text is `;file;function;line;column;;`.
#[repr(transparent)]
pub(super) struct SourceIdent(Ident);

/// An entry point's location argument.
pub(super) type Location = Option<&'static SourceIdent>;

impl EncodedPosition for SourceIdent {
    fn decode(&self) -> Option<Position> {
        let text = self.0.text()?.to_string_lossy();
        let (file, function, line, column) = fields(&text)?;
        // flang gives its module's name for the file's.
        (file != "FIRModule").then(|| Position { file: file.to_owned(), function: function.to_owned(), line, column })
    }
}

#[inline]
pub(super) fn site(caller: Caller, location: Location) -> Site {
    Site { position: location.map(|ident| ident as _), return_address: caller.return_address() }
}

/// Where a `target` construct is. It is text, which outlasts the construct's library and which a signal handler can print.
///
/// Without debug information, the kernel's name still has the function and the line.
#[cold]
pub(super) fn place_of_region(site: Site, kernel: &str) -> String {
    if let Some(Position { file, line, .. }) = site.position.and_then(EncodedPosition::decode) {
        return format!("{file}:{line}");
    }
    // `__omp_offloading_DEVICE_FILE_FUNCTION_lLINE`, and a count if the line has several.
    let parts = kernel.strip_prefix("__omp_offloading_").and_then(|rest| rest.splitn(3, '_').nth(2)?.rsplit_once("_l"));
    parts.map_or(kernel.to_owned(), |(function, line)| {
        format!("line {} in {function}", line.split('_').next().unwrap_or(line))
    })
}

/// The label for a list item's `;expression;file;line;column;;`.
///
/// # Safety
/// `name` must be null, or a C string in a registered library. The table forgets a library's labels when it is unloaded.
#[inline]
pub(super) unsafe fn label(name: *const c_char) -> Label {
    Label::new(name.expose_provenance(), |name| {
        // SAFETY: a label passes only its own word, which the caller vouched for.
        let text = unsafe { frontend::abi::string(std::ptr::with_exposed_provenance(name)) }?.to_string_lossy();
        let (name, file, line) = match fields(&text)? {
            (file, name, line, _) if text.starts_with(flang::START) => {
                (Some(name).filter(|&name| name != flang::UNKNOWN)?, file, line)
            }
            (name, file, line, _) => (name, file, line),
        };
        Some(Variable { name: name.to_owned(), declared_at: Some(format!("{file}:{line}")) })
    })
}

/// `None` for line 0, which stands for a program without debug information. Only the first field may have semicolons.
pub(super) fn fields(text: &str) -> Option<(&str, &str, u32, u32)> {
    let mut from_end = text.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';');
    let (column, line) = (from_end.next()?.parse().ok()?, from_end.next()?.parse().ok()?);
    let (second, first) = (from_end.next()?, from_end.next()?);
    (line != 0).then_some((first, second, line, column))
}

#[cfg(test)]
mod fuzz {
    use super::fields;

    proptest::proptest! {
        #[test]
        fn fields_come_back_as_they_were_written(first in "[a/é;1]{0,6}", second in "[a/é1]{0,6}", line in 1u32.., column: u32) {
            assert_eq!(fields(&format!(";{first};{second};{line};{column};;")), Some((&*first, &*second, line, column)));
            assert_eq!(fields(&format!(";{first};{second};0;{column};;")), None);
        }

        #[test]
        fn fields_are_the_whole_of_their_text(text in ";?([a/é]{0,2};){0,4}([0-9]{0,11};){0,2};?") {
            if let Some((first, second, line, _)) = fields(&text) {
                assert!(text.starts_with(&format!(";{first};{second};")) && !second.contains(';') && line > 0);
            }
        }
    }
}
