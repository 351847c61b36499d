//! The guards, against repositories made by the real git. No judged command is ever executed.

mod cases;
mod edits;
mod limits;
mod project;
mod properties;
mod settings;
