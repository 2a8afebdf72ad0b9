//! What the CUDA double makes of running kernels: their memory, faults, limits and output.

use crate::gpu_support::{BROKEN_RULE, Session};
use crate::support::{Binary, isolated, scratch, source};
use drivers::{Cuda, Release, toolkit};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

/// `words` are the arguments of `execution.c` after the image.
fn with_image(image: &Path, words: &str) -> Session {
    static PROGRAM: LazyLock<Binary> = LazyLock::new(|| {
        let mut compiler = Command::new("gcc");
        compiler.arg(source("gpu/execution.c")).arg("-isystem").arg(toolkit::cuda(Cuda::V13).join("include"));
        Binary::from(compiler.arg("-L").arg(Release::Cuda13.folder()).arg("-l:libcuda.so.1"))
    });
    let mut command = isolated(&PROGRAM.path);
    command.arg(image).args(words.split(' '));
    Session::new(command, &[Release::Cuda13.folder()])
}

fn launch(words: &str) -> Session {
    with_image(&source("gpu/execution.ptx"), words)
}

#[track_caller]
fn leaves(session: Session, word: u64) {
    let output = session.run().success();
    assert_eq!((output.stdout, &*output.stderr), (format!("ended\nstatus 0, then 0, word {word}\n"), ""));
}

#[test]
fn a_kernel_reaches_the_memory_that_the_driver_knows() {
    for memory in ["device", "pinned", "managed", "registered"] {
        leaves(launch(&format!("stores {memory}")), 7);
    }
    leaves(launch("stores ordinary").env("DOUBLE_ATTRIBUTES", "88=1"), 7);
}

#[test]
fn a_fault_is_a_lasting_error_and_says_where_it_was() {
    for (words, code, cause) in [
        ("stores freed", 700, "illegal address"),
        ("stores ordinary", 700, "illegal address"),
        ("stores beyond", 700, "illegal address"),
        ("recurses device", 700, "stack overflow"),
        ("asserts device", 710, "Assertion `x` failed"),
        ("misaligns device", 716, "misaligned address"),
        ("jumps device", 718, "not a function"),
        ("traps device", 719, "trap"),
    ] {
        let kernel = format!("in kernel {}, block [0, 0, 0]", words.split(' ').next().unwrap());
        let output = launch(words).run().success().says(&[cause, &kernel]);
        assert_eq!(output.stdout, format!("ended\nstatus {code}, then {code}, word 0\n"));
    }
}

#[test]
fn the_stack_and_the_heap_have_the_contexts_limits() {
    leaves(launch("recurses device limits"), 0);
    leaves(launch("allocates device"), 0);
    leaves(launch("allocates device limits"), 1);
    leaves(launch("stores device resize"), 7);
    launch("allocates device limits resize").run().exits(BROKEN_RULE).says(&["already used the heap"]);
}

#[test]
fn output_comes_with_a_wait_and_in_the_order_of_the_seed() {
    let order = |seed| {
        let stdout = launch("prints device blocks").env("DOUBLE_SEED", seed).run().success().stdout;
        let numbers = stdout.strip_prefix("ended\n").and_then(|rest| rest.split_once("status 0"));
        Vec::from_iter(numbers.unwrap_or_else(|| panic!("{stdout}")).0.lines().map(|line| line.parse::<u32>().unwrap()))
    };
    let (ascending, mut shuffled) = (order("0"), order("5"));
    assert_eq!((&ascending, &shuffled), (&Vec::from_iter(0..8), &order("5")));
    assert_ne!(shuffled, ascending);
    shuffled.sort_unstable();
    assert_eq!(shuffled, ascending);
}

#[test]
fn a_full_buffer_loses_its_oldest_output() {
    let stdout = launch("prints device blocks cramp").env("DOUBLE_SEED", "0").run().success().stdout;
    assert!(stdout.starts_with("ended\n6\n7\nstatus 0"), "{stdout}");
}

#[test]
fn a_kernel_runs_beside_the_host_and_other_streams() {
    leaves(launch("waits pinned answer"), 7);
}

#[test]
fn what_would_hang_or_cannot_be_interpreted_ends_the_process() {
    launch("deadlocks device").run().exits(BROKEN_RULE).says(&["deadlock", "in kernel deadlocks"]);
    launch("waits device").env("DOUBLE_BUDGET", "1000").run().exits(BROKEN_RULE).says(&["over the budget"]);

    let folder = scratch();
    let (path, text) = (folder.path().join("image"), std::fs::read_to_string(source("gpu/execution.ptx")).unwrap());
    std::fs::write(&path, text.replace("trap;", "teleport;")).unwrap();
    with_image(&path, "traps device").run().exits(BROKEN_RULE).says(&["unknown instruction", "teleport"]);
}

#[test]
fn a_cubin_runs_if_it_has_its_ptx() {
    let cubin = |flags: &[&str]| {
        let mut assembler = Command::new(toolkit::cuda(Cuda::V13).join("bin/ptxas"));
        Binary::from(assembler.arg("-arch=sm_90").args(flags).arg(source("gpu/execution.ptx")))
    };
    let (with, without) = (cubin(&["-lineinfo"]), cubin(&[]));
    leaves(with_image(&with.path, "stores device"), 7);
    let refused = with_image(&without.path, "stores device").run().exits(BROKEN_RULE);
    refused.says(&["no PTX for the kernel stores", "gpu-build", "DOUBLE_KERNELS=skipped"]);
    for (setting, value) in [("DOUBLE_KERNELS", "skipped"), ("DOUBLE_TWINS", "")] {
        leaves(with_image(&without.path, "stores device").env(setting, value), 0);
    }
}
