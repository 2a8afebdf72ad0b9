//! Selecting slices, following their links, and moving about.

use super::reading::{page_file, page_of};
use super::scenes;
use crate::support::browser::Browser;
use crate::support::recording::Recording;
use crate::support::{Binary, repository, run};
use serde_json::json;

const CONTROL: u32 = 2;
const SHIFT: u32 = 8;

impl Browser {
    fn drag(&mut self, from: [f64; 2], to: [f64; 2], modifiers: u32) {
        for (kind, place) in [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)] {
            self.mouse(kind, place, json!({"button": "left", "buttons": 1, "modifiers": modifiers}));
        }
    }
}

#[test]
fn a_slice_is_selected_by_mouse_or_keys_and_its_details_stay_and_can_be_copied() {
    let recording = scenes::phases();
    let mut page = page_of(&recording);
    let kernel = page.patches("kernel")[1];
    page.click_at(kernel, 1);
    page.mouse("mouseMoved", [2.0, 2.0], json!({}));
    assert_eq!([page.text("#tip"), page.text("#selected")], ["", "kernel relax"]);
    let facts = ["Call path", "Lane", "Grid", "Block"].map(|name| page.fact(name));
    assert_eq!(facts, ["helper.c:7 < solver.c:20", "device 0", "32x4", "128"]);
    assert!(!page.patches("selection").is_empty());

    page.click("$('#copy')");
    page.ask("document.body.appendChild(document.createElement('textarea')).focus()");
    page.press(&["Paste"]);
    let copied = page.ask("$('textarea').value").as_str().unwrap().to_owned();
    assert!(
        copied.starts_with("kernel relax\nCall path: helper.c:7 < solver.c:20\n") && copied.contains("Grid: 32x4\n")
    );
    page.ask("$('textarea').remove(), scrollTo(0, 0)");

    page.click_at(kernel, 1);
    let start = page.fact("Start");
    page.press(&["ArrowLeft", "ArrowLeft"]);
    assert_eq!([page.text("#selected"), page.fact("Size")], ["download", "128 B"]);
    page.press(&["ArrowRight", "ArrowRight"]);
    assert_eq!(page.fact("Start"), start);
    page.press(&["ArrowUp"]);
    assert_eq!([page.text("#selected"), page.fact("Lane")], ["submit kernel relax", "main thread"]);
    page.press(&["ArrowUp", "ArrowUp"]);
    assert_eq!([page.text("#selected"), page.fact("Lane")], ["step", "main thread, ranges"]);
    page.press(&["Escape"]);
    assert!(page.text("#details").is_empty() && page.patches("selection").is_empty());

    // With no mouse at all: past the search field and three buttons.
    page.visit(&page_file(&recording, &["--all"]));
    page.press(&["Tab", "Tab", "Tab", "Tab", "Tab", "ArrowRight", "ArrowDown", "ArrowDown"]);
    assert_eq!(page.ask("document.activeElement.id"), "canvas");
    assert_ne!(page.text("#selected"), "");
    page.click("$('summary')");
    assert!(page.text("#keys").contains("←→ Previous or next event"), "{}", page.text("#keys"));
    page.assert_quiet();
}

#[test]
fn a_kernel_and_the_thread_that_issued_it_lead_to_each_other() {
    let mut page = page_of(&scenes::nowait());
    let lanes = page.texts(".lane");
    assert_eq!(lanes[0], "main thread, issues nowait");
    let helper = lanes[2].strip_suffix(" runs nowait for main thread").unwrap();

    let kernel = page.patches("kernel")[0];
    page.click_at(kernel, 1);
    let links = [
        "Issued by main thread: issue omp target".to_owned(),
        format!("Run by {helper}: omp target"),
        format!("Submitted by {helper}: submit kernel second"),
    ];
    assert_eq!(page.texts("#links button"), links);
    page.follow("Submitted by");
    assert_eq!([page.text("#selected"), page.fact("Bandwidth")], ["submit kernel second", ""]);
    page.follow("Issued by");
    assert_eq!([page.text("#selected"), page.fact("Where")], ["issue omp target", "solver.c:32"]);

    // It was issued second, though it ran first.
    page.press(&["ArrowLeft"]);
    page.follow("Ran on device 0");
    assert_eq!(page.text("#selected"), "kernel first");
    page.press(&["[", "["]);
    assert_eq!([page.text("#selected"), page.fact("Where")], ["omp target", "solver.c:31"]);
    page.press(&["]", "]"]);
    assert_eq!(page.text("#selected"), "kernel first");

    let (program, recording) = (Binary::program("viewing/page/nowait.c"), Recording::new());
    run(&mut recording.record(&["-q"], &program.path)).success();
    page.visit(&page_file(&recording, &[]));
    page.search("kernel");
    page.press(&["Enter"]);
    assert_eq!([page.fact("Lane"), page.fact("Grid")], ["device 0", "2"]);
    page.follow("Issued by main thread");
    assert_eq!([page.text("#selected"), page.fact("Where")], ["issue omp target", "nowait.c:4"]);
    page.assert_quiet();
}

