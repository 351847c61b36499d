//! Reads what git keeps in a repository, without starting git.

mod config;
mod ignored;
pub mod repo;

pub use self::config::Config;
pub use self::ignored::is_ignored;
