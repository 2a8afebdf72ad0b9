//! What plugins add to a construct that has run before.

use super::plugin;
use crate::support::{Binary, run, source};

#[test]
fn only_device_times_cost_allocations_and_reads_of_a_clock() {
    let program = Binary::mixed(&source("plugins/steady.c"), &source("plugins/three_acc.c"));
    let [empty, timed] = [&[][..], &["-DTIMES"]].map(|flags| plugin(&source("plugins/empty.c"), flags));
    let cost = |plugins: &[&Binary]| run(&mut program.with_tools(plugins)).success().stdout;
    assert_eq!([cost(&[]), cost(&[&empty])], ["0 allocations, 0 reads\n"; 2]);
    // Each language has two copies and a launch, and the count of reads includes three runs to warm up.
    assert_eq!(cost(&[&timed]), format!("{} allocations, {} reads\n", 6 * 1000, 2 * 6 * 1003));
}
