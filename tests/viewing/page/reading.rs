//! Reads the page as its user does: by its words and its pixels.

use crate::support::browser::Browser;
use crate::support::recording::Recording;
use serde_json::json;
use std::path::PathBuf;

/// Writes a page, with a name of its own for each set of `options`.
pub(super) fn page_file(recording: &Recording, options: &[&str]) -> PathBuf {
    let name = format!("page{}.html", options.concat());
    recording.run(&[&["report", "--html", &name], options].concat()).success();
    recording.path(&name)
}

pub(super) fn page_of(recording: &Recording) -> Browser {
    Browser::open(&page_file(recording, &[]))
}

/// An expression for the first row of a table that has all of `cells`.
pub(super) fn row(table: &str, cells: &[&str]) -> String {
    format!(
        "$$('table[aria-label=\"{table}\"] tbody').find(row => {}.every(text => \
            [...row.querySelectorAll('td')].some(cell => cell.textContent === text)))",
        json!(cells)
    )
}

impl Browser {
    /// What can be read in the elements that a selector finds.
    pub(super) fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = "filter(each => each.checkVisibility()).map(each => each.innerText.replace(/\\s+/g, ' ').trim())";
        serde_json::from_value(self.ask(&format!("$$('{selector}').{texts}"))).unwrap()
    }

    pub(super) fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("|")
    }

    pub(super) fn column(&mut self, table: &str, column: usize) -> Vec<String> {
        self.texts(&format!("table[aria-label=\"{table}\"] tr:first-child > td:nth-child({})", column + 1))
    }

    /// One of the selected slice's details; empty if it lacks it.
    pub(super) fn fact(&mut self, name: &str) -> String {
        let facts = self.texts("#facts div");
        facts.iter().find_map(|fact| fact.strip_prefix(name)).unwrap_or_default().trim().to_owned()
    }

    pub(super) fn follow(&mut self, link: &str) {
        self.click(&format!("$$('#links button').find(link => link.textContent.startsWith('{link}'))"));
    }

    /// Returns the count of matches.
    pub(super) fn search(&mut self, query: &str) -> String {
        self.press(&["Escape", "/"]);
        self.type_text(query);
        self.text("#count")
    }

    /// The middle of each patch of one of the page's colours that is not dimmed, in the window's coordinates. They are
    /// in order from top to bottom, and then from left to right.
    pub(super) fn patches(&mut self, colour: &str) -> Vec<[f64; 2]> {
        let places = self.ask(&format!(
            "((canvas) => {{
                const hex = getComputedStyle(canvas).getPropertyValue('--{colour}').trim().slice(1).match(/../g);
                const parts = hex.map(part => parseInt(part, 16)), {{ width, height }} = canvas;
                const {{ data }} = canvas.getContext('2d').getImageData(0, 0, width, height);
                const has = (x, y) => x >= 0 && x < width && y >= 0 && data[4 * (y * width + x) + 3] > 120 &&
                    parts.every((part, index) => Math.abs(part - data[4 * (y * width + x) + index]) < 24);
                const corner = canvas.getBoundingClientRect(), found = [];
                for (const lane of $$('#labels > :not([hidden], #corner)').map(lane => lane.getBoundingClientRect()))
                    for (let y = lane.y - corner.y + 6; y < lane.bottom - corner.y - 6; y += 20)
                        for (let x = 0, start = 0; x <= width; x++) {{
                            if (has(x, Math.round(y))) continue;
                            if (x > start) found.push([corner.x + (start + x) / 2, corner.y + y + 8]);
                            start = x + 1;
                        }}
                return found;
            }})($('canvas'))"
        ));
        serde_json::from_value(places).unwrap()
    }

    pub(super) fn tip_at(&mut self, place: [f64; 2]) -> String {
        self.mouse("mouseMoved", place, json!({}));
        self.text("#tip")
    }

    /// The nanoseconds on the screen.
    pub(super) fn shown(&mut self) -> f64 {
        let text = self.text("#range");
        let words = Vec::from_iter(text.split(' '));
        let power = ["ns", "µs", "ms", "s"].iter().position(|unit| *unit == words[2]).unwrap();
        words[1].parse::<f64>().unwrap() * 1e3f64.powi(power as i32)
    }
}
