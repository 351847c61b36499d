//! Forges on loopback: a real Gitea, and a stand-in for GitHub that is held to GitHub's own
//! description of its API.

mod description;
mod gitea;
mod github;

pub use self::gitea::Gitea;
pub use self::github::{GitHub, Mishap};
