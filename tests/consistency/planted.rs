//! A small sample of the programs that `cargo xtask planted` gives to `offload check`.

use crate::support::{offload, scratch};
use generator::planted::{Case, Compiler, Mistake, Trial, Verdict};

const CORRECT_PROGRAMS: u64 = 3;
const MISTAKES: [Mistake; 7] = [
    Mistake::DroppedMap,
    Mistake::NoCopyIn,
    Mistake::DroppedUpload,
    Mistake::DroppedDownload,
    Mistake::DroppedWait,
    Mistake::ShortSection,
    Mistake::LongSection,
];

fn assert_all_are_named(compiler: Compiler) {
    let first_that_matters =
        |mistake| (0..).filter_map(|seed| Case::planted(seed, mistake, compiler)).find(Case::matters);
    let correct = (0..CORRECT_PROGRAMS).map(|seed| Case::correct(seed, compiler));
    let cases = Vec::from_iter(correct.chain(MISTAKES.into_iter().filter_map(first_that_matters)));
    let verdicts = Trial { offload: &offload, folder: scratch().path() }.run(&cases).unwrap();
    for (case, (verdict, printed)) in cases.iter().zip(verdicts) {
        let right = if case.matters() { Verdict::Named } else { Verdict::Clean };
        assert_eq!(verdict, right, "{:?} in seed {}:\n{}\n{printed}", case.mistake, case.seed, case.source());
    }
}

#[test]
fn with_clangs_openmp() {
    assert_all_are_named(Compiler::ClangOpenMp);
}

#[test]
fn with_gccs_openmp() {
    assert_all_are_named(Compiler::GccOpenMp);
}

#[test]
fn with_gccs_openacc() {
    assert_all_are_named(Compiler::GccOpenAcc);
}

/// `Case::correct` panics if the model finds a mistake. A section that is too long always matters.
#[test]
fn the_model_accepts_correct_programs_and_tells_harmful_mistakes_from_harmless() {
    let compiler = Compiler::GccOpenAcc;
    (0..500).for_each(|seed| _ = Case::correct(seed, compiler));
    for (mistake, _) in Mistake::ALL {
        let cases = Vec::from_iter((0..100).filter_map(|seed| Case::planted(seed, mistake, compiler)));
        assert!(cases.iter().any(Case::matters), "{mistake:?}");
        assert_eq!(cases.iter().all(Case::matters), mistake == Mistake::LongSection, "{mistake:?}");
    }
}
