//! clang 23's code for GPUs, on the drivers' doubles. `device_runtime.c` stands in for LLVM's device runtime.

use crate::gpu_support::{Session, TWO_GPUS};
use crate::support::{Binary, Clang, LIBDIR, source};
use drivers::{Cuda, Release, toolkit};
use serde_json::{Value, json};
use std::process::Command;

/// Runs the program on each vendor's double, and gives its output and launches there.
fn launches(name: &str) -> [(String, Vec<Value>); 2] {
    let [file, runtime] = [name, "device_runtime.c"].map(|name| source(&format!("newer_compilers/clang_23/{name}")));
    let compiler = || {
        let mut command = Clang::V23.plain(&file);
        command.args(["-fopenmp", "-fopenmp-version=61", "-fopenmp-extensions", "-nogpulib", "-fno-rtti"]);
        command
    };
    let for_twin = ["-fopenmp-targets=x86_64-pc-linux-gnu", "--offload-device-only", "-fPIC", "-c"];
    let object = Binary::from(compiler().args(for_twin));
    let twin =
        Binary::from(Command::new("gcc").arg(&object.path).arg(&runtime).args(["-shared", "-fPIC", "-Wl,-Bsymbolic"]));
    [("sm_90", Release::Cuda13), ("gfx90a", Release::Rocm6)].map(|(architecture, release)| {
        let mut command = compiler();
        // LLVM 22's linker cannot read 23's bitcode.
        command.arg(format!("--offload-arch={architecture}")).args(["-fno-offload-lto", "-nogpuinc", "-g0", "-w"]);
        command.arg(format!("--cuda-path={}", toolkit::cuda_keeping_ptx(Cuda::V13).display()));
        let program = Binary::from(command.arg("-L").arg(&*LIBDIR).arg("-xc").arg(&runtime));
        let session = Session::new(program.on_offload(), &[release.folder()]);
        let (output, log) = session.envs(&TWO_GPUS).env("DOUBLE_TWINS", &twin.path).logged();
        (output.passed().stdout, log.launches().into_iter().cloned().collect())
    })
}

#[test]
fn the_launch_environment_is_last_and_has_a_part_for_each_team() {
    for (stdout, launches) in launches("on_gpu.cpp") {
        let limit: u32 = stdout.lines().next().unwrap().strip_prefix("limit ").unwrap().parse().unwrap();
        let expect = |launch: &Value, shared: u32, reduction: u64, group: u32, fallback: u8| {
            let teams = launch["grid"][0].as_u64().unwrap();
            let expected = json!({
                "teams_done": 0, "reduction_bytes": reduction * teams, "reduction_fits": true,
                "group_bytes": group, "fallback": fallback, "fallback_fits": true,
            });
            assert_eq!((&launch["shared_memory"], &launch["launch_environment"]), (&shared.into(), &expected));
        };
        let [reduction, fits, null, default_memory, bare, plain] = &launches[..] else { panic!("{launches:?}") };
        expect(reduction, 0, 8, 0, 0);
        expect(fits, 1000, 0, 1000, 0);
        expect(null, 0, 0, 0, 1);
        expect(default_memory, 0, 8, limit + 1, 2);
        assert_eq!((&bare["grid"], &bare["block"]), (&json!([2, 3, 1]), &json!([4, 5, 1])));
        assert_eq!(plain["arguments"][1], u64::MAX);
    }
}

#[test]
fn a_kernel_finds_the_devices_virtual_table() {
    for (_, launches) in launches("virtual.cpp") {
        assert_eq!(launches[0]["device_environment"]["indirect_is_sorted"], true);
    }
}
