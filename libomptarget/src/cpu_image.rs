//! What a CPU image's imports say about its kernels.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, Sym};

/// Whether a kernel could meet the team of the thread that runs it, through libomp or a library that uses that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    CLibrary,
    Anything,
}

impl Reach {
    pub(crate) fn of(image: &[u8]) -> Self {
        if imports_only_c(image).unwrap_or(false) { Self::CLibrary } else { Self::Anything }
    }
}

fn imports_only_c(image: &[u8]) -> object::Result<bool> {
    let sections = FileHeader64::<LE>::parse(image)?.sections(LE, image)?;
    let (symbols, versions) = (sections.symbols(LE, image, SHT_DYNSYM)?, sections.versions(LE, image)?);
    let versions = versions.unwrap_or_default();
    for (index, symbol) in symbols.enumerate().skip(1).filter(|(_, symbol)| symbol.is_undefined(LE)) {
        let name = symbols.symbol_name(LE, symbol)?;
        let is_start_up_hook = name == b"__gmon_start__" || name.starts_with(b"_ITM_");
        let version = versions.version(versions.version_index(LE, index))?;
        if !is_start_up_hook && !version.is_some_and(|version| version.name().starts_with(b"GLIBC_")) {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::Reach;

    #[test]
    fn any_import_but_the_c_librarys_could_lead_to_libomp() {
        let folder = tempfile::tempdir().unwrap();
        let reach = |callee: &str| {
            let (source, image) = (folder.path().join("kernel.c"), folder.path().join("kernel.so"));
            std::fs::write(&source, format!("int {callee}(void); int kernel(void) {{ return {callee}(); }}")).unwrap();
            let mut compiler = std::process::Command::new("cc");
            assert!(compiler.args(["-shared", "-fPIC", "-o"]).args([&image, &source]).status().unwrap().success());
            Reach::of(&std::fs::read(image).unwrap())
        };
        assert!(reach("rand") == Reach::CLibrary);
        assert!([reach("omp_get_thread_num"), reach("solve"), Reach::of(b"no image")] == [Reach::Anything; 3]);
    }
}
