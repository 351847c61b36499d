//! The two promises of a release: what it stored opens, and what was written against it works.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod interface;
mod stored;
