//! Bringing a backlog in from files and from a forge's issues, and telling the issues how it went.

#![allow(clippy::unwrap_used)]

#[cfg(unix)]
mod gitea;
#[cfg(unix)]
mod github;
mod harness;
mod json;
mod markdown;
mod size;
mod tools;
#[cfg(unix)]
mod work;

use serde_json::Value;
use trycore_tests::sandbox::Sandbox;

fn board(repo: &Sandbox) -> Value {
    repo.json("hub board")["epics"].take()
}

/// Each epic as `CODE title < dependencies [stories]`.
fn outline(epics: &Value) -> Vec<String> {
    let line = |epic: &Value| {
        let texts = |key: &str, pointer| {
            let items = epic[key].as_array().unwrap().iter();
            items
                .map(|it| it.pointer(pointer).unwrap().as_str().unwrap())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let [code, title] = ["code", "title"].map(|key| epic[key].as_str().unwrap());
        format!("{code} {title} <{}> [{}]", texts("depends_on", ""), texts("stories", "/code"))
    };
    epics.as_array().unwrap().iter().map(line).collect()
}
