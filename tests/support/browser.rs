//! Drives headless Chromium through its DevTools pipe.

use crate::support::{isolated, scratch};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-smooth-scrolling --remote-debugging-pipe --window-size=1300,1000";

pub(crate) struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_id: u64,
    visits: usize,
    /// What it has said unasked.
    notices: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub(crate) fn open(page: &Path) -> Self {
        let profile = scratch();
        // Only root needs this, and it turns the browser's protection off.
        let sandbox = if Path::new("/proc/self").metadata().unwrap().uid() == 0 { "--no-sandbox" } else { "" };
        let line =
            format!("exec chromium {FLAGS} {sandbox} --user-data-dir=\"$HOME\" 3<&0 4>&1 </dev/null >/dev/null 2>&1");
        let mut command = isolated("sh");
        command.args(["-c", &line]).env("HOME", profile.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Self { child, replies, session: None, last_id: 0, visits: 0, notices: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let session = browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(session["sessionId"].clone());
        ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable"]
            .iter()
            .for_each(|method| _ = browser.call(method, json!({})));
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser.visit(page);
        browser
    }

    /// Goes to a page whose path is not that of the last.
    pub(crate) fn visit(&mut self, page: &Path) {
        let address = format!("file://{}", page.display());
        self.call("Page.navigate", json!({"url": address}));
        self.visits += 1;
        while self.ask("location.href + document.readyState") != format!("{address}complete") {}
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert!(bytes.pop().is_some(), "chromium has gone; `cargo xtask test` installs it");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.last_id {
                return message["result"].take();
            }
            self.notices.push(message);
        }
    }

    /// The value of an expression, once the page has been painted. `$` and `$$` find elements.
    pub(crate) fn ask(&mut self, expression: &str) -> Value {
        let expression = format!(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))).then(() => {{
                const $ = (query) => document.querySelector(query), $$ = (query) => [...document.querySelectorAll(query)];
                return {expression};
            }})"
        );
        let mut answer = self
            .call("Runtime.evaluate", json!({"expression": expression, "awaitPromise": true, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    /// Waits until an expression is true, since the browser scrolls in its own time.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, expression: &str) {
        assert!((0..600).any(|_| self.ask(expression) == true), "{expression} does not become true");
    }

    /// Does something with the real mouse, at a place in the window.
    pub(crate) fn mouse(&mut self, kind: &str, [x, y]: [f64; 2], mut details: Value) {
        (details["x"], details["y"], details["type"]) = (x.into(), y.into(), kind.into());
        self.call("Input.dispatchMouseEvent", details);
    }

    pub(crate) fn click_at(&mut self, place: [f64; 2], count: u32) {
        self.mouse("mouseMoved", place, json!({}));
        for count in 1..=count {
            for kind in ["mousePressed", "mouseReleased"] {
                self.mouse(kind, place, json!({"button": "left", "clickCount": count}));
            }
        }
    }

    /// Scrolls to the element that an expression gives, and returns a place near its start.
    pub(crate) fn place_of(&mut self, element: &str) -> [f64; 2] {
        self.ask(&format!("{element}.scrollIntoView({{block: 'nearest', inline: 'nearest'}})"));
        let place = self.ask(&format!("(({{x, y}}) => [x + 8, y + 8])({element}.getClientRects()[0])"));
        serde_json::from_value(place).unwrap()
    }

    /// Clicks the element that an expression gives.
    pub(crate) fn click(&mut self, element: &str) {
        let place = self.place_of(element);
        self.click_at(place, 1);
    }

    /// Puts fingers on the screen, moves them through `steps`, and lifts them.
    pub(crate) fn touch(&mut self, steps: &[&[[f64; 2]]]) {
        for (index, fingers) in steps.iter().enumerate() {
            let points = Vec::from_iter(fingers.iter().zip(0..).map(|([x, y], id)| json!({"x": x, "y": y, "id": id})));
            let kind = if index == 0 { "touchStart" } else { "touchMove" };
            self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
            self.ask("null");
        }
        // Fingers that are lifted while they move start a fling, which the next tap would only stop.
        if steps.len() > 1 {
            std::thread::sleep(std::time::Duration::from_millis(150));
        }
        self.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
    }

    /// Presses keys, which have their names in the DOM.
    pub(crate) fn press(&mut self, keys: &[&str]) {
        for &key in keys {
            let text = if key.chars().count() == 1 { key } else { "" };
            let mut event = match key {
                "Enter" => json!({"key": key, "text": "\r", "windowsVirtualKeyCode": 13}),
                "Escape" => json!({"key": key, "windowsVirtualKeyCode": 27}),
                "Tab" => json!({"key": key, "windowsVirtualKeyCode": 9}),
                "Paste" => json!({"key": key, "commands": ["paste"]}),
                _ => json!({"key": key, "text": text}),
            };
            for kind in ["keyDown", "keyUp"] {
                event["type"] = kind.into();
                self.call("Input.dispatchKeyEvent", event.clone());
            }
        }
    }

    /// Types over what is selected in the field that has the focus.
    pub(crate) fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Becomes a phone, with a touch screen.
    pub(crate) fn become_phone(&mut self, [width, height]: [u32; 2]) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": true});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.call("Emulation.setTouchEmulationEnabled", json!({"enabled": true, "maxTouchPoints": 2}));
    }

    /// `scheme` is "light" or "dark".
    pub(crate) fn prefer(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// The page has had no error, and has loaded nothing but itself.
    pub(crate) fn assert_quiet(&self) {
        let is_error = |notice: &&Value| {
            notice["method"] == "Runtime.exceptionThrown" || notice["params"]["entry"]["level"] == "error"
        };
        assert_eq!(self.notices.iter().find(is_error), None);
        assert_eq!(
            self.notices.iter().filter(|notice| notice["method"] == "Network.requestWillBeSent").count(),
            self.visits
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends when its pipe does.
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}
