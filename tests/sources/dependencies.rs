//! Which crate may depend on which.

use crate::support::{repository, run};
use std::collections::BTreeSet;

#[test]
fn the_core_depends_on_no_front_end_nor_they_on_each_other() {
    for (package, expected) in [
        ("liboffload", &["liboffload"][..]),
        ("frontend", &["frontend", "liboffload"]),
        ("libomptarget", &["frontend", "liboffload", "libomptarget"]),
        ("libolcapi", &["frontend", "liboffload", "libolcapi"]),
        ("libacctarget", &["frontend", "libacctarget", "liboffload"]),
    ] {
        let mut tree = std::process::Command::new(env!("CARGO"));
        tree.args(["tree", "--offline", "--edges", "normal", "--package", package, "--prefix", "none"])
            .current_dir(repository(""));
        let packages = run(&mut tree).success().stdout;
        let ours: BTreeSet<_> =
            packages.lines().filter(|line| line.contains(" (/")).filter_map(|line| line.split(' ').next()).collect();
        // Anything may use that one.
        let ours = ours.into_iter().filter(|&name| name != "host-process");
        assert_eq!(Vec::from_iter(ours), expected);
    }
}
