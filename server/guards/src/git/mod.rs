//! Reads what git keeps in a repository, without starting git.

mod config;
mod history;
mod ignored;
mod index;
mod rebuilt;
mod remote;
pub mod repo;
mod work;

pub use self::config::{Config, Person, path_in};
pub use self::history::{History, split_revision};
pub use self::ignored::{Ignores, ignore_list, is_ignored};
pub use self::index::Index;
pub use self::rebuilt::is_named;
pub use self::remote::Remote;
pub use self::work::{Checkout, Found, Item, Kind};
