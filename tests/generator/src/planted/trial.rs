//! Compiles programs, runs each under `offload check`, and holds its errors against the model.

use super::mistake::Mistake;
use super::model::{self, Outcome};
use super::program::{NAMES, Program};
use super::{author, source};
use crate::Language;
use std::io;
use std::path::Path;
use std::process::{Command, Output};

/// A compiler, with the language that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Compiler {
    ClangOpenMp,
    GccOpenMp,
    GccOpenAcc,
}

impl Compiler {
    /// Each, with its name in a table.
    pub const ALL: [(Self, &str); 3] =
        [(Self::ClangOpenMp, "clang, OpenMP"), (Self::GccOpenMp, "gcc, OpenMP"), (Self::GccOpenAcc, "gcc, OpenACC")];

    fn language(self) -> Language {
        if self == Self::GccOpenAcc { Language::OpenAcc } else { Language::OpenMp }
    }

    /// Its command, and the option of `offload flags` for its language.
    fn words(self) -> [&'static str; 2] {
        match self {
            Self::ClangOpenMp => ["clang-22", "--openmp"],
            Self::GccOpenMp => ["gcc", "--openmp"],
            Self::GccOpenAcc => ["gcc", "--openacc"],
        }
    }
}

/// A seed's program, with at most one mistake.
pub struct Case {
    /// What the program is made from.
    pub seed: u64,
    /// `None` for the correct program.
    pub mistake: Option<Mistake>,
    compiler: Compiler,
    program: Program,
    outcome: Outcome,
}

impl Case {
    /// The program as it was written.
    pub fn correct(seed: u64, compiler: Compiler) -> Self {
        let case = Self::new(seed, None, compiler, author::write(seed));
        assert!(!case.matters(), "the model finds a mistake in the program of seed {seed}:\n{}", case.source());
        case
    }

    /// With the mistake in a random place. `None` if the program has no place for it.
    pub fn planted(seed: u64, mistake: Mistake, compiler: Compiler) -> Option<Self> {
        let program = fastrand::Rng::with_seed(!seed).choice(mistake.plant_in(&author::write(seed)))?;
        Some(Self::new(seed, Some(mistake), compiler, program))
    }

    fn new(seed: u64, mistake: Option<Mistake>, compiler: Compiler, program: Program) -> Self {
        Self { seed, mistake, compiler, outcome: model::run(&program, compiler.language()), program }
    }

    /// Whether the model has a read get a wrong value, an access or a copy touch what is not there, or two of them race.
    pub fn matters(&self) -> bool {
        matches!(self.outcome, Outcome::Wrong(_))
    }

    /// As a C program of its own.
    pub fn source(&self) -> String {
        source::of([&self.program], self.compiler.language())
    }

    /// The runtime's own errors count too, such as the one for an update of data that is absent.
    fn judge(&self, output: &Output) -> Verdict {
        let text = String::from_utf8_lossy(&output.stderr);
        let lines_with = |mark| Vec::from_iter(text.lines().filter(|line| line.contains(mark)));
        let (errors, warnings) = (lines_with(": error: "), lines_with(": warning: "));
        let name_any = |lines: &[&str], arrays: &[usize]| {
            let mut names =
                lines.iter().flat_map(|line| line.split('\'')).filter_map(|quoted| quoted.split('[').next());
            names.any(|name| arrays.iter().any(|&array| NAMES[array] == name))
        };
        match &self.outcome {
            Outcome::Wrong(arrays) if name_any(&errors, arrays) => Verdict::Named,
            Outcome::Wrong(arrays) if errors.is_empty() && name_any(&warnings, arrays) => Verdict::Warned,
            Outcome::Wrong(_) if errors.is_empty() => Verdict::Missed,
            Outcome::Wrong(_) => Verdict::Found,
            Outcome::Right(_) if !errors.is_empty() => Verdict::FalseError,
            Outcome::Right(result) if output.status.success() && output.stdout == format!("{result}\n").as_bytes() => {
                Verdict::Clean
            }
            Outcome::Right(_) => Verdict::WrongResult,
        }
    }
}

/// How the check did on a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The mistake matters, and an error names its variable.
    Named,
    /// There is an error, but none names it.
    Found,
    /// There is no error, but a warning names it.
    Warned,
    /// There is neither.
    Missed,
    /// There is no mistake that matters. Nor is there an error, and the result is the model's.
    Clean,
    /// There is an error all the same.
    FalseError,
    /// There is none, but the program failed or its result is not the model's.
    WrongResult,
}

/// Where cases are tried.
pub struct Trial<'a> {
    /// Makes the `offload` command.
    pub offload: &'a dyn Fn() -> Command,
    /// For the source and the binary.
    pub folder: &'a Path,
}

impl Trial<'_> {
    /// Gives each case's verdict, and what the check printed. They must all be for one compiler.
    pub fn run(&self, cases: &[Case]) -> io::Result<Vec<(Verdict, String)>> {
        let Some(compiler) = cases.first().map(|case| case.compiler) else { return Ok(Vec::new()) };
        let (file, binary) = (self.folder.join("planted.c"), self.folder.join("planted"));
        std::fs::write(&file, source::of(cases.iter().map(|case| &case.program), compiler.language()))?;
        let flags = succeed((self.offload)().arg("flags").args(compiler.words()))?;
        let mut build = Command::new(compiler.words()[0]);
        succeed(build.args(["-g", "-O2", "-o"]).args([&binary, &file]).args(flags.split_whitespace()))?;
        let check = |(number, case): (usize, &Case)| {
            let mut command = (self.offload)();
            command.args(["check", "--"]).arg(&binary).arg(number.to_string()).env("OMP_TARGET_OFFLOAD", "mandatory");
            let output = command.output()?;
            Ok((case.judge(&output), String::from_utf8_lossy(&output.stderr).into_owned()))
        };
        cases.iter().enumerate().map(check).collect()
    }
}

fn succeed(command: &mut Command) -> io::Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
