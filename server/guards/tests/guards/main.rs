//! The guards, against repositories made by the real git. Only `for_real` executes what it
//! judges, on paths in a throwaway folder.

mod cases;
mod edits;
mod footing;
#[cfg(unix)]
mod for_real;
mod limits;
mod losses;
mod project;
mod properties;
#[cfg(unix)]
mod scenario;
mod settings;
