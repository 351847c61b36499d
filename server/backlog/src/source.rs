//! The text of one file, which knows the line of each of its parts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;
use trycore_base::error::{Error, Result};
use trycore_base::{files, text};

/// As in `-[ ] Pay`, which CommonMark takes for more of the item before.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static TIGHT_BOX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^([ \t]*[-*+])(\[[ xX]?\] )").unwrap());

pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Source> {
        Ok(Source::new(path, &files::read_text(path)?))
    }

    pub fn new(path: &Path, text: &str) -> Source {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(later).collect();
        Source { path: path.to_owned(), text, line_starts }
    }

    /// The same lines of Markdown, with the spaces that a reader of them takes to be there.
    pub fn respaced(&self) -> Source {
        let text = text::join(self.text.split('\n').map(str::trim_end), "\n");
        Source::new(&self.path, &TIGHT_BOX.replace_all(&text.replace('\u{a0}', " "), "$1 $2"))
    }

    fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    /// `FILE:LINE` of a byte.
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), self.line(offset))
    }

    /// Where `part`, which must be borrowed from this text, begins.
    pub fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    pub fn place_of(&self, value: &RawValue) -> String {
        self.place(self.offset(value.get()))
    }

    /// Parses a part of this text as JSON. An error names its line in the whole.
    pub fn json<'a, T: Deserialize<'a>>(&self, part: &'a str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            let line = self.line(self.offset(part)) + error.line().saturating_sub(1);
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            Error::new(format!("{}:{line}: {cause}", self.path.display()))
        })
    }
}
