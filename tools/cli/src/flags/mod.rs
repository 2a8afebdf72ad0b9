//! `offload flags`.

mod compiler;

use crate::libdir;
use crate::terminal::warn;
use anyhow::{Context, Result, ensure};
use compiler::{Compiler, Family};
use host_process::arch::CLANG_TARGET;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The compiler's name or path: clang, flang, gcc, g++, gfortran, or a wrapper of one such as mpicc
    #[arg(default_value = "clang")]
    compiler: PathBuf,
    /// Turn on OpenMP, which is the default for clang and flang
    #[arg(long)]
    openmp: bool,
    /// Turn on OpenACC, which is the default for gcc, g++ and gfortran
    #[arg(long)]
    openacc: bool,
    /// Only the flags for compiling with -c
    #[arg(long, conflicts_with = "link")]
    compile: bool,
    /// Only the flags for linking
    #[arg(long)]
    link: bool,
}

/// The routines that gcc may answer by itself, for the host, unless it is told not to. With each is the first gfortran
/// that does so; older ones warn about the flag.
const FOLDED_ROUTINES: [(&str, u32); 4] =
    [("acc_on_device", 15), ("omp_is_initial_device", 15), ("omp_get_initial_device", 16), ("omp_get_num_devices", 16)];

#[derive(Default)]
struct Flags {
    both_steps: Vec<String>,
    compiling: Vec<String>,
    linking: Vec<String>,
}

pub(crate) fn text(options: &Options) -> Result<String> {
    let compiler = Compiler::identify(&options.compiler).with_context(|| {
        let name = options.compiler.display();
        format!("there are no flags for '{name}': use clang, clang++, flang, gcc, g++, gfortran or a wrapper of one")
    })?;
    let own = match compiler.family {
        Family::Clang | Family::Flang => options.for_llvm(compiler.family)?,
        Family::Gcc | Family::Gfortran => options.for_gcc(compiler),
    };
    warn(&Vec::from_iter(doubt_about(compiler)));
    let folder = libdir::prepare()?;
    let mut flags = own.both_steps;
    if !options.link {
        flags.extend(own.compiling);
        let gfortran = compiler.version.filter(|_| compiler.family == Family::Gfortran);
        let includes = gfortran.and_then(libdir::include_for_gfortran).into_iter().chain([libdir::INCLUDE.into()]);
        flags.extend(includes.map(|include| format!("-I{}", folder.join(include).display())));
    }
    if !options.compile {
        flags.push(format!("-L{0} -Wl,-rpath,{0}", folder.display()));
        flags.extend(own.linking);
    }
    Ok(flags.join(" "))
}

impl Options {
    fn for_llvm(&self, family: Family) -> Result<Flags> {
        ensure!(!self.openacc, "{family} generates no calls for OpenACC; build that code with gcc, g++ or gfortran");
        // Without `-nogpulib`, clang 19 links a library of GPU code that only LLVM's own runtime comes with.
        Ok(Flags {
            both_steps: vec![format!("-fopenmp -fopenmp-targets={CLANG_TARGET} -nogpulib")],
            ..Flags::default()
        })
    }

    fn for_gcc(&self, compiler: Compiler) -> Flags {
        let wanted =
            [(self.openacc || !self.openmp, "-fopenacc"), (self.openmp, "-fopenmp"), (true, "-foffload=disable")];
        // All of them whatever the language, since the user may turn on the other one too.
        let folded = FOLDED_ROUTINES.iter().filter(|&&(_, first_gfortran)| {
            compiler.family == Family::Gcc || compiler.version.is_some_and(|version| version >= first_gfortran)
        });
        Flags {
            both_steps: wanted.into_iter().filter(|&(is_wanted, _)| is_wanted).map(|(_, flag)| flag.into()).collect(),
            compiling: folded.map(|(routine, _)| format!("-fno-builtin-{routine}")).collect(),
            // It must be kept though it may come before the objects that need it, and so before libgomp.
            linking: vec!["-Wl,--push-state,--no-as-needed -lacctarget -Wl,--pop-state".into()],
        }
    }
}

/// Why the flags may not be enough for this compiler.
fn doubt_about(Compiler { family, version }: Compiler) -> Option<String> {
    let (oldest, newest) = family.supported().into_inner();
    match version {
        Some(version) if version > newest => Some(format!(
            "{family} {version} is newer than this runtime, which knows up to {family} {newest}; \
             a program stops with a message if it uses an encoding that is unknown"
        )),
        Some(version) if version < oldest => {
            Some(format!("{family} {version} is not supported; use {family} {oldest} or later"))
        }
        None if family == Family::Gfortran => {
            Some("gfortran's version is unknown, and 14 and later need more flags; name one that is installed".into())
        }
        _ => None,
    }
}
