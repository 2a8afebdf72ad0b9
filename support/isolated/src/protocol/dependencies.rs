//! The libraries that an image uses in the program. The helper loads the same ones, so that its imports resolve alike.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A library to load.
#[derive(Debug, PartialEq)]
pub struct Dependency {
    pub(crate) library: PathBuf,
    /// An import that is bound to the function at `offset` in the library. Empty if there is none.
    pub(crate) import: String,
    pub(crate) offset: usize,
}

impl Dependency {
    /// `None` if the function is in no loaded file.
    pub fn on_function(function: usize) -> Option<Self> {
        library_of(function).map(|(library, base)| Self { library, import: String::new(), offset: function - base })
    }
}

/// The libraries that define the image's imports in this process. `resolve` gives the imports that are rebound.
pub fn of(image: &[u8], resolve: impl Fn(&[u8]) -> Option<usize>) -> Vec<Dependency> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(image) else { return Vec::new() };
    // A sanitizer intercepts the C library's functions here, and cannot be added to a process that has started.
    let sanitizer = library_defining(c"__sanitizer_print_stack_trace");
    let mut dependencies = Vec::new();
    for symbol in file.dynamic_symbols().filter(ObjectSymbol::is_undefined) {
        let Some(name) = symbol.name_bytes().ok().and_then(|name| CString::new(name).ok()) else { continue };
        let dependency = match resolve(name.to_bytes()) {
            Some(function) => {
                Dependency::on_function(function).map(|own| Dependency { import: name.to_string_lossy().into(), ..own })
            }
            None => library_defining(&name)
                .filter(|library| Some(library) != sanitizer.as_ref())
                .map(|library| Dependency { library, import: String::new(), offset: 0 }),
        };
        if let Some(dependency) = dependency
            && !dependencies.contains(&dependency)
        {
            dependencies.push(dependency);
        }
    }
    dependencies
}

fn library_defining(name: &CStr) -> Option<PathBuf> {
    // SAFETY: the name is a C string.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    library_of(address.addr()).map(|(path, _)| path)
}

/// Whether the image's own code calls a sanitizer.
pub fn is_sanitized(image: &[u8]) -> bool {
    let file = ElfFile64::<LittleEndian>::parse(image);
    let mut names = file.iter().flat_map(|file| file.dynamic_symbols()).filter_map(|symbol| symbol.name().ok());
    names.any(|name| ["__asan_", "__msan_", "__tsan_"].iter().any(|prefix| name.starts_with(prefix)))
}

/// The path of the file that is loaded at `address`, and where it starts.
pub(crate) fn library_of(address: usize) -> Option<(PathBuf, usize)> {
    // SAFETY: the record is plain pointers, and on success its name is a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(address as *const _, &raw mut info) != 0 && !info.dli_fname.is_null();
        is_known.then(|| (OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into(), info.dli_fbase.addr()))
    }
}

/// Three fields for each, with a zero byte after each field.
pub fn encode(dependencies: &[Dependency]) -> Vec<u8> {
    let one = |each: &Dependency| {
        [each.library.as_os_str().as_bytes(), format!("\0{}\0{}\0", each.import, each.offset).as_bytes()].concat()
    };
    dependencies.iter().flat_map(one).collect()
}

pub(crate) fn decode(bytes: &[u8]) -> Vec<Dependency> {
    let fields: Vec<_> = bytes.split(|&byte| byte == 0).collect();
    let one = |&[library, import, offset]: &[&[u8]; 3]| Dependency {
        library: OsStr::from_bytes(library).into(),
        import: String::from_utf8_lossy(import).into_owned(),
        offset: String::from_utf8_lossy(offset).parse().unwrap_or(0),
    };
    fields.as_chunks().0.iter().map(one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_are_decoded_as_they_were_encoded() {
        let plain = Dependency { library: OsStr::from_bytes(b"/lib/\xff.so").into(), import: String::new(), offset: 0 };
        let bound = Dependency { library: "/a b/runtime.so".into(), import: "device_number".into(), offset: 4660 };
        let both = [plain, bound];
        assert_eq!(decode(&encode(&both)), both);
        assert_eq!(decode(&encode(&[])), []);
    }
}
