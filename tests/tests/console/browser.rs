//! Headless Chromium, driven through chromedriver. Elements are named by CSS selectors.

use std::path::Path;

use base64::Engine;
use serde_json::{Value, json};
use trycore_tests::sandbox::{Repo, Running, platform, program, wait_for, wait_until};
use trycore_tests::served::Caller;

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    session: Caller,
    _driver: Running,
}

impl Browser {
    /// It lives in the sandbox's home. None if the test is skipped.
    pub fn start(repo: &Repo) -> Option<Browser> {
        let (chromium, chromedriver) = (program("chromium")?, program("chromedriver")?);
        let mut driver = repo.program(chromedriver, "--port=0").spawn();
        let port: u16 = wait_for("chromedriver's port", || {
            let said = driver.output().stdout;
            said.split_once("successfully on port ")?.1.split_once('.')?.0.parse().ok()
        });
        // Chromium refuses to run as root with its sandbox on.
        let flags = FLAGS.into_iter().chain(platform::is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": { "binary": chromium, "args": flags.collect::<Vec<_>>() },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        let sessions = format!("http://127.0.0.1:{port}/session");
        let capabilities = json!({ "capabilities": { "alwaysMatch": wanted } });
        let created = Caller::new(sessions.clone(), "").post("", capabilities).ok();
        let id = created["value"]["sessionId"].as_str().unwrap();
        let browser =
            Browser { session: Caller::new(format!("{sessions}/{id}"), ""), _driver: driver };
        browser.resize(1440, 900);
        Some(browser)
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.session.post(path, body).ok()["value"].take()
    }

    #[track_caller]
    fn devtools(&self, command: &str, params: Value) -> Value {
        self.call("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// The visible text of everything that matches.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let shown = "filter(it => it.checkVisibility()).map(it => it.innerText ?? it.textContent)";
        self.evaluate(&format!("{all}.{shown}.join('\\n')")).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn awaits(&self, selector: &str, words: &str) {
        wait_until(&format!("{words:?} in {selector}"), || self.text(selector).contains(words));
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        wait_for(selector, || {
            let found =
                self.call("/elements", json!({ "using": "css selector", "value": selector }));
            Some(format!("/element/{}", found[0][ELEMENT].as_str()?))
        })
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.call(&format!("{}/click", self.element(selector)), json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.call(&format!("{}/value", self.element(selector)), json!({ "text": text }));
    }

    /// Presses keys, wherever the focus is.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        let actions: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.call(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": actions }] }),
        );
    }

    pub fn resize(&self, width: u32, height: u32) {
        let screen =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools("Emulation.setScrollbarsHidden", json!({ "hidden": true }));
    }

    /// `light` or `dark`.
    pub fn prefer(&self, scheme: &str) {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.devtools("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    /// Of the whole page.
    pub fn save_screenshot(&self, file: &Path) {
        let size = self.evaluate("[innerWidth, document.documentElement.scrollHeight]");
        let clip = json!({ "x": 0, "y": 0, "width": size[0], "height": size[1], "scale": 1 });
        let shot = self.devtools(
            "Page.captureScreenshot",
            json!({ "clip": clip, "captureBeyondViewport": true }),
        );
        let png = base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap());
        std::fs::write(file, png.unwrap()).unwrap();
    }

    /// Asserts that no script failed and nothing broke the content security policy.
    #[track_caller]
    pub fn has_no_complaint(&self) {
        let log = self.call("/se/log", json!({ "type": "browser" }));
        let complaints: Vec<_> = (log.as_array().unwrap().iter())
            .filter(|entry| entry["level"] == "SEVERE" && entry["source"] != "network")
            .collect();
        assert!(complaints.is_empty(), "{complaints:#?}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = json!({ "script": "return document.body.innerText", "args": [] });
            let page = self.session.send("POST", "/execute/sync", script.to_string());
            eprintln!("the page says: {}", page.map(|reply| reply.text).unwrap_or_default());
        }
        let _ = self.session.send("DELETE", "", "");
    }
}
