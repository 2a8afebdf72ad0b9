//! The `offload` command.

mod cache;
mod flags;
mod nothing_offloaded;

use crate::support::{Binary, Clang, LIBDIR, LLVM_LIBRARIES, OFFLOAD, offload, ompt_logger, run, scratch, source};
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

#[test]
fn run_wins_over_a_run_path_that_names_llvm() {
    for (clang, folder) in [(Clang::V22, LLVM_LIBRARIES), (Clang::V19, "/usr/lib/llvm-19/lib")] {
        let program =
            Binary::offloading(clang, "openmp/identity.c", &[&format!("-Wl,--disable-new-dtags,-rpath,{folder}")]);
        run(&mut program.on_offload()).passed();
    }
}

#[test]
#[should_panic(expected = "printed more than")]
fn the_tests_keep_only_so_much_of_a_programs_output() {
    run(offload().args(["run", "--", "head", "-c", "70M", "/dev/zero"]));
}

#[test]
fn run_passes_on_arguments_status_input_and_signals() {
    let output = run(offload().args(["run", "sh", "-c", r#"echo "$0|$1"; exit 42"#, "a b", "--tool"])).exits(42);
    assert_eq!((&*output.stdout, &*output.stderr), ("a b|--tool\n", ""));

    let cache = scratch();
    let mut cat = Command::new(*OFFLOAD);
    cat.args(["run", "--", "cat"]).env("XDG_CACHE_HOME", cache.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let (mut cat, mut echo) = (cat.spawn().unwrap(), String::new());
    let mut input = cat.stdin.take().unwrap();
    input.write_all(b"hello\n").unwrap();
    BufReader::new(cat.stdout.take().unwrap()).read_line(&mut echo).unwrap();
    run(Command::new("sh").args(["-c", &format!("kill -TERM {}", cat.id())])).success();
    assert_eq!((&*echo, cat.wait().unwrap().signal()), ("hello\n", Some(libc::SIGTERM)));
}

#[test]
fn run_says_what_it_cannot_start() {
    run(offload().args(["run", "--", "./absent"])).exits(127).says(&["cannot run ./absent: No such file"]);
    run(offload().args(["run", "--", "check.h"]).current_dir(source("support"))).exits(127).says(&["write ./check.h"]);
    run(offload().args(["run", "--"]).arg(source("support/check.h"))).exits(126).says(&["Permission denied"]);
    run(offload().args(["run", "--tool", "absent.so", "--", "true"]))
        .exits(125)
        .says(&["cannot find the tool absent.so"]);
    let tool = ompt_logger(&[]);
    let refusal = |tool: &Path| {
        run(offload().args(["run", "--tool"]).arg(tool).arg("true").env("OMP_TOOL", "disabled")).exits(125)
    };
    refusal(&tool.path).says(&["OMP_TOOL is set to disabled"]);
    refusal(OFFLOAD.as_ref()).says(&["exports neither ompt_start_tool nor acc_register_library"]);
    refusal(&source("support/check.h")).says(&["is not a shared library"]);
}

#[test]
fn libdir_serves_as_a_search_path() {
    run(&mut Binary::program("openmp/identity.c").on_libdir()).passed();
    assert!(LIBDIR.join("include/ompx-source-info.h").is_file());
}

#[test]
fn libdir_survives_a_crowd_damage_and_a_folder_that_others_can_change() {
    let (cache, temporary) = (scratch(), scratch());
    let libdir = || {
        let mut command = offload();
        run(command.arg("libdir").env("XDG_CACHE_HOME", cache.path()).env("TMPDIR", temporary.path()))
    };
    let folders: Vec<_> = std::thread::scope(|scope| {
        let crowd: Vec<_> = (0..64).map(|_| scope.spawn(|| libdir().success().stdout)).collect();
        crowd.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(folders.iter().all(|folder| *folder == folders[0] && Path::new(folder).starts_with(&cache)));

    let (library, whole) =
        (Path::new(folders[0].trim()).join("liboffload.so"), fs::read(LIBDIR.join("liboffload.so")).unwrap());
    assert!(fs::read(&library).unwrap() == whole);
    fs::write(&library, "cut short").unwrap();
    libdir().success();
    assert!(fs::read(&library).unwrap() == whole);

    fs::set_permissions(cache.path().join("offload"), Permissions::from_mode(0o777)).unwrap();
    let fallback = libdir().success().stdout;
    assert!(Path::new(&fallback).starts_with(&temporary));
    fs::set_permissions(Path::new(fallback.trim()).parent().unwrap(), Permissions::from_mode(0o777)).unwrap();
    libdir().exits(1).says(&["set XDG_CACHE_HOME", "others can change it"]);
}

#[test]
fn devices_lists_each_device() {
    let table = run(offload().arg("devices")).success().stdout;
    assert!(table.lines().count() == 5 && table.lines().last().unwrap().starts_with("3       cpu   CPU-3 "), "{table}");

    let json = run(offload().args(["devices", "--json"]).env("OFFLOAD_CPU_DEVICES", "2")).success().stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let [_, second] = &json["devices"].as_array().unwrap()[..] else { panic!("{json}") };
    assert!(second["number"] == 1 && second["kind"] == "cpu" && second["memory_bytes"].as_u64() > Some(0), "{json}");
    run(offload().arg("devices").env("OFFLOAD_CPU_DEVICES", "65")).exits(1).says(&["a whole number from 0 to 64"]);
}
