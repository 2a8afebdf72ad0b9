//! What the shared library exports and needs.

use crate::support::{LIBDIR, LLVM_LIBRARIES, repository, run};
use object::Object;
use std::collections::BTreeSet;
use std::path::Path;

fn exports(library: &Path) -> BTreeSet<String> {
    let bytes = std::fs::read(library).unwrap();
    let symbols = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes).unwrap().exports().unwrap();
    symbols.iter().map(|symbol| String::from_utf8_lossy(symbol.name()).into_owned()).collect()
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
    assert_eq!(ours.difference(&llvms).collect::<Vec<_>>(), for_libomp);
}

#[test]
fn the_core_depends_on_no_front_end() {
    let mut tree = std::process::Command::new(env!("CARGO"));
    tree.args(["tree", "--offline", "--package", "liboffload", "--prefix", "none"]).current_dir(repository(""));
    let packages = run(&mut tree).success().stdout;
    let from_this_workspace: Vec<_> = packages.lines().filter(|line| line.contains(" (/")).collect();
    assert!(matches!(from_this_workspace[..], [only] if only.starts_with("liboffload ")), "{packages}");
}
