//! Gives the library its name, its symbol versions and its wrappers of cancellation points.

fn main() {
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
