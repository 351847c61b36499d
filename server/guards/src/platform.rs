//! What differs between operating systems.

use std::borrow::Cow;

/// A path as the system spells it. Git Bash, Claude Code's shell on Windows, writes `C:\x` as `/c/x`.
pub fn native(path: &str) -> Cow<'_, str> {
    match path.as_bytes() {
        [b'/', drive, b'/', ..] if cfg!(windows) && drive.is_ascii_alphabetic() => {
            format!("{}:{}", char::from(drive.to_ascii_uppercase()), &path[2..]).into()
        }
        _ => path.into(),
    }
}
