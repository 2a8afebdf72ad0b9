//! Finds the libraries: a package's installed ones, or else the embedded ones, which it unpacks into a private folder
//! that is named by its contents.

use anyhow::{Context, Result, bail, ensure};
use std::ffi::CString;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, mem};

pub(crate) const LIBRARY: &str = "liboffload.so";
pub(crate) const RECORDER: &str = "liboffload-recorder.so";
pub(crate) const INTERPOSER: &str = "liboffload-interposer.so";
pub(crate) const HEAP: &str = "liboffload-heap.so";
const HELPER: &str = "offload-isolated";
pub(crate) const INCLUDE: &str = "include";

/// Tells these libraries from any other build's. A package has it in a file, since installers may change the libraries.
const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("OFFLOAD_CONTENT_HASH"));
const BUILD_FILE: &str = "build-id";

/// The libraries, the helper and the headers, by their names in the folder. The build script makes the table.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// Other names of the library. They are links, since the loader would give each copy its own state.
const LINKS: [&str; 9] = [
    "libLLVMOffload.so",
    "libLLVMOffload.so.22.1",
    "libacctarget.so",
    "libomptarget.so",
    "libomptarget.so.19.1",
    "libomptarget.so.20.1",
    "libomptarget.so.21.1",
    "libomptarget.so.22.1",
    "libomptarget.so.23.1",
];

/// The subfolder whose headers replace the usual ones for this version of gfortran, if it needs any.
pub(crate) fn include_for_gfortran(version: u32) -> Option<String> {
    let first_version = |name: &str| name.strip_prefix("include/gfortran-")?.split_once('/')?.0.parse::<u32>().ok();
    let first = FILES.iter().filter_map(|(name, _)| first_version(name)).filter(|&first| first <= version).max()?;
    Some(format!("{INCLUDE}/gfortran-{first}"))
}

/// The folder of a package that this command is part of.
fn installed() -> Option<PathBuf> {
    let folder = env::current_exe().ok()?.parent()?.with_file_name("lib/offload");
    let is_this_build = fs::read_to_string(folder.join(BUILD_FILE)).ok()? == BUILD;
    (is_this_build && !has_separator(&folder)).then_some(folder)
}

/// Lists of libraries cannot have such a path.
fn has_separator(path: &Path) -> bool {
    path.as_os_str().as_bytes().iter().any(|byte| b" \t\n:;,".contains(byte))
}

/// Returns the installed folder. Without one it unpacks its own, in the user's cache or else in the temporary folder.
pub(crate) fn prepare() -> Result<PathBuf> {
    if let Some(folder) = installed() {
        return Ok(folder);
    }
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let temporary = absolute("TMPDIR").unwrap_or_else(|| "/tmp".into()).join(format!("offload-{}", user()));
    let mut failures = String::new();
    for root in cache.map(|cache| cache.join("offload")).into_iter().chain([temporary]) {
        match prepare_in(&root) {
            Ok(folder) => return Ok(folder),
            Err(error) => failures += &format!("\n  {}: {error:#}", root.display()),
        }
    }
    bail!("there is no folder to unpack the library into; set XDG_CACHE_HOME to one of your own{failures}")
}

fn prepare_in(root: &Path) -> Result<PathBuf> {
    ensure!(!has_separator(root), "its path has a space, colon, semicolon or comma");
    DirBuilder::new().recursive(true).mode(0o700).create(root)?;
    // Whoever else could write here, or put a link in its place, could run code in this user's programs.
    let metadata = fs::symlink_metadata(root)?;
    ensure!(metadata.uid() == user() && fs::metadata(root)?.mode() & 0o022 == 0, "others can change it");
    if let Some(open) =
        root.canonicalize()?.ancestors().chain(root.ancestors()).find(|folder| lets_others_rename(folder))
    {
        bail!("others can replace what is in {}", open.display());
    }
    ensure!(!forbids_execution(root)?, "its file system is mounted noexec");

    let folder = root.join(BUILD);
    if !is_whole(&folder) {
        unpack(&folder).context("cannot write the library")?;
    }
    Ok(folder)
}

/// Cleaners of temporary folders remove single files.
fn is_whole(folder: &Path) -> bool {
    let has_size =
        |name: &str, bytes: &[u8]| fs::metadata(folder.join(name)).is_ok_and(|file| file.len() == bytes.len() as u64);
    FILES.iter().all(|&(name, bytes)| {
        let aliases: &[&str] = if name == LIBRARY { &LINKS } else { &[] };
        has_size(name, bytes) && aliases.iter().all(|alias| has_size(alias, bytes))
    })
}

/// Each file appears whole or not at all, so any number of processes can do this at once.
fn unpack(folder: &Path) -> Result<()> {
    for parent in FILES.iter().filter_map(|(name, _)| Path::new(name).parent()) {
        DirBuilder::new().recursive(true).mode(0o755).create(folder.join(parent))?;
    }
    let staging = tempfile::tempdir_in(folder)?;
    let temporary = staging.path().join("temporary");
    for &(name, bytes) in FILES {
        let mode = if name == HELPER { 0o755 } else { 0o644 };
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&temporary)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        // A program that is open for writing cannot be run.
        drop(file);
        // A whole file stays: a process that has it loaded would take its replacement for a second library.
        if fs::hard_link(&temporary, folder.join(name)).is_ok()
            || fs::read(folder.join(name)).is_ok_and(|old| old == bytes)
        {
            fs::remove_file(&temporary)?;
        } else {
            fs::rename(&temporary, folder.join(name))?;
        }
    }
    for name in LINKS {
        symlink(LIBRARY, &temporary)?;
        fs::rename(&temporary, folder.join(name))?;
    }
    Ok(())
}

fn lets_others_rename(folder: &Path) -> bool {
    const STICKY: u32 = 0o1000;
    /// In a container, it owns all that belongs to the machine's root.
    const NOBODY: u32 = 65534;
    // SAFETY: `getegid` has no preconditions.
    let own_group = unsafe { libc::getegid() };
    fs::metadata(folder).is_ok_and(|folder| {
        let writers = if folder.gid() == own_group { 0o002 } else { 0o022 };
        ![0, NOBODY, user()].contains(&folder.uid()) || folder.mode() & writers != 0 && folder.mode() & STICKY == 0
    })
}

fn user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

fn forbids_execution(folder: &Path) -> Result<bool> {
    let path = CString::new(folder.as_os_str().as_bytes())?;
    // SAFETY: the structure is plain integers, and the call gets a C string and a place for it.
    unsafe {
        let mut status: libc::statvfs = mem::zeroed();
        Ok(libc::statvfs(path.as_ptr(), &raw mut status) == 0 && status.f_flag & libc::ST_NOEXEC != 0)
    }
}
