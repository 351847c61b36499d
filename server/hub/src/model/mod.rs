//! What a hub knows, and the rules by which it changes. Nothing here reads a clock or a database.

pub mod access;
pub mod context;
mod delivery;
pub mod epic;
mod escalation;
pub mod front;
pub(crate) mod frontmatter;
pub mod graph;
pub mod limits;
pub mod log;
pub mod project;
#[cfg(test)]
mod properties;
pub mod proposal;
pub mod release;
pub(crate) mod schema;
pub(crate) mod scope;
pub(crate) mod sizes;
pub mod slice;
pub(crate) mod waits;

use sha2::{Digest, Sha256};

pub(crate) fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
