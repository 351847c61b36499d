//! How large the things that a hub keeps may be.

use crate::error::{Error, Result, require};

pub const BODY_BYTES: usize = 16 << 20;
/// An admin sends what was read from files, and a list's short line becomes an epic ten times as long.
pub const ADMIN_BODY_BYTES: usize = 256 << 20;
pub const BATCH_EVENTS: usize = 1000;
pub const NAME_CHARS: usize = 64;
/// An id that a client chose, a title, a path, a branch.
pub const LINE_CHARS: usize = 300;
pub const SOURCE_CHARS: usize = 2000;
pub const DESCRIPTION_CHARS: usize = 20_000;
/// Stories, scopes or dependencies of an epic; items of a checklist; files of a context.
pub const LIST_ITEMS: usize = 1000;
pub const FILE_CHARS: usize = 1_000_000;

/// A name that is safe in a URL, a branch and a command line.
pub fn name(what: &str, name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text(what, name, NAME_CHARS)?;
    require!(
        name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(allowed),
        "{what} {name:?} must start with a letter or digit, and hold only those and - _ ."
    );
    Ok(())
}

/// An epic's code.
pub fn code(code: &str) -> Result<()> {
    name("the code", code)?;
    require!(!code.contains(".."), "the code names a branch, so it cannot hold `..`");
    Ok(())
}

/// One line that says something.
pub fn line(what: &str, line: &str) -> Result<()> {
    require!(!line.trim().is_empty(), "{what} is empty");
    require!(!line.contains(char::is_control), "{what} must be one line with no control character");
    text(what, line, LINE_CHARS)
}

pub fn text(what: &str, text: &str, limit: usize) -> Result<()> {
    require!(text.chars().nth(limit).is_none(), "{what} is over the limit of {limit} characters");
    Ok(())
}

pub fn list(what: &str, length: usize) -> Result<()> {
    require!(length <= LIST_ITEMS, "there are {length} {what}, and the limit is {LIST_ITEMS}");
    Ok(())
}

pub fn batch(events: usize) -> Result<()> {
    if events > BATCH_EVENTS {
        return Err(Error::TooLarge(format!("a batch holds at most {BATCH_EVENTS} events")));
    }
    Ok(())
}
