//! The folder in which the command unpacks its libraries.

use crate::support::{offload, run, scratch};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

#[test]
fn a_home_that_cannot_be_written_and_a_planted_link_are_passed_over() {
    let (temporary, planted) = (scratch(), scratch());
    let libdir = || {
        run(offload().arg("libdir").env_remove("XDG_CACHE_HOME").env("HOME", "/proc").env("TMPDIR", temporary.path()))
    };
    let folder = libdir().success().stdout;
    let root = Path::new(folder.trim()).parent().unwrap();
    assert_eq!(root.parent(), Some(temporary.path()));

    std::fs::remove_dir_all(root).unwrap();
    std::fs::set_permissions(planted.path(), Permissions::from_mode(0o777)).unwrap();
    std::os::unix::fs::symlink(planted.path(), root).unwrap();
    libdir().exits(1).says(&["set XDG_CACHE_HOME", "/proc/.cache/offload", "others can change it"]);
    assert_eq!(planted.path().read_dir().unwrap().count(), 0);

    std::fs::remove_file(root).unwrap();
    let set_mode = |mode| std::fs::set_permissions(temporary.path(), Permissions::from_mode(mode)).unwrap();
    set_mode(0o777);
    libdir().exits(1).says(&["others can replace what is in"]);
    set_mode(0o1777);
    libdir().success();
}
