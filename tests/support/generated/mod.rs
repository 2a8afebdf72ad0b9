//! Runs the programs of the `generator` crate.

mod compiler;

pub(crate) use compiler::Compiler;
pub(crate) use generator::Language;

use crate::support::{LIBDIR, Output, run, scratch};
use generator::{MAX_THREADS, SEEDS_EACH, Subset, Vocabulary, script};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

const QUICK_SEEDS: u64 = 48;
/// A process has a time limit, so it gets only so many.
const SEEDS_IN_A_RUN: usize = 30;

/// A way to run a compiled interpreter, with at least three devices.
pub(crate) struct Runner {
    name: &'static str,
    command: Box<dyn Fn() -> Command>,
    /// The folder of another runtime, if that is to serve it.
    peer: Option<PathBuf>,
}

impl Runner {
    pub(crate) fn new(name: &'static str, command: impl Fn() -> Command + 'static) -> Self {
        Self { name, command: Box::new(command), peer: None }
    }

    pub(crate) fn on_peer(self, runtime: &str) -> Self {
        Self { peer: Some(runtime.into()), ..self }
    }

    fn is_right(&self, output: &Output) -> bool {
        let is_served =
            output.stderr.contains(&format!("runtime: {}/", self.peer.as_ref().unwrap_or(&LIBDIR).display()));
        output.status == Some(0) && is_served && !output.stderr.contains("offload: ")
    }
}

fn seeds() -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect(name));
    let (first, count) = (number("OFFLOAD_TEST_SEED"), number("OFFLOAD_TEST_SEEDS"));
    let count = count.unwrap_or(if first.is_some() { 1 } else { QUICK_SEEDS });
    first.unwrap_or(0)..first.unwrap_or(0) + count
}

/// Runs the seeds. `build` compiles an interpreter's source, in whose folder it may leave files.
pub(crate) fn check(language: Language, build: impl Fn(&Path) -> Vec<Runner>) {
    check_with(
        |seed| Vocabulary::limited(language, seed, |_| true),
        |vocabulary, source| {
            std::fs::write(source, vocabulary.sources(|_| false).0).unwrap();
            build(source)
        },
    );
}

/// `build` writes the source at the path that it gets, and compiles it.
fn check_with(vocabulary_of: impl Fn(u64) -> Vocabulary, build: impl Fn(&Vocabulary, &Path) -> Vec<Runner>) {
    let seeds: Vec<_> = seeds().collect();
    for family in seeds.chunk_by(|one, other| one / SEEDS_EACH == other / SEEDS_EACH) {
        let (vocabulary, mut folder) = (vocabulary_of(family[0]), scratch());
        let [source, script, progress] = ["directives.c", "script", "progress"].map(|name| folder.path().join(name));
        // What fails stays, to be looked at.
        folder.disable_cleanup(true);
        let runners = build(&vocabulary, &source);
        let mut family = family.to_vec();
        let kind = |&seed: &u64| (script::threads(seed) > 1, script::subset(seed));
        family.sort_by_key(kind);
        for batch in family.chunk_by(|one, other| kind(one) == kind(other)).flat_map(|all| all.chunks(SEEDS_IN_A_RUN)) {
            let (has_team, subset) = kind(&batch[0]);
            let text = String::from_iter(batch.iter().map(|&seed| script::generate(seed, &vocabulary)));
            std::fs::write(&script, &text).unwrap();
            for runner in runners.iter().filter(|runner| runner.peer.is_none() || subset == Subset::RightInLlvm) {
                let mut command = (runner.command)();
                // libomp 19's helper threads fail when several threads give them tasks, so a team runs its own.
                command.env("LIBOMP_USE_HIDDEN_HELPER_TASK", if has_team { "0" } else { "1" });
                std::fs::write(&progress, [0; MAX_THREADS * size_of::<usize>()]).unwrap();
                let output = run(command.env("OMP_WAIT_POLICY", "passive").arg(&script).arg(&progress));
                assert!(
                    runner.is_right(&output),
                    "{:?} on {} ended with status {:?}\n{}{}{}The source and the script are in {}",
                    vocabulary.language,
                    runner.name,
                    output.status,
                    output.stdout,
                    output.stderr,
                    whereabouts(&vocabulary, &text, &std::fs::read(&progress).unwrap()),
                    folder.path().display()
                );
            }
        }
        folder.disable_cleanup(false);
    }
}

/// The seed and the step that each thread had reached, even if the program crashed or hung.
fn whereabouts(vocabulary: &Vocabulary, script: &str, progress: &[u8]) -> String {
    let lines: Vec<_> = script.lines().collect();
    let reached = progress.as_chunks().0.iter().map(|&bytes| usize::from_ne_bytes(bytes));
    let describe = |(thread, line): (usize, usize)| {
        let start = lines[..line].iter().rposition(|line| line.starts_with("seed ")).unwrap();
        let seed = lines[start].split(' ').nth(1).unwrap();
        let steps: Vec<_> = lines[start..line].iter().filter_map(|line| line.strip_prefix("do ")).collect();
        let directive =
            |step: &&str| vocabulary.directives[step.split(' ').next().unwrap().parse::<usize>().unwrap()].text();
        format!(
            "Thread {thread} was at line {line} of the script, `{}`, after step {} of seed {seed}:\n  {}\n  \
             To run it again: OFFLOAD_TEST_SEED={seed} cargo xtask test -- {}\n",
            lines[line - 1],
            steps.len(),
            steps.last().map(directive).unwrap_or_default(),
            std::thread::current().name().unwrap_or("seeds::"),
        )
    };
    reached.enumerate().filter(|&(_, line)| line > 0).map(describe).collect()
}
