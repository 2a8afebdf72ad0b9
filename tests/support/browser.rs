//! Drives headless Chromium through its DevTools pipe.

use crate::support::{isolated, scratch};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1300,1000";

pub(crate) struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_id: u64,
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
        let mut browser = Self { child, replies, session: None, last_id: 0, notices: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let session = browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(session["sessionId"].clone());
        ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable"]
            .iter()
            .for_each(|method| _ = browser.call(method, json!({})));
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        while browser.ask("location.protocol + document.readyState") != "file:complete" {}
        browser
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

    /// Does something with the real mouse, at a place on the canvas.
    pub(crate) fn mouse(&mut self, kind: &str, [x, y]: [f64; 2], mut details: Value) {
        let corner = self.ask("$('canvas').getBoundingClientRect().toJSON()");
        (details["x"], details["y"]) =
            ((x + corner["x"].as_f64().unwrap()).into(), (y + corner["y"].as_f64().unwrap()).into());
        details["type"] = kind.into();
        self.call("Input.dispatchMouseEvent", details);
    }

    /// The page has had no error, and has loaded nothing but itself.
    pub(crate) fn assert_quiet(&self) {
        let is_error = |notice: &&Value| {
            notice["method"] == "Runtime.exceptionThrown" || notice["params"]["entry"]["level"] == "error"
        };
        assert_eq!(self.notices.iter().find(is_error), None);
        assert_eq!(self.notices.iter().filter(|notice| notice["method"] == "Network.requestWillBeSent").count(), 1);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends when its pipe does.
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}
