//! How plugins start and end, and live beside other tools.

use super::{LOGGER, THREE, log, logger, plugin, scenario};
use crate::support::{Binary, acc_logger, offload, ompt_logger, run, source};

#[test]
fn several_run_together_and_beside_ompt_and_acc_prof_tools() {
    let (second, ompt, prof) = (logger(&["-DNAME=\"second\""]), ompt_logger(&["-DPLAIN"]), acc_logger(&[]));
    let alone = run(scenario(&mut THREE.with_tools(&[&LOGGER]), "share")).passed();
    let tools_alone = run(scenario(&mut THREE.with_tools(&[&ompt, &prof]), "share")).passed();
    let all = run(scenario(&mut THREE.with_tools(&[&LOGGER, &ompt, &second, &prof, &LOGGER]), "share")).passed();
    assert_eq!([log(&all, "plugin"), log(&all, "second")], [log(&alone, "plugin"), log(&alone, "plugin")]);
    for tool in ["tool", "acc"] {
        assert_eq!(log(&all, tool).lines().count(), log(&tools_alone, tool).lines().count());
        assert!(log(&all, tool).lines().count() > 5, "{all:?}");
    }

    let order = all.stdout.lines().filter(|line| line.contains(": ol 0 compute{") || line.contains(": ol 0 }compute"));
    assert_eq!(Vec::from_iter(order.map(|line| &line[..6])), ["plugin", "second", "second", "plugin"]);
}

#[test]
fn a_plugin_hears_only_what_it_chooses() {
    let (choosy, declining) = (logger(&["-DONLY_OPENACC_LAUNCHES"]), logger(&["-DDECLINE", "-DNAME=\"declining\""]));
    let output = run(scenario(&mut THREE.with_tools(&[&declining, &choosy]), "share")).passed();
    assert_eq!(log(&output, "declining"), "start 1\n");
    let log = log(&output, "plugin");
    let outline = log.lines().map(|line| Vec::from_iter(line.split(' ').take(3)).join(" "));
    let events = ["initialize", "compute{", "launch", "}compute", "finalize"].map(|event| format!("acc 0 {event}"));
    assert_eq!(Vec::from_iter(outline), [&["start 1".to_owned()], &events[..], &["finish".to_owned()]].concat());
}

#[test]
fn a_version_that_the_runtime_lacks_is_refused() {
    for (version, reason) in [("2", "is for version 2 of the plugin interface"), ("0", "has no version")] {
        let plugin = logger(&[&format!("-DVERSION={version}")]);
        let refused =
            run(scenario(&mut THREE.with_tools(&[&plugin]), "share")).exits(125).says(&[plugin.name(), reason]);
        assert_eq!(refused.stdout, "");

        let warned = run(scenario(&mut THREE.on_libdir(), "share").env("OFFLOAD_TOOLS", &plugin.path)).success();
        assert_eq!((&*log(&warned, "plugin"), warned.stderr.matches(reason).count()), ("", 1), "{warned:?}");
    }
}

#[test]
fn a_library_that_cannot_be_loaded_is_named_in_a_program_that_has_only_the_c_interface() {
    let mut command = THREE.on_libdir();
    let output = run(scenario(&mut command, "forked").env("OFFLOAD_TOOLS", "/no/such/plugin.so"));
    output.success().says(&["the plugin /no/such/plugin.so cannot be loaded"]);
}

#[test]
fn static_objects_outlast_the_programs_destructors_and_callbacks_may_offload() {
    let statics = plugin(&source("plugins/statics.cpp"), &["-std=c++20"]);
    let output = run(scenario(&mut THREE.with_tools(&[&statics]), "destructor")).passed();
    assert_eq!(log(&output, "statics"), "finish, alive\ndestroyed after 2 launches\n");
}

#[test]
fn static_objects_are_not_made_in_a_shell_and_outlast_a_plugin_that_is_loaded_late() {
    let statics = plugin(&source("plugins/statics.cpp"), &["-std=c++20"]);
    let with_plugin =
        |program: &[&str]| run(offload().args(["run", "--tool", statics.name(), "--"]).args(program)).success();
    assert_eq!(with_plugin(&["true"]).stdout, "");

    let library = Binary::for_libgomp("plugins/three_acc.c", &["-shared", "-fPIC"]);
    let script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).add_with_openacc((ctypes.c_long * 32)())";
    let output = with_plugin(&["/usr/bin/python3", "-c", script, library.name()]);
    assert_eq!(log(&output, "statics"), "finish, alive\ndestroyed after 1 launches\n");
}

#[test]
fn finish_waits_for_the_callbacks_of_threads_that_still_offload() {
    let slow = plugin(&source("plugins/slow.c"), &[]);
    let output = run(scenario(&mut THREE.with_tools(&[&slow]), "leave_a_thread")).passed();
    assert_eq!(log(&output, "slow"), "0 running, called\n");
}

#[test]
fn a_forked_child_goes_on_and_has_its_own_end() {
    let log = log(&run(scenario(&mut THREE.with_tools(&[&LOGGER]), "forked")).passed(), "plugin");
    let counts =
        ["start", "initialize", "complete launch", "finalize", "finish"].map(|event| log.matches(event).count());
    assert_eq!(counts, [1, 1, 2, 2, 2], "{log}");
}

#[test]
fn a_plugin_hears_of_failures_and_finishes_after_a_fatal_one() {
    let log = log(&run(scenario(&mut THREE.with_tools(&[&LOGGER]), "refused")).exits(1), "plugin");
    assert!(log.contains("ol 0 allocate failed: ") && log.contains(&(1_u64 << 60).to_string()), "{log}");
    assert!(log.ends_with("omp 0 unload\nomp 0 finalize\nol 0 unload\nol 0 finalize\nfinish\n"), "{log}");
}
