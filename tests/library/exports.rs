//! What the shared library exports.

use crate::support::{LIBDIR, LLVM_LIBRARIES, libgomp, run};
use object::Object;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

fn exports(library: &Path) -> BTreeSet<String> {
    let bytes = std::fs::read(library).unwrap();
    let symbols = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes).unwrap().exports().unwrap();
    symbols.iter().map(|symbol| String::from_utf8_lossy(symbol.name()).into_owned()).collect()
}

fn is_openacc(name: &str) -> bool {
    ["acc_", "accx_", "GOACC_", "GOMP_offload_register_ver", "GOMP_offload_unregister_ver"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Whether `name@version` has one of libgomp's versions for OpenMP.
fn is_gccs_openmp(symbol: &str) -> bool {
    symbol.contains("@GOMP_") || symbol.contains("@OMP_")
}

/// The definitions that are wanted, as `name@version`, or as `name@@version` for a default one.
fn symbols(library: &Path, is_wanted: fn(&str) -> bool) -> BTreeSet<String> {
    let listing = run(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library)).success().stdout;
    listing.split_whitespace().filter(|word| is_wanted(word)).map(str::to_owned).collect()
}

fn is_for_flangs_images(name: &str) -> bool {
    name.starts_with("__kmpc_target_") || name == "__kmpc_parallel_60" || name.contains("_static_loop_")
}

/// They would take the place of libomp's for every program.
#[test]
fn it_exports_none_of_libomps_entry_points() {
    let (ours, libomps) =
        (exports(&LIBDIR.join("libomptarget.so")), exports(&Path::new(LLVM_LIBRARIES).join("libomp.so.5")));
    assert_eq!(ours.intersection(&libomps).find(|name| name.starts_with("__kmpc_")), None);
}

#[test]
fn it_exports_llvms_interface_and_little_else() {
    let (ours, llvms) =
        (exports(&LIBDIR.join("libomptarget.so")), exports(&Path::new(LLVM_LIBRARIES).join("libomptarget.so")));
    let unsupported = [
        "__llvmPopCallConfiguration",
        "__llvmPushCallConfiguration",
        "__tgt_activate_record_replay",
        "__tgt_target_kernel_replay",
        "llvmLaunchKernel",
    ];
    assert_eq!(llvms.difference(&ours).filter(|name| *name != "VERS1.0").collect::<Vec<_>>(), unsupported);
    let for_libomp =
        ["__tgt_get_num_devices", "omp_get_interop_rc_desc", "omp_get_interop_rec_desc", "ompt_start_tool"];
    let is_for_clang_23 = |name: &str| {
        name.contains("_gprivate_")
            || ["__llvm_omp_indirect_call_lookup", "__tgt_register_rpc_callback"].contains(&name)
    };
    let for_gcc = symbols(&LIBDIR.join("liboffload.so"), is_gccs_openmp);
    let is_only_for_gcc = |name: &str| for_gcc.iter().any(|symbol| symbol.starts_with(&format!("{name}@@")));
    let ours = BTreeSet::from_iter(ours.into_iter().filter(|name| !is_for_flangs_images(name)));
    let others = ours.difference(&llvms).filter(|name| {
        !is_openacc(name)
            && !is_only_for_gcc(name)
            && !is_for_clang_23(name)
            && !name.starts_with("ol")
            && !name.starts_with("offload_")
    });
    assert_eq!(others.collect::<Vec<_>>(), for_libomp);
}

#[test]
fn it_exports_all_of_llvms_liboffload_and_declares_the_rest() {
    let [ours, llvms] = [&LIBDIR, Path::new(LLVM_LIBRARIES)].map(|folder| {
        BTreeSet::from_iter(
            exports(&folder.join("libLLVMOffload.so")).into_iter().filter(|name| name.starts_with("ol")),
        )
    });
    assert!(llvms.contains("olInitWithCodeLoc") && llvms.is_subset(&ours), "{:?}", llvms.difference(&ours));
    let header = std::fs::read_to_string(LIBDIR.join("include/offload.h")).unwrap();
    for name in ours.difference(&llvms) {
        assert!(name.starts_with("olx") && header.contains(&format!(" {name}(")), "{name} is not declared");
    }
}

/// Each default definition for OpenACC, as `name@@version`.
fn openacc_symbols(library: &Path) -> BTreeSet<String> {
    symbols(library, |word| is_openacc(word) && word.contains("@@"))
}

#[test]
fn it_exports_libgomps_openacc_under_the_same_versions_and_declares_the_rest() {
    let (ours, gccs) = (openacc_symbols(&LIBDIR.join("libacctarget.so")), openacc_symbols(libgomp().as_ref()));
    let of_gcc_5 = ["GOACC_get_num_threads@@GOACC_2.0", "GOACC_get_thread_num@@GOACC_2.0", "GOACC_parallel@@GOACC_2.0"];
    assert_eq!(gccs.difference(&ours).collect::<Vec<_>>(), of_gcc_5);
    let headers = ["openacc.h", "openacc_3_3.inc"]
        .map(|name| std::fs::read_to_string(LIBDIR.join("include").join(name)).unwrap());
    // A newer gfortran's own module declares those that end in `_h_`.
    let names = ours.difference(&gccs).map(|symbol| symbol.split('@').next().unwrap());
    for name in names.filter(|name| !name.ends_with("_h_")) {
        let declarations = [format!("{name}("), format!("name='{name}'")];
        assert!(
            headers.iter().zip(&declarations).any(|(header, text)| header.contains(text)),
            "{name} is not declared"
        );
    }
}

/// Programs are linked to these, so one may be added to the list but none may ever go.
#[test]
fn the_exported_symbols_are_those_that_are_listed() {
    let mut nm = Command::new("nm");
    nm.args(["--dynamic", "--defined-only", "--just-symbols"]).arg(LIBDIR.join("liboffload.so")).env("LC_ALL", "C");
    let (actual, listed) = (run(&mut nm).success().stdout, include_str!("exports.txt"));
    let missing_from = |all: &str, some: &'_ str| -> Vec<String> {
        some.lines().filter(|name| !all.lines().any(|own| own == *name)).map(str::to_owned).collect()
    };
    assert_eq!((missing_from(&actual, listed), missing_from(listed, &actual)), (vec![], vec![]), "gone, and new");
}
