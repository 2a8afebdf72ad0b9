//! How OpenMP's idle threads wait under `offload check`.

use crate::support::{offload, run};

fn policy(subcommand: &str, settings: &[(&str, &str)]) -> String {
    let mut command = offload();
    command.args([subcommand, "--", "sh", "-c", "printf %s \"$OMP_WAIT_POLICY\""]).envs(settings.iter().copied());
    run(&mut command).success().stdout
}

#[test]
fn they_sleep_unless_the_user_has_chosen() {
    assert_eq!(policy("check", &[]), "passive");
    assert_eq!(policy("check", &[("OMP_WAIT_POLICY", "active")]), "active");
    assert_eq!(policy("check", &[("KMP_BLOCKTIME", "5")]), "");
    assert_eq!(policy("check", &[("GOMP_SPINCOUNT", "100")]), "");
    assert_eq!(policy("run", &[]), "");
}