/// What is under a pixel depends on the times, so this has a trace whose times are fixed.
#[test]
fn the_mouse_zooms_and_moves_and_the_tooltip_follows_the_keys() {
    let recording = Recording::new();
    std::fs::copy(repository("tests/traces/format-1.trace"), recording.trace()).unwrap();
    let mut page = page_of(&recording);
    for colour in ["omp", "acc", "submission", "kernel"] {
        assert!(!page.patches(colour).is_empty(), "nothing is painted as {colour}");
    }
    let memory = page.place_of("$$('.lane').find(lane => lane.textContent.includes('memory'))");
    assert!(page.tip_at([700.0, memory[1]]).contains(" allocated"));

    let (whole, first) = (page.shown(), page.patches("omp")[0]);
    let tip = page.tip_at(first);
    assert!(tip.starts_with("omp target pipeline.c:11 (OpenMP)"), "{tip}");
    page.mouse("mouseWheel", first, json!({"deltaX": 0, "deltaY": -400, "modifiers": CONTROL}));
    page.wait_for("!/Showing (.*) of \\1/.test($('#range').textContent)");
    assert!((page.shown() * 4.0 / whole - 1.0).abs() < 0.02);
    assert_eq!(page.tip_at(first), tip);
    for key in ["d", "+", "d", "0"] {
        let before = page.text("#tip");
        page.press(&[key]);
        let after = page.text("#tip");
        page.tip_at([2.0, 2.0]);
        assert_eq!(after, page.tip_at(first), "after {key}");
        assert!(key != "0" || after != before && after == tip);
    }

    page.drag([600.0, first[1]], [800.0, first[1]], SHIFT);
    assert!((0.15..0.3).contains(&(page.shown() / whole)));
    let before = page.patches("omp");
    page.drag([700.0, first[1]], [600.0, first[1]], 0);
    assert!(page.patches("omp") != before && page.text("#details").is_empty());
    page.click("$('#zoom-all')");
    assert_eq!(page.shown(), whole);
    page.click_at(first, 2);
    assert_eq!([page.tip_at([400.0, first[1]]), page.tip_at([1100.0, first[1]])], [&*tip, &*tip]);

    let uploaded = "$$('table[aria-label=Variables] th button').find(heading => heading.textContent === 'Uploaded')";
    page.click(uploaded);
    assert_eq!(page.column("Variables", 4), ["200 KiB", "100 KiB", "100 KiB", "6.25 KiB"]);
    page.click(uploaded);
    assert_eq!(page.column("Variables", 0)[0], "bias");
    page.assert_quiet();
}

#[test]
fn the_wheel_reaches_hidden_lanes_and_a_phone_shows_long_names() {
    let mut page = page_of(&scenes::queues());
    let (whole, place) = (page.shown(), page.patches("kernel")[0]);
    page.mouse("mouseWheel", place, json!({"deltaX": 0, "deltaY": 3000}));
    page.wait_for(
        "$$('.lane').at(-1).getBoundingClientRect().bottom <= $('#scroller').getBoundingClientRect().bottom + 1",
    );
    let last = *page.patches("kernel").last().unwrap();
    page.click_at(last, 1);
    assert_eq!((page.fact("Lane"), page.shown()), ("device 0, queue 1039".to_owned(), whole));
    page.press(&["Escape"]);

    page.become_phone([390, 640]);
    page.ask("$('#timeline').scrollIntoView(), $('#scroller').scrollTop = 0");
    let kernel = page.patches("kernel")[2];
    page.touch(&[&[kernel]]);
    assert_eq!(page.fact("Lane"), "device 0, queue 1002");
    let short = page.text("#selected");
    assert!(short.starts_with("kernel Kokkos::parallel_for<") && short.ends_with("Last>more") && short.len() < 110);
    assert_eq!(page.ask("[innerWidth, document.documentElement.scrollWidth]"), json!([390, 390]));
    assert!(page.ask("Math.max(...$$('tbody').map(row => row.offsetHeight))").as_u64().unwrap() < 40);
    let is_cut = "lane => lane.scrollWidth > lane.clientWidth || lane.scrollHeight > lane.clientHeight";
    assert_eq!(page.ask(&format!("$$('.lane').some({is_cut})")), false);
    assert_eq!(page.texts(".lane")[40], "device 0, queue 1039");

    let y = kernel[1];
    page.touch(&[&[[220.0, y], [260.0, y]], &[[200.0, y], [280.0, y]], &[[160.0, y], [320.0, y]]]);
    assert!((3.0..5.0).contains(&(whole / page.shown())), "{}", page.text("#range"));
    let before = page.patches("acc");
    page.touch(&[&[[300.0, y]], &[[270.0, y]], &[[200.0, y]]]);
    assert!(page.patches("acc") != before && page.fact("Lane") == "device 0, queue 1002");

    for parent in ["#selected", "table[aria-label=Kernels] td"] {
        let more = page.place_of(&format!("$('{parent} button')"));
        page.touch(&[&[more]]);
        page.wait_for(&format!("$('{parent} .long')?.offsetHeight < 200"));
        assert!(page.text(&format!("{parent} .long")).ends_with(&scenes::template_name()));
    }
    page.assert_quiet();
}
