//! Plants mistakes in random programs, and prints the share of them that `offload check` finds.

use crate::apt;
use crate::workspace::{build_offload, scratch};
use anyhow::{Result, ensure};
use generator::planted::{Case, Compiler, Mistake, Trial, Verdict};
use std::path::{Path, PathBuf};
use std::process::Command;

/// How many seeds' programs are compiled together.
const SEEDS_IN_A_BINARY: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many programs to make; each gets each kind of mistake once, with each compiler
    #[arg(long, default_value_t = 100)]
    seeds: u64,
    /// The first program's seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// The command to try, in place of a fresh build
    #[arg(long, value_name = "PATH")]
    offload: Option<PathBuf>,
}

type Verdicts = Vec<(Option<Mistake>, Verdict)>;

pub(crate) fn run(options: &Options) -> Result<()> {
    apt::install(&[apt::CLANG_22, apt::GCC])?;
    let offload = options.offload.clone().map_or_else(build_offload, Ok)?;
    let kept = scratch("planted")?;
    _ = std::fs::remove_dir_all(&kept);
    std::fs::create_dir_all(&kept)?;
    let seeds = Vec::from_iter(options.first..options.first + options.seeds);
    let all = Compiler::ALL.iter().map(|&(compiler, _)| try_all(compiler, &seeds, &offload, &kept));
    let columns = all.collect::<Result<Vec<_>>>()?;

    let row = |title: &str, cell: &dyn Fn(&Verdicts) -> String| {
        println!("| {title} | {} |", Vec::from_iter(columns.iter().map(cell)).join(" | "));
    };
    println!("| Found, and named | {} |", Compiler::ALL.map(|(_, name)| name).join(" | "));
    println!("|---|{}", "---:|".repeat(columns.len()));
    for (mistake, title) in Mistake::ALL {
        row(title, &|column| shares(column, |own| own == Some(mistake)));
    }
    row("All that matter", &|column| shares(column, |_| true));
    row("Those not found of which a warning names the array", &|column| {
        let [warned, missed] = [Verdict::Warned, Verdict::Missed].map(|own| count(column, &|_| true, &[own]));
        format!("{warned} of {}", warned + missed)
    });
    row("Correct programs that get an error", &|column| alarms(column, |own| own.is_none()));
    row("Harmless mistakes that get an error", &|column| alarms(column, |own| own.is_some()));
    println!("\nEach program that was not judged rightly is in {}, with what the check printed.", kept.display());
    let is_fault = |&(mistake, verdict): &(Option<Mistake>, Verdict)| {
        verdict == Verdict::WrongResult || mistake.is_none() && verdict != Verdict::Clean
    };
    ensure!(!columns.iter().flatten().any(is_fault), "a correct program got an error or a wrong result");
    Ok(())
}

fn try_all(compiler: Compiler, seeds: &[u64], offload: &Path, kept: &Path) -> Result<Verdicts> {
    let (folder, mut verdicts) = (tempfile::tempdir()?, Vec::new());
    let offload = || {
        let mut command = Command::new("timeout");
        command.arg("120").arg(offload);
        command
    };
    let cases_of = |&seed: &u64| {
        let planted = Mistake::ALL.into_iter().filter_map(move |(mistake, _)| Case::planted(seed, mistake, compiler));
        planted.chain([Case::correct(seed, compiler)])
    };
    for batch in seeds.chunks(SEEDS_IN_A_BINARY) {
        let cases = Vec::from_iter(batch.iter().flat_map(cases_of));
        let trial = Trial { offload: &offload, folder: folder.path() };
        for (case, (verdict, printed)) in cases.iter().zip(trial.run(&cases)?) {
            if !matches!(verdict, Verdict::Named | Verdict::Clean) {
                let mistake = case.mistake.map_or("Correct".to_owned(), |mistake| format!("{mistake:?}"));
                let path = kept.join(format!("{verdict:?}-{mistake}-{compiler:?}-{}", case.seed));
                std::fs::write(path.with_extension("c"), case.source())?;
                std::fs::write(path.with_extension("txt"), printed)?;
            }
            verdicts.push((case.mistake, verdict));
        }
    }
    Ok(verdicts)
}

fn count(column: &Verdicts, is_wanted: &impl Fn(Option<Mistake>) -> bool, verdicts: &[Verdict]) -> usize {
    column.iter().filter(|(mistake, verdict)| is_wanted(*mistake) && verdicts.contains(verdict)).count()
}

/// Rounded down, so that 100% means all.
fn shares(column: &Verdicts, is_wanted: impl Fn(Option<Mistake>) -> bool) -> String {
    let [named, found] = [Verdict::Named, Verdict::Found].map(|own| count(column, &is_wanted, &[own]));
    let missed = count(column, &is_wanted, &[Verdict::Warned, Verdict::Missed]);
    match named + found + missed {
        0 => "-".to_owned(),
        all => format!("{}%, {}% of {all}", 100 * (named + found) / all, 100 * named / all),
    }
}

fn alarms(column: &Verdicts, is_wanted: impl Fn(Option<Mistake>) -> bool) -> String {
    let all = count(column, &is_wanted, &[Verdict::Clean, Verdict::FalseError, Verdict::WrongResult]);
    format!("{} of {all}", count(column, &is_wanted, &[Verdict::FalseError]))
}
