//! A twin is a HIP module's source built for the host. Its functions give the kernels their effect, and its variables back
//! the module's.

use crate::image::Image;
use crate::settings::SETTINGS;
use crate::status::die;
use object::elf::{DT_FINI_ARRAYSZ, DT_INIT_ARRAYSZ};
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::fd::{FromRawFd, IntoRawFd};

/// More 8-byte arguments than fit in 4 KiB.
const MAX_ARGUMENTS: usize = 518;

pub(crate) struct Twin {
    symbols: HashMap<String, Range<usize>>,
    constructors: Range<usize>,
    destructors: Range<usize>,
}

impl Twin {
    /// Loads a fresh copy of the twin that has most of the image's names. Its constructors have not run.
    pub(crate) fn load_for(image: &Image) -> Option<Self> {
        let names =
            image.kernels.iter().map(|kernel| &kernel.name).chain(image.globals.iter().map(|global| &global.name));
        let names: Vec<_> = names.collect();
        let read = |path: &std::path::PathBuf| {
            let twin = std::fs::read(path).ok().and_then(|bytes| Some((Self::describe(&bytes)?, bytes)));
            twin.unwrap_or_else(|| die(&format!("cannot read the twin {}", path.display())))
        };
        let likeness = |twin: &Self| names.iter().filter(|name| twin.symbols.contains_key(name.as_str())).count();
        let (mut twin, bytes) = SETTINGS.twins.iter().map(read).max_by_key(|(twin, _)| likeness(twin))?;
        let base = open(&without_constructors(bytes));
        for range in twin.symbols.values_mut().chain([&mut twin.constructors, &mut twin.destructors]) {
            *range = range.start + base..range.end + base;
        }
        Some(twin)
    }

    fn describe(bytes: &[u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let range = |address: u64, size: u64| address as usize..(address + size) as usize;
        let section = |name| file.section_by_name(name).map_or(0..0, |found| range(found.address(), found.size()));
        let defined = file.symbols().filter(ObjectSymbol::is_definition);
        let symbols =
            defined.filter_map(|found| Some((found.name().ok()?.to_owned(), range(found.address(), found.size()))));
        Some(Self {
            symbols: symbols.collect(),
            constructors: section(".init_array"),
            destructors: section(".fini_array"),
        })
    }

    pub(crate) fn find(&self, name: &str) -> Option<Range<usize>> {
        self.symbols.get(name).cloned()
    }

    pub(crate) fn name_at(&self, address: usize) -> Option<&str> {
        self.symbols.iter().filter(|(_, range)| range.start == address).map(|(name, _)| name.as_str()).min()
    }

    pub(crate) fn construct(&self) {
        for function in functions(&self.constructors).iter() {
            function();
        }
    }

    pub(crate) fn destruct(&self) {
        for function in functions(&self.destructors).iter().rev() {
            function();
        }
    }

    /// Calls a kernel's twin once for the whole grid.
    pub(crate) fn run(&self, kernel: &str, arguments: &[u64]) {
        /// The calling convention puts this on the stack, just where more integer arguments would be.
        #[repr(C)]
        struct OnStack([u64; MAX_ARGUMENTS - 6]);
        type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, OnStack);

        let function = self.find(kernel).unwrap_or_else(|| die(&format!("the twin has no function {kernel}")));
        let mut all = [0; MAX_ARGUMENTS];
        // From clang 23, a function for the host takes one array, of pointers to the arguments.
        let pointers = Vec::from_iter(arguments.iter().map(std::ptr::from_ref));
        match self.find("twin_takes_pointers") {
            Some(_) => all[0] = pointers.as_ptr().expose_provenance() as u64,
            None => all[..arguments.len()].copy_from_slice(arguments),
        }
        let [a, b, c, d, e, f, rest @ ..] = all;
        // SAFETY: a twin's function takes its kernel's arguments as integers, and ignores any more.
        unsafe { std::mem::transmute::<usize, Function>(function.start)(a, b, c, d, e, f, OnStack(rest)) };
    }
}

fn functions(array: &Range<usize>) -> &'static [extern "C" fn()] {
    // SAFETY: the range is a relocated array of functions, in a library that is never unloaded.
    unsafe { std::slice::from_raw_parts(array.start as *const _, array.len() / 8) }
}

/// On a GPU, constructors and destructors are kernels, which something must launch.
fn without_constructors(mut bytes: Vec<u8>) -> Vec<u8> {
    let dynamic = object::File::parse(&*bytes).ok().and_then(|file| file.section_by_name(".dynamic")?.file_range());
    let (start, size) = dynamic.unwrap_or_else(|| die("a twin is not a shared library"));
    for entry in bytes[start as usize..][..size as usize].chunks_mut(16) {
        if [DT_INIT_ARRAYSZ, DT_FINI_ARRAYSZ].iter().any(|&tag| entry.starts_with(&u64::from(tag).to_le_bytes())) {
            entry[8..].fill(0);
        }
    }
    bytes
}

/// Gives the address at which the library was loaded.
fn open(bytes: &[u8]) -> usize {
    // SAFETY: the descriptor is new, and stays open so that no later twin has this one's path. A handle of glibc's is
    // a `link_map`, which starts with the address.
    unsafe {
        let mut file = File::from_raw_fd(libc::memfd_create(c"twin".as_ptr(), libc::MFD_CLOEXEC));
        file.write_all(bytes).unwrap_or_else(|error| die(&format!("cannot copy a twin: {error}")));
        let path = CString::new(format!("/proc/self/fd/./{}", file.into_raw_fd())).expect("the path has no zero");
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
        if library.is_null() {
            die(&format!("cannot load a twin: {}", CStr::from_ptr(libc::dlerror()).to_string_lossy()));
        }
        library.cast::<usize>().read()
    }
}
