//! The tables and PTX of gcc 13 to 16, written by hand. The kernels are empty, so the double's log is all that shows.

use crate::gpu_support::Session;
use crate::support::{Binary, gnu, offload, source};
use drivers::Release;
use serde_json::{Value, json};
use std::sync::LazyLock;

const IMAGE: &str = ".version 6.0\n.target sm_30\n.address_size 64
.visible .global .align 8 .u64 gomp_global_icv[5];
.visible .global .align 8 .u64 __nvptx_clocktick[1];
.visible .global .align 4 .u64 __gomp_additional_icvs[2];
.visible .entry region (.param .u64 %arg, .param .u64 %stack, .param .u64 %sz) {}\n";
const INDIRECT: &str = ".visible .global .align 8 .u64 __gomp_indirect_addr_map[1];
.func first {}\n.func second {}
.visible .global .align 8 .u64 $offload_ind_func_table[] = {first,second};\n";
const HASHED: &str = ".visible .global .align 8 .u64 __gomp_indirect_addr_hmap[1];\n";
const FOR_OPENACC: &str = ".visible .entry __do_global_ctors__entry {}\n.visible .entry __do_global_dtors__entry {}\n";
const FOR_OPENMP: &str = ".visible .entry __do_global_ctors__entry__mgomp (.param .u64 %in_ar0) {}
.visible .entry __do_global_dtors__entry__mgomp (.param .u64 %in_ar0) {}\n";

/// It has no libgomp, since Debian's refuses these versions.
fn session(version: &str, ptx: &[&str], steps: &[&str]) -> Session {
    static PROGRAM: LazyLock<Binary> = LazyLock::new(|| {
        let mut compiler = gnu(&source("gpu/gcc_tables.c"));
        Binary::from(compiler.arg("-L").arg(&*crate::support::LIBDIR).arg("-lacctarget"))
    });
    let mut command = offload();
    command.args(["run", "--", PROGRAM.name(), version, &ptx.concat()]).args(steps);
    Session::new(command, &[Release::Cuda13.folder()])
}

fn launches(session: Session) -> (String, Vec<Value>) {
    let (output, log) = session.logged();
    let output = output.success();
    assert_eq!(output.stderr, "");
    (output.stdout, log.launches().into_iter().cloned().collect())
}

#[test]
fn constructors_run_at_each_load_and_destructors_at_a_shutdown_or_the_exit() {
    for (kernels, suffix) in [(FOR_OPENACC, ""), (FOR_OPENMP, "__mgomp")] {
        let (_, launches) = launches(session("0x30001", &[IMAGE, kernels], &["init", "shutdown", "init"]));
        let expected = ["ctors", "dtors", "ctors", "dtors"].map(|stage| format!("__do_global_{stage}__entry{suffix}"));
        assert_eq!(Vec::from_iter(launches.iter().map(|launch| launch["launch"].as_str().unwrap())), expected);
        for launch in launches {
            assert_eq!((&launch["grid"], &launch["block"]), (&json!([1, 1, 1]), &json!([1, 1, 1])));
            assert_eq!(launch["libgomp"]["has_stacks"], kernels == FOR_OPENMP);
            assert_eq!(launch["libgomp"]["seconds_per_tick"].as_f64().map(|tick| (1e-6 / tick).round()), Some(1700.0));
        }
    }
}

#[test]
fn a_failure_in_a_constructor_or_destructor_is_reported() {
    let failing = |kernel| session("0x30001", &[IMAGE, FOR_OPENACC], &["init"]).env("DOUBLE_FAULT", kernel).run();
    failing("ctors:1").exits(1).says(&["acc_init at ", "CUDA_ERROR_ILLEGAL_ADDRESS"]);
    failing("dtors:1").success().says(&["warning: the destructors of the program's PTX failed"]);
}

#[test]
fn indirect_functions_are_paired_from_version_3_in_the_form_that_the_image_reads() {
    for (version, form) in [("0x20001", ""), ("0x30001", ""), ("0x30001", HASHED)] {
        let (stdout, launches) = launches(session(version, &[IMAGE, INDIRECT, form, FOR_OPENMP], &["init"]));
        let addresses = Vec::from_iter(stdout.split_whitespace().map(|word| word.parse::<u64>().unwrap()));
        let expected = (version == "0x30001").then(|| json!({"first": addresses[0], "second": addresses[1]}));
        assert_eq!(launches[0]["libgomp"]["indirect"], json!(expected));
    }
    let one_too_few = INDIRECT.replace("first,", "");
    session("0x30001", &[IMAGE, &one_too_few], &["init"]).run().exits(1).says(&["differ in length"]);
}

#[test]
fn what_is_newer_than_gcc_16_is_named() {
    for (version, name) in [("0x40001", "version 4.1"), ("0x30002", "version 3.2")] {
        session(version, &[IMAGE], &["init"]).run().exits(1).says(&[name, "OFFLOAD_DEVICE_KINDS=cpu"]);
        assert_eq!(launches(session(version, &[IMAGE], &[])).1.len(), 0);
    }
    let larger = IMAGE.replace("icvs[2]", "icvs[3]");
    session("0x30001", &[&larger], &["init"]).run().exits(1).says(&["24 bytes of OpenMP settings"]);
}

