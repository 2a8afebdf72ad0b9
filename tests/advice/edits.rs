//! Makes the edits of a report's changes to a source, as a script would.

use serde_json::Value;

/// Each clause of the source has one list item, and each kernel in C is one line.
pub(super) struct Editor {
    original: Vec<String>,
    /// For each line: what comes before it, itself, and what follows.
    edited: Vec<(Vec<String>, String, Vec<String>)>,
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

impl Editor {
    pub(super) fn new(source: &str) -> Self {
        let original = Vec::from_iter(source.lines().map(str::to_owned));
        Self { edited: original.iter().map(|line| (Vec::new(), line.clone(), Vec::new())).collect(), original }
    }

    pub(super) fn source(&self) -> String {
        let lines = self.edited.iter().flat_map(|(before, line, after)| before.iter().chain([line]).chain(after));
        lines.map(|line| format!("{line}\n")).collect()
    }

    fn next(&self, from: usize, is_it: impl Fn(&str) -> bool) -> usize {
        from + self.original[from..].iter().position(|line| is_it(line)).unwrap()
    }

    fn end_of_construct(&self, at: usize) -> usize {
        let directive = &self.original[at];
        if ["enter data", "exit data"].iter().any(|standalone| directive.contains(standalone)) {
            at
        } else if directive.contains("!$") {
            self.next(at, |line| line.trim() == "end do")
        } else if directive.contains(" data ") {
            self.next(at, |line| line == self.original[at + 1].replace('{', "}"))
        } else {
            at + 1
        }
    }

    /// `scene` is the index of the first line of the code that was recorded.
    pub(super) fn apply(&mut self, scene: usize, edit: &Value) {
        let at = edit["line"].as_u64().unwrap() as usize - 1;
        let text =
            Vec::from_iter(edit["text"].as_array().unwrap().iter().map(|line| line.as_str().unwrap().to_owned()));
        let mark = |mark| self.next(scene, |line| line.ends_with(mark));
        match edit["action"].as_str().unwrap() {
            "before_loop" => {
                let at = mark("region begins");
                self.edited[at].2.extend(text);
            }
            "after_loop" => {
                let at = mark("region ends");
                self.edited[at].0.splice(..0, text);
            }
            "insert_before" => {
                let is_continuation =
                    |&own: &usize| self.original[own - 1].ends_with('&') || self.original[own].starts_with("!$acc&");
                let continued = (1..=at).rev().take_while(is_continuation).count();
                self.edited[at - continued].0.extend(text);
            }
            "insert_after" => {
                let at = self.end_of_construct(at);
                self.edited[at].2.extend(text);
            }
            "set_clause" | "drop_uploads" | "drop_downloads" => {
                let (item, line) = (squeezed(edit["item"].as_str().unwrap()) + ")", &mut self.edited[at].1);
                let (end, _) =
                    line.match_indices(')').find(|(end, _)| squeezed(&line[..=*end]).ends_with(&item)).unwrap();
                let start = line[..line[..end].rfind('(').unwrap()].rfind(' ').unwrap() + 1;
                line.replace_range(start..=end, &text.concat());
                if !line.contains('(') {
                    line.clear();
                }
            }
            "remove" => self.edited[at].1.clear(),
            "allocate_once" => {
                let (release, end) = (self.next(at, |line| line.contains("_free(")), mark("region ends"));
                let release = std::mem::take(&mut self.edited[release].1);
                self.edited[end].0.push(release);
                self.edited[at].1.insert_str(0, "if (step == 0)");
            }
            _ => panic!("{edit}"),
        }
    }
}
