//! The page of `offload report --html`, in a real browser.

use crate::support::browser::Browser;
use crate::support::programs::LIVES;
use crate::support::recording::Recording;
use crate::support::{Binary, repository, run};
use serde_json::{Value, json};

/// Where the plot starts, and the middles of the first thread's two rows.
const LEFT: f64 = 190.0;
const CONSTRUCTS: f64 = 36.0;
const OPERATIONS: f64 = 56.0;

fn page(program: &Binary, arguments: &[&str]) -> (Browser, Recording) {
    let recording = Recording::new();
    run(recording.record(&["-q"], &program.path).args(arguments));
    (page_of(&recording), recording)
}

fn page_of(recording: &Recording) -> Browser {
    recording.run(&["report", "--html", "page.html"]).success();
    Browser::open(&recording.path("page.html"))
}

impl Browser {
    /// The places on the canvas that have one of the page's colours.
    fn painted(&mut self, colour: &str) -> Vec<[f64; 2]> {
        let places = self.ask(&format!(
            "((canvas) => {{
                const hex = getComputedStyle(canvas).getPropertyValue('--{colour}').trim().slice(1).match(/../g);
                const {{ data }} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height), found = [];
                for (let at = 0; at < data.length; at += 4)
                    if (data[at + 3] > 100 && hex.every((part, index) => Math.abs(parseInt(part, 16) - data[at + index]) < 4))
                        found.push([at / 4 % canvas.width, Math.floor(at / 4 / canvas.width)]);
                return found;
            }})($('canvas'))"
        ));
        serde_json::from_value(places).unwrap()
    }

    fn tip_at(&mut self, place: [f64; 2]) -> String {
        self.mouse("mouseMoved", place, json!({}));
        self.ask("$('#tip').hidden ? '' : $('#tip').textContent").as_str().unwrap().to_owned()
    }

    /// The nanoseconds on the screen.
    fn shown(&mut self) -> f64 {
        let text = self.ask("$('#range').value");
        let words = Vec::from_iter(text.as_str().unwrap().split(' '));
        words[1].parse::<f64>().unwrap()
            * 1e3f64.powi(["ns", "µs", "ms", "s"].iter().position(|unit| *unit == words[2]).unwrap() as i32)
    }

    fn column(&mut self, table: usize, column: usize) -> Value {
        self.ask(&format!("[...$$('tbody')[{table}].rows].map(row => row.cells[{column}].textContent)"))
    }
}

/// What is under a pixel depends on the times, so this has a trace whose times are fixed.
#[test]
fn it_shows_both_languages_and_answers_the_mouse() {
    let recording = Recording::new();
    std::fs::copy(repository("tests/traces/format-1.trace"), recording.trace()).unwrap();
    let mut page = page_of(&recording);
    assert_eq!(
        page.ask("$$('h2').map(title => title.textContent).join()"),
        "Timeline,Where the time goes,Constructs,Kernels,Variables,Devices"
    );
    for colour in ["omp", "acc", "kernel", "memory"] {
        assert!(!page.painted(colour).is_empty(), "nothing is painted as {colour}");
    }
    let (kernels, memory) = (page.painted("kernel"), page.painted("memory"));
    let lowest = kernels[kernels.len() - 1];
    assert!(
        page.tip_at([lowest[0] + 0.5, lowest[1] - 4.0]).starts_with("kernel refine #1\npipeline_acc.c:12 (OpenACC)")
    );
    assert!(page.tip_at(memory[0]).contains(" allocated"));

    let whole = page.shown();
    let first = page.painted("omp")[0];
    assert!(page.tip_at([first[0] + 2.0, CONSTRUCTS]).starts_with("omp target\npipeline.c:11 (OpenMP)"));
    page.mouse("mouseWheel", [first[0] + 2.0, CONSTRUCTS], json!({"deltaX": 0, "deltaY": -400}));
    assert!((page.shown() * 4.0 / whole - 1.0).abs() < 0.02);
    let before = page.painted("omp");
    for (kind, x) in [("mousePressed", 700.0), ("mouseMoved", 600.0), ("mouseReleased", 600.0)] {
        page.mouse(kind, [x, OPERATIONS], json!({"button": "left", "buttons": 1}));
    }
    assert_ne!(page.painted("omp"), before);
    page.ask("$('#zoom-all').click()");
    assert_eq!(page.shown(), whole);

    let sort = "$$('table')[3].querySelectorAll('th button')[4].click()";
    page.ask(sort);
    assert_eq!(page.column(3, 4), json!(["200 KiB", "100 KiB", "100 KiB", "6.25 KiB"]));
    page.ask(sort);
    assert_eq!(page.column(3, 0)[0], "bias");
    page.ask("$$('tbody')[3].rows[0].click()");
    assert_eq!(page.ask("$('#search').value"), "bias");
    assert!(page.painted("kernel").is_empty() && !page.painted("upload").is_empty());
    page.assert_quiet();
}

#[test]
fn a_million_events_can_be_zoomed_down_to_one() {
    let (mut page, recording) = page(&LIVES, &["kill", "84000"]);
    assert!(page.ask("$('#extent').textContent").as_str().unwrap().starts_with("1,008,002 events"));
    assert!(recording.path("page.html").metadata().unwrap().len() < 8 << 20);
    assert!(page.ask("$('#warnings').textContent").as_str().unwrap().contains("cut short"));
    let constructs = page.painted("omp");
    let place = [constructs[constructs.len() - 1][0].max(LEFT), CONSTRUCTS];
    for kind in ["mousePressed", "mouseReleased"] {
        page.mouse(kind, place, json!({"button": "left", "clickCount": 2}));
    }
    let middle = page.tip_at([700.0, CONSTRUCTS]);
    assert!(middle.starts_with("omp target\nlives.c:16") && middle == page.tip_at([400.0, CONSTRUCTS]), "{middle}");
    page.assert_quiet();
}

#[test]
fn names_stay_text() {
    let (mut page, _recording) = page(&Binary::program("recording/names.c"), &[]);
    assert!(page.column(1, 0)[0].as_str().unwrap().starts_with("<img src=x onerror="));
    assert!(page.column(3, 0)[0].as_str().unwrap().contains("</script><b>"));
    assert_eq!(page.ask("[$$('img, b').length, document.title]"), json!([0, "binary – offload report"]));
    page.assert_quiet();
}
