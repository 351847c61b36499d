//! One REST client for GitHub, Gitea and Forgejo.
//!
//! [`Client`] knows the token, paging and rate limits, and nothing of what is asked for. Each kind
//! of resource adds its methods in a file of its own.

mod address;
mod client;
mod issues;
mod pace;
mod people;
mod pulls;
pub mod words;

pub use self::address::{Address, Dialect, Settings, withhold_token};
pub use self::client::{Client, Fault};
pub use self::issues::{Issue, IssueRef};
pub use self::pace::Pace;
pub use self::people::Author;
pub use self::pulls::{Draft, Pull, PullState};
