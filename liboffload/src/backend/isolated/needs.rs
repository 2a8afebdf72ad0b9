//! What an image takes from the process around it. The helper loads the same libraries, to offer it the same.

use crate::Import;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A library to load, and if `import` is not empty, the function at `offset` in it that stands for that import.
#[derive(PartialEq)]
pub(super) struct Need {
    pub(super) library: PathBuf,
    pub(super) import: String,
    pub(super) offset: usize,
}

pub(super) fn of(image: &[u8], imports: &[Import<'_>]) -> Vec<Need> {
    let (file, mut needs) = (ElfFile64::<LittleEndian>::parse(image), Vec::new());
    let undefined = file.iter().flat_map(|file| file.dynamic_symbols()).filter(|symbol| symbol.is_undefined());
    // It stands in for the C library's functions here, and cannot be added to a process that has started.
    // SAFETY: the name is a C string.
    let sanitizer =
        library_of(unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__sanitizer_print_stack_trace".as_ptr()) }.addr());
    for name in undefined.filter_map(|symbol| CString::new(symbol.name_bytes().ok()?).ok()) {
        let need = match imports.iter().find(|import| import.name.as_bytes() == name.to_bytes()) {
            Some(import) => library_of(import.function).map(|(library, base)| Need {
                library,
                import: import.name.into(),
                offset: import.function - base,
            }),
            // SAFETY: the name is a C string.
            None => library_of(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr())
                .filter(|library| Some(library) != sanitizer.as_ref())
                .map(|(library, _)| Need { library, import: String::new(), offset: 0 }),
        };
        needs.extend(need.filter(|need| !needs.contains(need)));
    }
    needs
}

/// Whether the image's own code calls a sanitizer.
pub(super) fn is_sanitized(image: &[u8]) -> bool {
    let file = ElfFile64::<LittleEndian>::parse(image);
    let mut names = file.iter().flat_map(|file| file.dynamic_symbols()).filter_map(|symbol| symbol.name().ok());
    names.any(|name| ["__asan_", "__msan_", "__tsan_"].iter().any(|prefix| name.starts_with(prefix)))
}

/// The path of the file that is loaded at `address`, and where it starts.
pub(super) fn library_of(address: usize) -> Option<(PathBuf, usize)> {
    // SAFETY: the record is plain pointers, and on success its name is a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(address as *const _, &raw mut info) != 0 && !info.dli_fname.is_null();
        is_known.then(|| (OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into(), info.dli_fbase.addr()))
    }
}

/// Three fields for each, with a zero byte after each field.
pub(super) fn encode(needs: &[Need]) -> Vec<u8> {
    let one = |need: &Need| {
        [need.library.as_os_str().as_bytes(), format!("\0{}\0{}\0", need.import, need.offset).as_bytes()].concat()
    };
    needs.iter().flat_map(one).collect()
}

pub(super) fn decode(bytes: &[u8]) -> Vec<Need> {
    let fields: Vec<_> = bytes.split(|&byte| byte == 0).collect();
    let one = |&[library, import, offset]: &[&[u8]; 3]| Need {
        library: OsStr::from_bytes(library).into(),
        import: String::from_utf8_lossy(import).into_owned(),
        offset: String::from_utf8_lossy(offset).parse().unwrap_or(0),
    };
    fields.as_chunks().0.iter().map(one).collect()
}
