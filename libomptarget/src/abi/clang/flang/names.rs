//! The names of flang's list items, which it passes in clang's arrays as `;file;expression;line;column;;`.

use crate::abi::clang::source;
use crate::warning;
use std::ffi::c_char;

/// The file's path is absolute. clang puts the expression first, and none starts with a slash.
pub(crate) const START: &str = ";/";
pub(crate) const UNKNOWN: &str = "unknown";

/// flang passes no name in an included file, and nor does clang for an item that it adds.
///
/// # Safety
/// `name` must be null or a C string.
// Inlined, the comparisons would keep the decoding of every list item from being inlined.
#[inline(never)]
pub(super) unsafe fn may_be_flangs(name: *const c_char) -> bool {
    // SAFETY: the caller's promise is the one needed.
    unsafe { starts_with(name, START) || starts_with(name, ";unknown;unknown;") }
}

#[inline]
unsafe fn starts_with(name: *const c_char, start: &str) -> bool {
    // SAFETY: a byte is read only if those before it are not the end.
    !name.is_null() && start.bytes().enumerate().all(|(index, byte)| unsafe { *name.add(index) } as u8 == byte)
}

#[derive(Clone, Copy)]
pub(super) struct FlangName(*const c_char);

impl FlangName {
    /// `None` if it is not flang's.
    ///
    /// # Safety
    /// `name` must be null, or a C string that outlives the result.
    #[inline]
    pub(super) unsafe fn new(name: *const c_char) -> Option<Self> {
        // SAFETY: the caller's promise is the one needed.
        unsafe { starts_with(name, START) }.then_some(Self(name))
    }

    pub(super) fn as_ptr(self) -> *const c_char {
        self.0
    }

    /// The expression, the file and the line.
    fn fields(&self) -> Option<(&str, &str, u32)> {
        // SAFETY: the caller of `new` vouched for it.
        let (file, expression, line, _) = source::fields(unsafe { frontend::abi::string(self.0) }?.to_str().ok()?)?;
        Some((expression, file, line))
    }

    pub(super) fn is_known(self) -> bool {
        self.fields().is_some_and(|(expression, ..)| expression != UNKNOWN)
    }

    pub(super) fn is_whole_variable(self) -> bool {
        self.fields().is_some_and(|(expression, ..)| expression != UNKNOWN && !expression.contains(['(', '%']))
    }

    /// For an array with a descriptor. flang 22 takes a dimension with a plain subscript to have one element, and so
    /// misplaces the later ones. The right address cannot be had from the wrong one.
    pub(super) fn warn_if_misplaced(self) {
        if let Some((section, file, line)) = self.fields()
            && has_inner_plain_subscript(section)
        {
            warning::once_for(
                self.0.addr(),
                format_args!(
                    "flang 22 may pass the wrong address for '{section}' (declared at {file}:{line}), since a plain \
                     subscript comes before another; write it as a range, such as i:i"
                ),
            );
        }
    }
}

/// Whether any of the last part's subscripts but its last is not a range.
fn has_inner_plain_subscript(section: &str) -> bool {
    let Some(subscripts) = section.strip_suffix(')') else { return false };
    let (mut depth, mut is_plain) = (0, false);
    for byte in subscripts.bytes().rev() {
        match byte {
            b')' => depth += 1,
            b'(' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            b'(' => break,
            b',' if is_plain => break,
            b',' => is_plain = true,
            b':' => is_plain = false,
            _ => {}
        }
    }
    is_plain
}

#[cfg(test)]
mod tests {
    use super::has_inner_plain_subscript;

    #[test]
    fn only_a_plain_subscript_before_the_last_counts() {
        for section in ["a(i,j)", "a(:,i,j)", "a(i,:,:)", "a(:,size(b(1:2)),k)", "t(1)%a(2,1:n)"] {
            assert!(has_inner_plain_subscript(section), "{section}");
        }
        for section in ["a", "a(i)", "a(:,j)", "a(:,i:i,j)", "a(1:min(m,n),max(j,k))", "t(i,j)%a", "t(i,j)%a(:,k)"] {
            assert!(!has_inner_plain_subscript(section), "{section}");
        }
    }
}
