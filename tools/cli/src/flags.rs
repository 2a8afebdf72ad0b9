//! `offload flags`.

use crate::libdir;
use anyhow::{Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The compiler's name or path
    #[arg(default_value = "clang")]
    compiler: PathBuf,
    /// Only the flags for compiling with -c
    #[arg(long, conflicts_with = "link")]
    compile: bool,
    /// Only the flags for linking
    #[arg(long)]
    link: bool,
}

pub(crate) fn text(options: &Options) -> Result<String> {
    let name = options.compiler.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        name.contains("clang"),
        "there are no flags for '{name}': the compilers supported are clang and clang++, 19 to 22"
    );
    let folder = libdir::prepare()?;
    // Without `-nogpulib`, clang 19 links a library of GPU code that only LLVM's own runtime comes with.
    let mut flags = vec!["-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -nogpulib".to_owned()];
    if !options.link {
        flags.push(format!("-I{}", folder.join(libdir::INCLUDE).display()));
    }
    if !options.compile {
        flags.push(format!("-L{0} -Wl,-rpath,{0}", folder.display()));
    }
    Ok(flags.join(" "))
}
