//! Gives the library its name, its symbol versions and its wrappers of cancellation points.

use std::env;
use std::process::Command;

fn main() {
    // GNU ld refuses named versions beside the version script that rustc adds. rustup's toolchains come with lld.
    let sysroot = Command::new(env::var_os("RUSTC").expect("Cargo sets it")).arg("--print=sysroot").output();
    let sysroot = String::from_utf8(sysroot.expect("rustc can be started").stdout).expect("its path is text");
    let host = env::var("HOST").expect("Cargo sets it");
    println!("cargo::rustc-cdylib-link-arg=-B{}/lib/rustlib/{host}/bin/gcc-ld", sysroot.trim_end());
    println!("cargo::rustc-cdylib-link-arg=-fuse-ld=lld");

    let versions = concat!(env!("CARGO_MANIFEST_DIR"), "/versions.map");
    println!("cargo::rerun-if-changed={versions}");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={versions}");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libomptarget.so.22.1");
    // libomp and tools keep pointers into it, even when the library that brought it in is closed.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The bounds of the list of plugins are not for other libraries to see.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,start-stop-visibility=hidden");
    macro_rules! cancellation_points {
        ($($name:ident)*) => { [$(stringify!($name)),*] };
    }
    for name in include!("../support/frontend/src/cancel/points.rs") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap={name}");
    }
}
