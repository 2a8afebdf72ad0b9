//! Installs the double as each release of each driver.

use anyhow::{Context, Result};
use object::elf::{STB_LOCAL, Sym64};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A release of a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Release {
    Cuda12,
    Cuda13,
    Rocm5,
    Rocm6,
    Rocm7,
}

impl Release {
    /// Every release.
    pub const ALL: [Self; 5] = [Self::Cuda12, Self::Cuda13, Self::Rocm5, Self::Rocm6, Self::Rocm7];

    /// The folder to put on `LD_LIBRARY_PATH`, with the double that Cargo built for this executable.
    pub fn folder(self) -> &'static Path {
        static FOLDERS: [OnceLock<PathBuf>; 5] = [const { OnceLock::new() }; 5];
        FOLDERS[self as usize].get_or_init(|| self.install().expect("the double can be installed"))
    }

    /// The library in that folder.
    pub fn library(self) -> PathBuf {
        self.folder().join(self.names().1)
    }

    /// The names of the folder and of the library. The double reads its release from the folder's name.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Cuda12 => ("cuda-12.4", "libcuda.so.1"),
            Self::Cuda13 => ("cuda-13.0", "libcuda.so.1"),
            Self::Rocm5 => ("rocm-5.2", "libamdhip64.so.5"),
            Self::Rocm6 => ("rocm-6.4", "libamdhip64.so.6"),
            Self::Rocm7 => ("rocm-7.0", "libamdhip64.so.7"),
        }
    }

    fn lacks(self, function: &str) -> bool {
        // Debian's 5.2 has the allocators, which its header calls beta; they are left out so that one release has none.
        const AFTER_ROCM_5: [&str; 5] =
            ["hipLaunchHostFunc", "hipDeviceSetLimit", "hipGetDevicePropertiesR0600", "hipMallocAsync", "hipFreeAsync"];
        match self {
            Self::Cuda12 => function.starts_with("hip") || function == "cuEventElapsedTime_v2",
            Self::Cuda13 => function.starts_with("hip"),
            Self::Rocm5 => function.starts_with("cu") || AFTER_ROCM_5.contains(&function),
            Self::Rocm6 | Self::Rocm7 => function.starts_with("cu"),
        }
    }

    fn install(self) -> Result<PathBuf> {
        let executable = std::env::current_exe()?;
        let profile = executable.ancestors().find(|folder| folder.join("deps").is_dir()).context("not run by Cargo")?;
        let (folder, library) = self.names();
        let folder = profile.join("drivers").join(folder);
        fs::create_dir_all(&folder)?;
        let bytes = self.hide_what_it_lacks(fs::read(profile.join("deps/libdouble.so"))?)?;
        if !fs::read(folder.join(library)).is_ok_and(|installed| installed == bytes) {
            let draft = tempfile::NamedTempFile::new_in(&folder)?;
            fs::write(&draft, bytes)?;
            draft.persist(folder.join(library))?;
        }
        // LLVM opens the name without a version.
        let link = folder.join(library.rsplit_once('.').context("the library's name has no version")?.0);
        std::os::unix::fs::symlink(library, &link).or_else(|error| link.read_link().map(drop).map_err(|_| error))?;
        Ok(folder)
    }

    /// Makes the functions that this release lacks local symbols, which the dynamic loader does not find.
    fn hide_what_it_lacks(self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let file = object::File::parse(&*bytes)?;
        let (table, _) = file.section_by_name(".dynsym").and_then(|table| table.file_range()).context("no symbols")?;
        let lacking = file
            .dynamic_symbols()
            .filter(|symbol| symbol.is_definition() && symbol.name().is_ok_and(|name| self.lacks(name)));
        let offsets: Vec<_> =
            lacking.map(|symbol| table as usize + symbol.index().0 * size_of::<Sym64<LittleEndian>>()).collect();
        for offset in offsets {
            let (symbol, _) =
                object::from_bytes_mut::<Sym64<LittleEndian>>(&mut bytes[offset..]).ok().context("a short table")?;
            symbol.set_st_info(STB_LOCAL, symbol.st_type());
        }
        Ok(bytes)
    }
}
