//! What a CPU image's imports say about its kernels.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, Sym};

/// Functions of the C library that only compute, or that run outside kernels.
const HARMLESS: [&[u8]; 6] = [b"memcpy", b"memmove", b"memset", b"memcmp", b"__cxa_finalize", b"__stack_chk_fail"];

/// What a kernel could call outside its image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Nothing,
    /// It could meet a cancellation point.
    CLibrary,
    /// It could also meet the team of the thread that runs it, through libomp or a library that uses that.
    Anything,
}

impl Reach {
    pub(crate) fn of(image: &[u8]) -> Self {
        read_imports(image).unwrap_or(Self::Anything)
    }
}

fn read_imports(image: &[u8]) -> object::Result<Reach> {
    let mut reach = Reach::Nothing;
    let sections = FileHeader64::<LE>::parse(image)?.sections(LE, image)?;
    let (symbols, versions) = (sections.symbols(LE, image, SHT_DYNSYM)?, sections.versions(LE, image)?);
    let versions = versions.unwrap_or_default();
    for (index, symbol) in symbols.enumerate().skip(1).filter(|(_, symbol)| symbol.is_undefined(LE)) {
        let name = symbols.symbol_name(LE, symbol)?;
        let is_start_up_hook = name == b"__gmon_start__" || name.starts_with(b"_ITM_");
        let version = versions.version(versions.version_index(LE, index))?;
        if is_start_up_hook || HARMLESS.contains(&name) {
            continue;
        }
        if !version.is_some_and(|version| version.name().starts_with(b"GLIBC_")) {
            return Ok(Reach::Anything);
        }
        reach = Reach::CLibrary;
    }
    Ok(reach)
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
        assert!([reach("kernel"), reach("rand")] == [Reach::Nothing, Reach::CLibrary]);
        assert!([reach("omp_get_thread_num"), reach("solve"), Reach::of(b"no image")] == [Reach::Anything; 3]);
    }
}
