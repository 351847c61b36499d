//! The web console: in headless browsers, and over plain HTTP for what a browser would not send.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod access;
mod board;
mod browser;
mod decisions;
mod http;
mod inbox;
mod looks;
mod proposals;
mod review;
mod runs;
mod served;
mod shop;
mod stopped;
mod work;

use trycore_tests::sandbox::Repo;
use trycore_tests::served::Reply;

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

    /// Posts to `path` the first of each of the `hidden` fields on `page`, and `typed`.
    #[track_caller]
    fn post(&self, page: &Reply, path: &str, hidden: &[&str], typed: &str) -> Reply {
        let field = |name: &&str| format!("{name}={}&", http::field(page, name));
        let form: String = ["token"].iter().chain(hidden).map(field).collect();
        http::post(&self.page(path), &[("cookie", &http::cookie(page))], &(form + typed))
    }

    fn with_key(&self, path: &str) -> String {
        format!("{}?{}", self.page(path), self.url.split_once('?').unwrap().1)
    }
}
