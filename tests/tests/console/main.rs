//! The web console: in headless Chromium, and over plain HTTP for what a browser would not send.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod access;
mod browser;
mod http;
mod inbox;
mod looks;
mod runs;
mod served;
mod shop;

use trycore_tests::sandbox::Repo;

/// The console of a repository's daemon.
struct Console {
    /// As it was printed, with the key.
    url: String,
}

impl Console {
    #[track_caller]
    fn of(repo: &Repo) -> Console {
        Console { url: repo.json("console")["url"].as_str().unwrap().to_owned() }
    }

    /// Without the key.
    fn page(&self, path: &str) -> String {
        format!("{}/{path}", self.url.rsplit_once('/').unwrap().0)
    }

    fn with_key(&self, path: &str) -> String {
        format!("{}?{}", self.page(path), self.url.split_once('?').unwrap().1)
    }
}
