//! Reads the backlogs that people already have, and plans their import into a hub.
//!
//! - `formats` turns a file or a folder into a [`Backlog`], one module for each tool's format.
//! - `issues` makes one of a forge's open issues, and remembers which were asked for.
//! - `matching` finds the epic that an earlier import made of each item.
//! - [`Plan`] compares the two, and is what a dry run shows and what a hub is sent.

mod formats;
mod issues;
mod item;
mod known;
mod markup;
mod matching;
mod plan;
mod row;
mod source;

pub use formats::{Past, Reading, read};
pub use issues::{Reader, Selection, Subscription};
pub use item::Backlog;
pub use plan::Plan;
