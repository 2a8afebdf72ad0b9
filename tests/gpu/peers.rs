//! One executable on this runtime and on LLVM 22 or libgomp, each on the same double.

use crate::gpu_support::{LIMITS, Program, SM_90, SMALL_GPU, TWO_GPUS};
use crate::support::{LLVM_LIBRARIES, assert_same};
use drivers::Build;
use serde_json::Value;

fn show(launches: &[Value]) -> String {
    launches.iter().map(|launch| format!("{launch}\n")).collect()
}

/// Where one runtime has put two objects side by side, its record of the first runs on into the second.
fn cut_neighbours(ours: &mut Value, theirs: &mut Value) {
    for (key, our) in ours.as_object_mut().unwrap().iter_mut().filter(|(_, value)| value["input"].is_string()) {
        for side in ["input", "output"] {
            if let (Some(Value::String(our)), Some(Value::String(their))) =
                (our.get_mut(side), theirs[key].get_mut(side))
                && let shared @ 1.. = our.len().min(their.len())
            {
                our.truncate(shared);
                their.truncate(shared);
            }
        }
    }
}

/// The deliberate differences, which `docs/gpu-testing.md` lists too.
fn allow_for_differences(ours: &Value, theirs: &mut Value) {
    // LLVM writes the device environment after the constructors have run, so they see 0 devices and device 0.
    if ours["launch"] == "nvptx$device$init" {
        assert_eq!(
            (&ours["device_environment"]["devices"], &theirs["device_environment"]["devices"]),
            (&1.into(), &0.into())
        );
        theirs["device_environment"] = ours["device_environment"].clone();
    }
}

fn launches_as_llvm_does(name: &str, settings: &[(&str, &str)]) {
    let program = Program::new(SM_90, &format!("gpu/{name}"));
    let (ours, our_log) = program.on_offload().envs(settings).logged();
    let (theirs, their_log) = program.on_peer().envs(settings).logged();
    assert_eq!(ours.passed().stdout, theirs.passed_in(LLVM_LIBRARIES.as_ref()).stdout);
    let (mut ours, mut theirs) = (our_log.comparable_launches(), their_log.comparable_launches());
    for (our, their) in ours.iter_mut().zip(&mut theirs) {
        cut_neighbours(our, their);
        allow_for_differences(our, their);
        assert!(our == their, "ours:\n{our}\nLLVM's:\n{their}");
    }
    assert!(ours.len() == theirs.len() && ours.len() > 1, "ours:\n{}LLVM's:\n{}", show(&ours), show(&theirs));
}

macro_rules! comparisons {
    ($($test:ident: $file:literal, $settings:expr;)*) => {$(
        #[test]
        fn $test() {
            launches_as_llvm_does($file, &$settings);
        }
    )*};
}

comparisons! {
    trip_counts: "trip_counts.c", [];
    generic: "generic.c", [];
    clauses: "clauses.c", [];
    reductions: "reductions.c", [];
    reduction_slots: "reduction_slots.c", [];
    globals: "globals.c", [];
    constructors: "constructors.cpp", [];
    structs: "structs.c", [];
    firstprivate: "firstprivate.c", [];
    nowait: "nowait.c", [];
    two_devices: "devices.c", TWO_GPUS;
    bare: "bare.c", [];
    stack_and_heap: "limits.c", LIMITS;
    memory: "memory.c", [];
    teams_from_the_environment: "trip_counts.c", [("OMP_NUM_TEAMS", "50"), ("OMP_TEAMS_THREAD_LIMIT", "64")];
    generic_teams_from_the_environment: "generic.c", [("OMP_NUM_TEAMS", "5"), ("OMP_TEAMS_THREAD_LIMIT", "96")];
    short_loops_from_the_environment: "trip_counts.c", [("LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT", "8")];
}

/// With the comparisons, this shows that the interpreter runs each compiler's code as a GPU would.
#[test]
fn other_programs_give_right_results_on_the_peers_too() {
    for name in ["gpu/threads.c", "openmp/maps.c", "openmp/structs.c"] {
        Program::new(SM_90, name).on_peer().envs(&TWO_GPUS).run().passed_in(LLVM_LIBRARIES.as_ref());
    }
    for name in ["gpu/openacc_interop.c", "gpu/async_counter.c"] {
        let (output, log) = Program::new(Build::Nvptx, name).on_peer().envs(&SMALL_GPU).logged();
        assert!(output.success().stdout.ends_with(" 0 failed\n") && !log.launches().is_empty(), "{name}");
    }
}

#[test]
fn openacc_launches_as_libgomp_does() {
    let program = Program::new(Build::Nvptx, "gpu/openacc.c");
    let [ours, theirs] = [program.on_offload(), program.on_peer()].map(|session| {
        let (output, log) = session.logged();
        let shape = |launch: &&Value| {
            // Without `num_gangs`, each runtime has its own idea of how many fill the GPU.
            let grid =
                if launch["grid"][0].as_u64() > Some(500) { "many".to_owned() } else { launch["grid"].to_string() };
            format!("{} {grid} {}\n", launch["launch"], launch["block"])
        };
        (output.success().stdout, log.launches().iter().map(shape).collect::<String>())
    });
    assert_same(&ours.1, &theirs.1);
    assert!(ours.0 == theirs.0 && ours.1.lines().count() > 10);
}
