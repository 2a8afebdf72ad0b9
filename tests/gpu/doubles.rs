//! The doubles themselves: that each rule bites, and that the runtimes of LLVM and GNU run on them.

use crate::gpu_support::{BROKEN_RULE, Program, SM_90, Session};
use crate::support::{Binary, LLVM_LIBRARIES, isolated, source};
use drivers::{Build, Cuda, Release, toolkit};
use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// `rules.c`, which is built against the vendor's own header.
struct Caller {
    release: Release,
    program: Binary,
    image: Binary,
    twin: Binary,
}

impl Caller {
    fn new(release: Release) -> Self {
        let (kernel, mut host) = (source("gpu/add_one.c"), Command::new("gcc"));
        host.arg(source("gpu/rules.c")).arg("-L").arg(release.folder());
        let mut device;
        if release == Release::Cuda13 {
            host.arg("-isystem").arg(toolkit::cuda(Cuda::V13).join("include")).arg("-l:libcuda.so.1");
            device = Command::new(toolkit::cuda_keeping_ptx(Cuda::V13).join("bin/ptxas"));
            device.arg(source("gpu/add_one.ptx")).args(["-arch", "sm_90"]);
        } else {
            host.arg("-isystem").arg(toolkit::rocm().join("include")).args(["-D__HIP_PLATFORM_AMD__", "-lamdhip64"]);
            device = Command::new("clang-22");
            device.arg(&kernel).args(["-O2", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-nostdlib"]);
        }
        Self {
            release,
            program: Binary::from(&mut host),
            image: Binary::from(&mut device),
            twin: Binary::tool(&kernel, &[]),
        }
    }

    fn breaking(&self, rule: &str) -> Session {
        let session = Session::new(isolated(&self.program.path), &[self.release.folder()]);
        let devices = [("DOUBLE_CUDA", "sm_90,sm_90"), ("DOUBLE_HIP", "gfx90a,gfx90a")];
        session.args(&[rule, self.image.name()]).envs(&devices).env("DOUBLE_TWINS", &self.twin.path)
    }
}

#[test]
fn work_is_done_only_when_something_waits() {
    for (release, attributes) in
        [(Release::Cuda13, "9 0 132 32 1024 2147483647 2048 0"), (Release::Rocm6, "9 0 104 64 1024 2147483647 2048 0")]
    {
        let caller = Caller::new(release);
        let says = |session: Session| session.run().success().stdout;
        let expected = |before, after| {
            format!("{attributes} \nbefore the wait {before}\nafter the wait {after}, polled 1, timed 1\ncallback 0\n")
        };
        assert_eq!(says(caller.breaking("none")), expected(20, 21));
        assert_eq!(says(caller.breaking("rows")), expected(20, 21));
        assert_eq!(says(caller.breaking("reuse")), expected(30, 31));
        assert_eq!(says(caller.breaking("reuse").env("DOUBLE_PAGEABLE", "staged")), expected(21, 21));
        let (output, log) = caller.breaking("exit").logged();
        assert!(output.success().stdout.ends_with("before the wait 20\n"));
        assert_eq!((log.launches().len(), log.copies().len()), (1, 2));
    }
}

#[test]
fn a_broken_rule_ends_the_process_and_says_which() {
    let of_both = [
        ("arguments", "add_one takes 8 bytes of arguments, not 4"),
        ("grid", "the device has no grid [0, 1, 1]"),
        ("block", "add_one takes 256 threads at most, not 512"),
        ("shared", "shared bytes, not 131072"),
        ("range", "overrun a Device block by 1"),
        ("pitch", "rows of 8 bytes exceed the pitch 4"),
        ("height", "2 rows exceed a plane of 1"),
        ("planes", "overrun a Device block by 8"),
        ("touch", "the host touched device memory"),
        ("stream", "has been destroyed"),
        ("device", "the function is device 0's, but device 1 is current"),
        ("unload", "the module of add_one was already unloaded"),
        ("timing", "the event was made without timing"),
        ("callback", "a host callback must not call the driver"),
    ];
    let of_cuda = [
        ("init", "cuInit has not succeeded"),
        ("thread", "cuMemAlloc_v2: this thread has no current context"),
        ("release", "has been destroyed"),
        ("free", "was already freed"),
    ];
    let (cuda, hip) = (Caller::new(Release::Cuda13), Caller::new(Release::Rocm6));
    let of_hip = [("overrun", "a kernel touched device memory that is freed, out of bounds")];
    for (rule, message) in of_both.into_iter().chain(of_hip) {
        hip.breaking(rule).run().exits(BROKEN_RULE).says(&[message]);
    }
    for (rule, message) in of_both.into_iter().chain(of_cuda) {
        cuda.breaking(rule).run().exits(BROKEN_RULE).says(&[message]);
    }
    for rule in ["init", "thread", "free"] {
        hip.breaking(rule).run().success();
    }
    cuda.breaking("free").env("DOUBLE_FREES", "waiting").run().success();
}

#[test]
fn settings_make_calls_and_kernels_fail() {
    let (cuda, hip) = (Caller::new(Release::Cuda13), Caller::new(Release::Rocm6));
    for (caller, rule, setting, ending) in [
        (&cuda, "none", ("DOUBLE_FAIL", "cuEventCreate:2:2"), "(&end, 0) returned 2"),
        (&cuda, "none", ("DOUBLE_FAIL", "*:3"), "cuCtxSetCurrent(context) returned 999"),
        (&cuda, "none", ("DOUBLE_FAULT", "add_one:1"), "status returned 700"),
        (&cuda, "none", ("DOUBLE_MEMORY", "255"), "(&memory, 256) returned 2"),
        (&cuda, "none", ("DOUBLE_CUDA", ""), "BOTH(Init)(0) returned 100"),
        (&cuda, "none", ("DOUBLE_CUDA", "sm_80"), "(&module, image) returned 209"),
        (&hip, "none", ("DOUBLE_HIP", "gfx908"), "(&module, image) returned 209"),
        (&hip, "arguments", ("DOUBLE_RULES", "errors"), "NULL, extra) returned 701"),
    ] {
        let output = caller.breaking(rule).envs(&[setting]).run().exits(1);
        assert!(output.stdout.trim_end().ends_with(ending), "{setting:?}: {}", output.stdout);
    }
}

fn exports(library: &Path) -> BTreeSet<String> {
    let bytes = std::fs::read(library).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let exported = file.dynamic_symbols().filter(|symbol| symbol.is_definition() && symbol.is_global());
    exported.map(|symbol| symbol.name().unwrap().to_owned()).collect()
}

#[test]
fn the_double_of_rocm_5_has_no_function_that_the_real_one_lacks() {
    let (double, real) = (exports(&Release::Rocm5.library()), exports(&toolkit::rocm().join("lib/libamdhip64.so")));
    assert!(double.contains("hipModuleLaunchKernel") && double.is_subset(&real), "{:?}", double.difference(&real));
    assert!(exports(&Release::Rocm6.library()).contains("hipLaunchHostFunc"));
}

#[test]
fn llvm_and_libgomp_run_on_the_double() {
    let (output, log) = Program::new(SM_90, "gpu/reductions.c").on_peer().logged();
    output.passed_in(LLVM_LIBRARIES.as_ref());
    assert_eq!(log.launches()[0]["launch_environment"]["reduction_fits"], true);

    let (output, log) = Program::new(Build::Nvptx, "gpu/openacc.c").on_peer().logged();
    output.success().says(&["/libgomp.so.1"]);
    assert!(log.count("cuLinkComplete") == 1 && !log.launches().is_empty());
}
