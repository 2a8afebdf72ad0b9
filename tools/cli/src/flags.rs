//! `offload flags`.

use crate::libdir;
use anyhow::{Result, bail};
use host_process::arch::CLANG_TARGET;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The compiler's name or path: clang for OpenMP, or gcc or gfortran for OpenACC
    #[arg(default_value = "clang")]
    compiler: PathBuf,
    /// Only the flags for compiling with -c
    #[arg(long, conflicts_with = "link")]
    compile: bool,
    /// Only the flags for linking
    #[arg(long)]
    link: bool,
}

/// The flags for both steps, those for compiling only, and the library to link.
fn flags_for(compiler: &str) -> Result<(String, Option<&'static str>, Option<&'static str>)> {
    const OPENACC: &str = "-fopenacc -foffload=disable";
    // It must be kept though it may come before the objects that need it, and so before libgomp.
    const LIBRARY: Option<&str> = Some("-Wl,--push-state,--no-as-needed -lacctarget -Wl,--pop-state");
    let has = |part| compiler.contains(part);
    Ok(if has("clang") {
        // Without `-nogpulib`, clang 19 links a library of GPU code that only LLVM's own runtime comes with.
        (format!("-fopenmp -fopenmp-targets={CLANG_TARGET} -nogpulib"), None, None)
    } else if has("gfortran") {
        (OPENACC.to_owned(), None, LIBRARY)
    } else if has("gcc") || has("g++") {
        // Otherwise gcc answers for the host by itself, in kernels too.
        (OPENACC.to_owned(), Some("-fno-builtin-acc_on_device"), LIBRARY)
    } else {
        bail!(
            "there are no flags for '{compiler}': use clang or clang++ for OpenMP, and gcc, g++ or gfortran for OpenACC"
        )
    })
}

pub(crate) fn text(options: &Options) -> Result<String> {
    let (common, for_compiling, library) =
        flags_for(&options.compiler.file_name().unwrap_or_default().to_string_lossy())?;
    let folder = libdir::prepare()?;
    let mut flags = vec![common];
    if !options.link {
        flags.extend(for_compiling.map(str::to_owned));
        flags.push(format!("-I{}", folder.join(libdir::INCLUDE).display()));
    }
    if !options.compile {
        flags.push(format!("-L{0} -Wl,-rpath,{0}", folder.display()));
        flags.extend(library.map(str::to_owned));
    }
    Ok(flags.join(" "))
}
