//! The guards, against repositories made by the real git. No judged command is ever executed.

mod cases;
mod project;