fn shapes(launches: &[Value]) -> Value {
    launches.iter().map(|launch| json!([launch["grid"][0], launch["block"][1], launch["shared_memory"]])).collect()
}

#[test]
fn each_gpu_gets_its_openmp_settings_which_shape_only_teams() {
    let settings = [
        ("DOUBLE_CUDA", "sm_90,sm_90"),
        ("OMP_DEFAULT_DEVICE", "1"),
        ("OMP_DEFAULT_DEVICE_DEV", "2"),
        ("OMP_NUM_TEAMS", "3"),
        ("OMP_NUM_TEAMS_DEV", "5"),
        ("OMP_NUM_TEAMS_DEV_1", "7"),
        ("OMP_TEAMS_THREAD_LIMIT_ALL", "4"),
    ];
    // With `init` first, OpenACC has loaded the image before the settings are known.
    for steps in [&["target", "teams"][..], &["init", "target", "teams"]] {
        let (_, launches) = launches(session("0x20001", &[IMAGE], steps).envs(&settings).env("ACC_DEVICE_NUM", "1"));
        assert_eq!(shapes(&launches), json!([[1, 8, 0], [7, 4, 0]]));
        assert_eq!((&launches[0]["device"], &launches[0]["libgomp"]["settings"]), (&json!(1), &json!([1, 2, 7, 4])));
    }
}

#[test]
fn settings_are_read_back_only_if_a_kernel_can_change_them() {
    for (declaration, downloads) in [("", 0), (".extern .func omp_set_num_teams (.param .u32 %in_ar0);\n", 1)] {
        let (output, log) =
            session("0x30001", &[IMAGE, declaration], &["teams"]).env("OMP_NUM_TEAMS_ALL", "9").logged();
        output.success();
        assert_eq!((log.count("cuMemcpyDtoHAsync"), &log.launches()[0]["grid"][0]), (downloads, &json!(9)));
    }
}

#[test]
fn an_image_with_a_low_latency_pool_gets_shared_memory() {
    let pooled = || session("0x30001", &[IMAGE, ".extern .shared .u8 __nvptx_lowlat_pool[];\n"], &["target"]);
    assert_eq!(shapes(&launches(pooled()).1), json!([[1, 8, 8192]]));
    assert_eq!(shapes(&launches(pooled().env("GOMP_NVPTX_LOWLAT_POOL", "256")).1), json!([[1, 8, 256]]));
}

#[test]
fn destructors_run_once_when_both_languages_have_used_an_image() {
    let (_, launches) =
        launches(session("0x30001", &[IMAGE, FOR_OPENMP], &["target", "init", "shutdown", "init", "target"]));
    let names = Vec::from_iter(launches.iter().map(|launch| launch["launch"].as_str().unwrap()));
    assert_eq!(names, ["__do_global_ctors__entry__mgomp", "region", "region", "__do_global_dtors__entry__mgomp"]);
}

#[test]
fn what_a_gpu_cannot_serve_here_is_left_to_libgomp_with_the_reason() {
    let requiring = |version, bits| session(version, &[IMAGE], &["target"]).env("REQUIRES", bits);
    for (version, bits, reason) in [
        ("0x30001", "0x280", "requires reverse_offload"),
        ("0x20001", "0x220", "cannot reach ordinary host memory"),
        ("0x30001", "0x600", "cannot reach ordinary host memory"),
        ("0x30001", "0x1200", "requirements 0x1000 that are newer"),
        ("0x40001", "0x200", "version 4.1"),
    ] {
        let (output, log) = requiring(version, bits).logged();
        let output = output.success().says(&["gcc's OpenMP is left to libgomp", reason]);
        assert!(output.stdout.ends_with("on the host's processors\n") && log.launches().is_empty());
    }
    assert_eq!(launches(session("0x30001", &[IMAGE], &["amd", "target"])).1.len(), 0);
    assert_eq!(launches(requiring("0x30001", "0x210")).1.len(), 1);
    assert_eq!(launches(requiring("0x30001", "0x220").env("DOUBLE_ATTRIBUTES", "88=1")).1.len(), 1);
}

/// No gcc writes such a version yet, so the PTX is clang's.
#[test]
fn ptx_that_is_too_new_for_the_driver_says_so() {
    let flags = ["--target=nvptx64-nvidia-cuda", "-march=sm_90", "--cuda-feature=+ptx87", "-nogpulib", "-S"];
    let ptx = Binary::from(std::process::Command::new("clang-22").args(flags).arg(source("gpu/add_one.c")));
    let session = session("0x30001", &[&std::fs::read_to_string(&ptx.path).unwrap()], &["init"]);
    let output = session.libraries(&[Release::Cuda12.folder()]).run();
    output.exits(1).says(&["it is PTX 8.7, which is too new for a driver of CUDA 12.4"]);
}
