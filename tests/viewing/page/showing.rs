//! What the page says without being asked.

use super::reading::{page_file, page_of};
use super::scenes;
use crate::support::recording::Recording;
use crate::support::{Binary, run};
use serde_json::json;

#[test]
fn it_shows_the_headline_ranges_and_pauses_in_light_and_dark() {
    let recording = scenes::phases();
    let mut page = page_of(&recording);
    let printed = recording.run(&["report"]).success().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let headline = page.texts("#headline li");
    assert!(headline[0].contains("is device work") && headline.iter().all(|sentence| printed.contains(sentence)));
    assert_eq!(page.texts(".lane"), ["recording", "main thread, ranges", "main thread", "device 0"]);
    assert!(page.column("Ranges", 0).contains(&"set `up`".to_owned()));
    let (range, pause) = (page.patches("range")[0], page.patches("paused")[0]);
    assert!(page.tip_at(range).starts_with("set `up`") && page.tip_at(pause).starts_with("paused"));
    page.click_at(range, 1);
    page.press(&["ArrowRight"]);
    assert_eq!([page.text("#selected"), page.fact("Duration")], ["checkpoint", ""]);

    // WCAG's ratio of contrast.
    let contrast = "((canvas) => {
        const light = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`).match(/\\w\\w/g)
            .map(part => ((parseInt(part, 16) / 255 + 0.055) / 1.055) ** 2.4)
            .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
        const ratio = (one, other) => Math.max(light(one) / light(other), light(other) / light(one));
        return Math.min(
            ...['text', 'faint', 'accent'].flatMap(text => ['page', 'card', 'stripe'].map(back => ratio(text, back))),
            ...'omp acc core kernel upload download transfer wait other submission range paused'.split(' ')
                .map(back => ratio('ink', back)));
    })($('canvas'))";
    let backgrounds = ["light", "dark"].map(|scheme| {
        page.prefer(scheme);
        assert!(page.ask(contrast).as_f64().unwrap() >= 4.5, "{scheme}");
        assert!(!page.patches("selection").is_empty(), "{scheme}");
        page.ask("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);

    let whole = page.shown();
    page.visit(&page_file(&recording, &["--range", "step"]));
    assert!(page.shown() < whole && page.patches("upload").is_empty() && page.patches("kernel").len() == 3);
    page.assert_quiet();
}

#[test]
fn it_marks_the_cut_and_work_that_is_not_done() {
    let mut page = page_of(&scenes::hung());
    assert_eq!(page.texts(".lane")[2], "device 0, queue 3 1 unfinished, 2 never started");
    let (hung, cut) = (page.patches("kernel")[1], page.patches("alarm"));
    assert!(cut.len() >= 3 && cut.iter().all(|place| (place[0] - cut[0][0]).abs() < 2.0), "{cut:?}");
    assert!(page.tip_at(cut[0]).starts_with("cut short"));
    page.click_at(hung, 1);
    assert!(page.text("#selected") == "kernel spin (unfinished)" && page.fact("Duration").starts_with("at least "));
    for name in ["x", "y"] {
        page.press(&["ArrowRight"]);
        assert_eq!(page.text("#selected"), format!("download {name} (never started)"));
        assert_eq!(["Size", "Duration", "Bandwidth"].map(|name| page.fact(name)), ["4.00 KiB (4,096 bytes)", "", ""]);
    }
    page.assert_quiet();
}

#[test]
fn an_empty_trace_is_explained_and_names_stay_text() {
    let mut page = page_of(&scenes::empty());
    assert!(page.text("#empty").starts_with("This trace has no events. The program may have"));
    assert_eq!(page.text("#timeline, #loading"), "");

    let (program, recording) = (Binary::program("recording/names.c"), Recording::new());
    run(&mut recording.record(&["-q"], &program.path));
    page.visit(&page_file(&recording, &[]));
    page.search("upload");
    page.press(&["Enter"]);
    assert!(page.fact("Where").starts_with("<img src=x onerror=") && page.text("#selected").contains("</script><b>"));
    assert!(page.column("Variables", 0)[0].contains("</script><b>"));
    assert_eq!(page.ask("[$$('img, b').length, document.title]"), json!([0, "binary – offload report"]));
    page.assert_quiet();
}
