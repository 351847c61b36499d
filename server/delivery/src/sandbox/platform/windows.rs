use std::ffi::OsString;
use std::io;
use std::path::Path;

pub use std::env::current_exe as this_program;

use crate::sandbox::rules::Rules;
use crate::sandbox::{Mechanism, Unavailable};

pub const VENV_PROGRAMS: &str = "Scripts";

pub fn availability() -> Result<Mechanism, Unavailable> {
    Err(Unavailable("trycore has none for Windows"))
}

pub fn execute(_: &Rules, _: &[OsString], _: Vec<(OsString, OsString)>) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

pub fn write_program(_: &Path, _: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
