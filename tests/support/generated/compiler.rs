//! The compilers other than clang 22 that build the OpenMP interpreter, and how it is run.

use super::{Runner, check_with};
use crate::support::{Binary, Clang, OFFLOAD, flags, flang, gcc_version, gnu, isolated};
use generator::{Attaching, Directive, Language, Vocabulary};
use std::path::Path;
use std::process::Command;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub(crate) enum Compiler {
    #[allow(dead_code, reason = "only the tests of newer compilers use it")]
    Clang23,
    Gcc,
    /// With gcc for the directives that stay in C.
    Gfortran,
    /// With clang 22 for those.
    Flang,
}

impl Compiler {
    /// Runs the seeds on CPU devices, and once more to have `offload verify` judge their traces. gcc's also run on
    /// isolated devices.
    pub(crate) fn check(self) {
        let attaching = match self {
            Self::Clang23 | Self::Flang => Attaching::WhenNew,
            Self::Gcc | Self::Gfortran => Attaching::Always,
        };
        let vocabulary = |seed| Vocabulary {
            attaching,
            ..Vocabulary::limited(Language::OpenMp, seed, |directive| self.compiles(directive))
        };
        check_with(vocabulary, |vocabulary, source| {
            let program = Rc::new(self.build(vocabulary, source));
            let (recorded, trace) = (Rc::clone(&program), source.with_extension("trace"));
            let verified = move || {
                const LINE: &str =
                    r#"trace=$1; shift; "$0" record -q --buffers -o "$trace" -- "$@" && "$0" verify "$trace""#;
                let mut shell = isolated("sh");
                shell.args(["-c", LINE, *OFFLOAD]).args([&trace, &recorded.path]);
                shell
            };
            let in_helper = Rc::clone(&program);
            let on_isolated = Runner::new("isolated", move || {
                let mut command = in_helper.on_offload();
                command.env("OFFLOAD_DEVICE_KINDS", "isolated");
                command
            });
            let mut runners =
                vec![Runner::new("cpu", move || program.on_offload()), Runner::new("cpu, recorded", verified)];
            runners.extend(matches!(self, Self::Gcc | Self::Gfortran).then_some(on_isolated));
            runners
        });
    }

    fn compiles(self, directive: &Directive) -> bool {
        match self {
            Self::Clang23 | Self::Flang => true,
            Self::Gcc | Self::Gfortran => directive.suits_gcc(gcc_version()),
        }
    }

    fn takes_in_fortran(self, directive: &Directive) -> bool {
        match self {
            Self::Clang23 | Self::Gcc => false,
            Self::Gfortran => directive.suits_fortran(),
            Self::Flang => directive.suits_flang(),
        }
    }

    fn build(self, vocabulary: &Vocabulary, c: &Path) -> Binary {
        let (fortran, object) = (c.with_extension("f90"), c.with_extension("o"));
        let (c_text, fortran_text) = vocabulary.sources(|directive| self.takes_in_fortran(directive));
        std::fs::write(c, c_text).unwrap();
        std::fs::write(&fortran, fortran_text).unwrap();
        let (c_part, mut compiler) = match self {
            Self::Gcc => return Binary::from(&mut for_openmp(gnu(c))),
            Self::Clang23 => return Binary::from(for_openmp(Clang::V23.plain(c)).args(["-O0", "-fopenmp-version=52"])),
            Self::Gfortran => {
                let mut compiler = for_openmp(gnu(&fortran));
                compiler.arg("-ffree-line-length-none");
                (Binary::from(for_openmp(gnu(c)).arg("-c")), compiler)
            }
            Self::Flang => {
                let mut compiler = for_openmp(flang(&fortran));
                compiler.args(["-O0", "-fopenmp-version=52"]);
                (Binary::offloading(Clang::V22, c.to_str().unwrap(), &["-O0", "-c"]), compiler)
            }
        };
        // flang goes by a file's extension.
        std::fs::copy(&c_part.path, &object).unwrap();
        Binary::from(compiler.arg("-fwrapv").arg(object))
    }
}

fn for_openmp(mut compiler: Command) -> Command {
    let name = compiler.get_program().to_str().unwrap().to_owned();
    compiler.args(flags(&[&name, "--openmp"]));
    compiler
}
