//! A headless browser, driven by WebDriver. Elements are named by CSS selectors.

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
        let browser = Browser::attach(driver, port, wanted);
        browser.resize(1440, 900);
        Some(browser)
    }

    /// It has only what WebDriver itself offers: no resizing, screenshots or log.
    pub fn firefox(repo: &Repo) -> Option<Browser> {
        let (firefox, geckodriver) = (program("firefox-esr")?, program("geckodriver")?);
        let mut driver = repo.program(geckodriver, "--port 0 --websocket-port 0").spawn();
        let port: u16 = wait_for("geckodriver's port", || {
            let said = driver.output().stdout;
            said.split_once("Listening on 127.0.0.1:")?.1.split_once('\n')?.0.parse().ok()
        });
        // No name resolves, so it reaches nothing but loopback.
        let prefs = json!({ "network.dns.disabled": true });
        let binary = platform::real_path(&firefox);
        let options = json!({ "binary": binary, "args": ["-headless"], "prefs": prefs });
        Some(Browser::attach(driver, port, json!({ "moz:firefoxOptions": options })))
    }

    fn attach(driver: Running, port: u16, mut wanted: Value) -> Browser {
        wanted["acceptInsecureCerts"] = json!(true);
        let sessions = format!("http://127.0.0.1:{port}/session");
        let capabilities = json!({ "capabilities": { "alwaysMatch": wanted } });
        let created = Caller::new(sessions.clone(), "").json("POST", "", &capabilities).ok();
        let id = created["value"]["sessionId"].as_str().unwrap();
        Browser { session: Caller::new(format!("{sessions}/{id}"), ""), _driver: driver }
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.session.json("POST", path, &body).ok()["value"].take()
    }

    #[track_caller]
    fn devtools(&self, command: &str, params: Value) -> Value {
        self.call("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    #[track_caller]
    pub fn back(&self) {
        self.call("/back", json!({}));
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
    pub fn count(&self, selector: &str) -> u64 {
        let all = format!("document.querySelectorAll({}).length", json!(selector));
        self.evaluate(&all).as_u64().unwrap()
    }

    /// The middle of the first match, in the window.
    #[track_caller]
    pub fn place(&self, selector: &str) -> Value {
        let edges = format!("document.querySelector({}).getBoundingClientRect()", json!(selector));
        self.evaluate(&format!(
            "(r => [r.x + r.width / 2, r.y + r.height / 2].map(Math.round))({edges})"
        ))
    }

    /// Clicks at a [`Browser::place`] several times, whatever lies there.
    #[track_caller]
    pub fn click_at(&self, place: &Value, times: usize) {
        let mut actions = vec![json!({ "type": "pointerMove", "x": place[0], "y": place[1] })];
        for _ in 0..times {
            actions
                .extend(["pointerDown", "pointerUp"].map(|it| json!({ "type": it, "button": 0 })));
            actions.push(json!({ "type": "pause", "duration": 150 }));
        }
        let mouse = json!({ "type": "pointer", "id": "mouse", "actions": actions });
        self.call("/actions", json!({ "actions": [mouse] }));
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

    /// Presses Tab until the focus is on a match.
    #[track_caller]
    pub fn tab_to(&self, selector: &str) {
        wait_until(&format!("the focus to reach {selector}"), || {
            self.press(TAB);
            self.evaluate(&format!("document.activeElement.matches({})", json!(selector))) == true
        });
    }

    /// Asserts that the page fits, and then at a phone's width presses a button by keyboard.
    #[track_caller]
    pub fn decide(&self, name: &str, button: &str) {
        self.fits(name);
        self.resize(360, 740);
        self.tab_to(button);
        self.press(ENTER);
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

    /// Asserts that the page fits a desktop and a phone, and leaves the window a desktop's.
    /// `TRYCORE_SCREENSHOTS` names a folder for pictures of it, in light and dark.
    #[track_caller]
    pub fn fits(&self, name: &str) {
        for (width, height) in [(360, 740), (1440, 640)] {
            self.resize(width, height);
            let needed = self.evaluate("document.documentElement.scrollWidth");
            assert_eq!(needed, width, "{name} scrolls sideways");
            let Some(folder) = std::env::var_os("TRYCORE_SCREENSHOTS") else { continue };
            for scheme in ["dark", "light"] {
                self.prefer(scheme);
                self.save_screenshot(
                    &Path::new(&folder).join(format!("{name}-{width}-{scheme}.png")),
                );
            }
        }
    }

    /// Of the whole page.
    fn save_screenshot(&self, file: &Path) {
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
